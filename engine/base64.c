/* Binary bytes as standard, padded base64 in a string. */
#include "reader.h"
#include "writer.h"

static const char LETTERS[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* One more than each letter's value, so that any other byte has 0. */
#define TWO_FROM(c, x) [c] = (x), [(c) + 1] = (x) + 1
#define EIGHT_FROM(c, x)                                                               \
    TWO_FROM(c, x), TWO_FROM((c) + 2, (x) + 2), TWO_FROM((c) + 4, (x) + 4),            \
        TWO_FROM((c) + 6, (x) + 6)
#define ALPHABET_FROM(c, x)                                                            \
    EIGHT_FROM(c, x), EIGHT_FROM((c) + 8, (x) + 8), EIGHT_FROM((c) + 16, (x) + 16),    \
        TWO_FROM((c) + 24, (x) + 24)
static const unsigned char VALUES[256] = {
    ALPHABET_FROM('A', 1),
    ALPHABET_FROM('a', 27),
    EIGHT_FROM('0', 53),
    TWO_FROM('8', 61),
    ['+'] = 63,
    ['/'] = 64,
};

/* The 24 bits of four letters. Higher ones are set if any is no letter. */
static inline uint32_t group_value(const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    return (VALUES[at[0]] - 1u) << 18 | (VALUES[at[1]] - 1u) << 12 |
           (VALUES[at[2]] - 1u) << 6 | (VALUES[at[3]] - 1u);
}

static PyObject *decoded(const char *at, Py_ssize_t size) {
    if (size % 4 || !size)
        return size ? NULL : PyBytes_FromStringAndSize(NULL, 0);
    const char *last = at + size - 4;
    int padding = (last[3] == '=') + (last[3] == '=' && last[2] == '=');
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, size / 4 * 3 - padding);
    if (!bytes)
        return NULL;
    char *out = PyBytes_AS_STRING(bytes);
    uint32_t seen = 0;
    for (; at < last; at += 4, out += 3) {
        uint32_t bits = group_value(at);
        seen |= bits;
        out[0] = bits >> 16, out[1] = bits >> 8, out[2] = bits;
    }
    char filled[4] = {'A', 'A', 'A', 'A'};
    uint32_t bits = group_value(memcpy(filled, last, 4 - padding));
    for (int i = 0; i < 3 - padding; i++)
        out[i] = bits >> (16 - 8 * i);
    bool is_valid = !((seen | bits) >> 24);
    if (is_valid && !(bits & ((1u << 8 * padding) - 1)))
        return bytes;
    Py_DECREF(bytes);
    return is_valid ? give_up() : NULL; /* bits that belong to no byte */
}

PyObject *read_base64(Reader *r) {
    const char *text = r->at + 1;
    if (!skip_string(r))
        return NULL;
    Py_ssize_t size = r->at - 1 - text;
    if (!memchr(text, '\\', size))
        return decoded(text, size);
    PyObject *string = unescape(r, text, size), *bytes = NULL;
    if (string && PyUnicode_IS_ASCII(string))
        bytes = decoded(PyUnicode_DATA(string), PyUnicode_GET_LENGTH(string));
    Py_XDECREF(string);
    return bytes;
}

/* The two letters for each 12 bits. */
static char letter_pairs[64 * 64][2];

void prepare_base64(void) {
    for (int bits = 0; bits < 64 * 64; bits++) {
        letter_pairs[bits][0] = LETTERS[bits / 64];
        letter_pairs[bits][1] = LETTERS[bits % 64];
    }
}

static inline char *put_group(char *out, const unsigned char *at) {
    uint32_t bits = at[0] << 16 | at[1] << 8 | at[2];
    memcpy(out, letter_pairs[bits >> 12], 2);
    memcpy(out + 2, letter_pairs[bits & 0xFFF], 2);
    return out + 4;
}

bool write_base64(Writer *w, PyObject *value) {
    if (!PyBytes_CheckExact(value) || !reserve(w, PyBytes_GET_SIZE(value) / 3 * 4 + 6))
        return false;
    const unsigned char *at = (const unsigned char *)PyBytes_AS_STRING(value);
    Py_ssize_t rest = PyBytes_GET_SIZE(value);
    char *out = w->at;
    *out++ = '"';
    for (; rest >= 3; rest -= 3, at += 3)
        out = put_group(out, at);
    if (rest) {
        unsigned char filled[3] = {0};
        out = put_group(out, memcpy(filled, at, rest));
        memset(out - (3 - rest), '=', 3 - rest);
    }
    *out++ = '"';
    w->at = out;
    return true;
}
