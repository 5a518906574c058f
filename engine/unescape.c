/* The text between a string's quotes, to a str. */
#include "reader.h"

static const char UNESCAPED[256] = {
    ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
    ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
};

/* Returns the end of what it wrote, or NULL unless the text is printable ASCII with
 * escapes of one letter. It may write two blocks past that end. */
static char *unescape_ascii(const char *at, const char *stop, const char *end,
                            char *out) {
    while (at < stop) {
        Py_ssize_t size = Py_MIN(stop - at, BLOCK);
        unsigned inside = (1u << size) - 1;
        Block block = block_load_before(at, end);
        if (block_unusual(block) & inside)
            return NULL;
        block_store(out, block);
        /* Each escape shortens the text by one: what follows it is stored again. */
        for (unsigned rest = block_equal(block, '\\') & inside; rest; out--) {
            int i = first_bit(rest);
            if (!(out[i] = UNESCAPED[(unsigned char)at[i + 1]]))
                return NULL;
            block_store(out + i + 1, block_load_before(at + i + 2, end));
            rest &= ~(3u << i);
            size += i == BLOCK - 1;
        }
        at += size;
        out += size;
    }
    return out;
}

#define FEW_ESCAPES 24

static inline unsigned special_bytes(Block block) {
    return block_equal(block, '"') | block_equal(block, '\\') | block_unusual(block);
}

PyObject *read_simple_string(Reader *r) {
    const char *escapes[FEW_ESCAPES], *text = r->at + 1, *at = text, *end = r->end;
    int count = 0;
    if (*r->at != '"')
        return NULL;
    for (;; at += 2) {
        unsigned special;
        while (!(special = special_bytes(block_load_before(at, end))))
            at += BLOCK;
        at += first_bit(special);
        if (*at == '"')
            break;
        if (*at != '\\' || !UNESCAPED[(unsigned char)at[1]] || count == FEW_ESCAPES)
            return NULL;
        escapes[count++] = at;
    }
    PyObject *string = PyUnicode_New(at - text - count, 127);
    if (!string)
        return NULL;
    char *out = (char *)PyUnicode_1BYTE_DATA(string);
    for (int i = 0; i < count; text = escapes[i++] + 2) {
        out = (char *)memcpy(out, text, escapes[i] - text) + (escapes[i] - text);
        *out++ = UNESCAPED[(unsigned char)escapes[i][1]];
    }
    if (text < at)
        memcpy(out, text, at - text);
    r->at = at + 1;
    return string;
}

/* The code unit of the `\uXXXX` at `at`, or -1. */
static int code_unit(const char *at, const char *stop) {
    if (stop - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!Py_ISXDIGIT(at[i]))
            return -1;
        unit = unit << 4 | (at[i] <= '9' ? at[i] - '0' : (at[i] | ' ') - 'a' + 10);
    }
    return unit;
}

/* Any text, by way of UTF-8 in `start`. As in `json.loads`, the escape of a surrogate
 * may stand alone, though its bytes may not. */
static PyObject *unescape_any(const char *text, const char *stop, const char *end,
                              char *start) {
    char *out = start;
    bool has_surrogate = false;
    for (const char *at = text; at < stop;) {
        Block block = block_load_before(at, end);
        unsigned special = block_equal(block, '\\') | block_control(block);
        Py_ssize_t plain = Py_MIN(first_bit(special | 1u << BLOCK), stop - at);
        block_store(out, block);
        at += plain;
        out += plain;
        if (plain == BLOCK || at == stop)
            continue;
        if (*at == '\\' && (*out = UNESCAPED[(unsigned char)at[1]])) {
            out++;
            at += 2;
            continue;
        }
        int c = code_unit(at, stop);
        if (c < 0)
            return NULL;
        at += 6;
        int low = Py_UNICODE_IS_HIGH_SURROGATE(c) ? code_unit(at, stop) : -1;
        if (low >= 0 && Py_UNICODE_IS_LOW_SURROGATE(low)) {
            c = Py_UNICODE_JOIN_SURROGATES(c, low);
            at += 6;
        }
        has_surrogate |= Py_UNICODE_IS_SURROGATE(c);
        out = put_utf8(out, c);
    }
    if (has_surrogate) {
        PyObject *checked = PyUnicode_DecodeUTF8(text, stop - text, NULL);
        if (!checked)
            return NULL;
        Py_DECREF(checked);
    }
    return PyUnicode_DecodeUTF8(start, out - start,
                                has_surrogate ? "surrogatepass" : NULL);
}

PyObject *unescape(Reader *r, const char *text, Py_ssize_t size) {
    if (r->scratch_size < size + 3 * BLOCK) {
        PyMem_Free(r->scratch);
        r->scratch_size = size + size / 2 + 3 * BLOCK;
        if (!(r->scratch = PyMem_Malloc(r->scratch_size)))
            return PyErr_NoMemory();
    }
    char *start = r->scratch + BLOCK;
    char *stop = unescape_ascii(text, text + size, r->end, start);
    if (!stop)
        return unescape_any(text, text + size, r->end, start);
    PyObject *string = PyUnicode_New(stop - start, 127);
    if (string)
        memcpy(PyUnicode_1BYTE_DATA(string), start, stop - start);
    return string;
}
