/* Strings, escaped as `json.dumps` escapes them. */
#include "writer.h"

#define LONGEST_ESCAPE 6
#define ROOM_FOR_BLOCK (BLOCK * (LONGEST_ESCAPE + 2))

static const char ESCAPE_LETTERS[128] = {
    ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
    ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't',
};

static inline char *put_code_unit(char *out, unsigned unit) {
    memcpy(out, "\\u", 2);
    for (int i = 0; i < 4; i++)
        out[2 + i] = "0123456789abcdef"[unit >> (12 - 4 * i) & 15];
    return out + LONGEST_ESCAPE;
}

/* Returns by how much the escape is longer than the character. */
static inline int put_escape(char *out, unsigned char c, bool is_ascii) {
    out[0] = '\\';
    if ((out[1] = ESCAPE_LETTERS[c]))
        return 1;
    if (c == 0x7F && !is_ascii) {
        out[0] = c;
        return 0;
    }
    put_code_unit(out, c);
    return LONGEST_ESCAPE - 1;
}

/* Escapes `size` bytes, at most a block. Two blocks must be readable at `at`. */
static inline char *put_block(char *out, const char *at, int size, bool is_ascii) {
    Block block = block_load(at);
    block_store(out, block);
    /* Each escape lengthens the text: what follows it is stored again. */
    unsigned rest = block_needing_escape(block) & ((1u << size) - 1);
    for (; rest; rest &= rest - 1) {
        int i = first_bit(rest);
        out += put_escape(out + i, at[i], is_ascii);
        block_store(out + i + 1, block_load(at + i + 1));
    }
    return out + size;
}

/* The last `size` bytes of a compact str, less than two blocks. Its header comes right
 * before its text, so the block that ends with the text is always readable. Past the
 * text nothing is, so it moves to where whole blocks can be copied, whatever its size.
 */
static inline char *put_tail(char *out, const char *at, int size, bool is_ascii) {
    _Static_assert(sizeof(PyASCIIObject) >= BLOCK, "a block must fit in the header");
    char padded[5 * BLOCK], *text = padded + BLOCK;
    int last_start = size - BLOCK;
    Block first = block_load(at + Py_MIN(last_start, 0)),
          last = block_load(at + last_start);
    block_store(text, first);
    block_store(text + last_start, last);
    uint64_t rest = (uint64_t)block_needing_escape(last) << size >> BLOCK;
    rest |= block_needing_escape(first) & -(unsigned)(last_start > 0);
    memcpy(out, text, 2 * BLOCK);
    for (; rest; rest &= rest - 1) {
        int i = first_bit(rest);
        out += put_escape(out + i, at[i], is_ascii);
        memcpy(out + i + 1, text + i + 1, 2 * BLOCK);
    }
    return out + size;
}

static inline bool write_ascii(Writer *w, PyObject *string) {
    const char *at = (const char *)((PyASCIIObject *)string + 1);
    const char *end = at + PyUnicode_GET_LENGTH(string);
    bool is_ascii = w->style.is_ascii;
    if (!reserve(w, 2 * ROOM_FOR_BLOCK))
        return false;
    /* A local, as every byte that is stored might otherwise change `w->at`. */
    char *out = w->at, *full = w->end - 2 * ROOM_FOR_BLOCK;
    *out++ = '"';
    for (; end - at >= 2 * BLOCK; at += BLOCK) {
        if ((out = put_block(out, at, BLOCK, is_ascii)) > full) {
            w->at = out;
            if (!writer_grow(w, end - at + 2 * ROOM_FOR_BLOCK))
                return false;
            out = w->at;
            full = w->end - 2 * ROOM_FOR_BLOCK;
        }
    }
    out = put_tail(out, at, end - at, is_ascii);
    *out++ = '"';
    w->at = out;
    return true;
}

static inline char *put_character(char *out, Py_UCS4 c, bool is_ascii) {
    if (c >= ' ' && c < 0x7F && c != '"' && c != '\\') {
        *out = c;
        return out + 1;
    }
    if (c < 0x80)
        return out + 1 + put_escape(out, c, is_ascii);
    if (!is_ascii)
        return put_utf8(out, c);
    if (c < 0x10000)
        return put_code_unit(out, c);
    out = put_code_unit(out, Py_UNICODE_HIGH_SURROGATE(c));
    return put_code_unit(out, Py_UNICODE_LOW_SURROGATE(c));
}

/* Sixteen characters as bytes, of which those beyond ASCII are all alike. */
INLINED Block narrowed(int kind, const void *data, Py_ssize_t start) {
    unsigned char bytes[BLOCK];
    if (kind == PyUnicode_1BYTE_KIND)
        return block_load((const char *)data + start);
    const Py_UCS2 *two = (const Py_UCS2 *)data + start;
    if (kind == PyUnicode_2BYTE_KIND)
        for (int i = 0; i < BLOCK; i++)
            bytes[i] = two[i] < 0x80 ? two[i] : 0x80;
    else
        for (int i = 0; i < BLOCK; i++)
            bytes[i] = Py_MIN(((const Py_UCS4 *)data)[start + i], 0x80);
    return block_load((const char *)bytes);
}

/* Declines surrogates: two that stand side by side would read back as one character. */
INLINED bool write_of_kind(Writer *w, int kind, const void *data, Py_ssize_t length) {
    bool is_ascii = w->style.is_ascii;
    char padded[3 * BLOCK] = {0};
    for (Py_ssize_t start = 0; start < length; start += BLOCK) {
        if (!reserve(w, BLOCK * (2 * LONGEST_ESCAPE + 1)))
            return false;
        char *out = w->at;
        int size = Py_MIN(length - start, BLOCK), seen = BLOCK - size;
        unsigned rest = (1u << size) - 1; /* a short string goes one by one */
        if (length >= BLOCK) {
            /* The last block reaches back over characters that are written already. */
            Block block = narrowed(kind, data, start - seen);
            block_store(padded, block);
            block_store(out, block_load(padded + seen));
            rest = block_needing_escape(block) >> seen;
        }
        for (; rest; rest &= rest - 1) {
            int i = first_bit(rest);
            Py_UCS4 c = PyUnicode_READ(kind, data, start + i);
            if (Py_UNICODE_IS_SURROGATE(c))
                return false;
            char *next = put_character(out + i, c, is_ascii);
            block_store(next, block_load(padded + seen + i + 1));
            out = next - (i + 1);
        }
        w->at = out + size;
    }
    return true;
}

bool write_characters(Writer *w, PyObject *value) {
#if PY_VERSION_HEX < 0x030C0000
    if (PyUnicode_READY(value) < 0)
        return false;
#endif
    return write_word(w, "\"") &&
           write_of_kind(w, PyUnicode_KIND(value), PyUnicode_DATA(value),
                         PyUnicode_GET_LENGTH(value)) &&
           write_word(w, "\"");
}

/* A decoded program shares its stack traces, which are long and full of escapes. */
static bool write_shared(Writer *w, PyObject *string) {
    WrittenString *written = &w->strings[(uintptr_t)string % WRITTEN_STRINGS];
    Py_ssize_t offset = written_size(w);
    bool done = written->string == string
                    ? reserve(w, written->size) &&
                          write_text(w, PyBytes_AS_STRING(w->bytes) + written->offset,
                                     written->size)
                    : write_ascii(w, string);
    if (done)
        *written = (WrittenString){string, offset, written_size(w) - offset};
    return done;
}

bool write_string(Writer *w, PyObject *value) {
    if (!PyUnicode_CheckExact(value))
        return false;
    if (!PyUnicode_IS_COMPACT_ASCII(value))
        return write_characters(w, value);
    if (PyUnicode_GET_LENGTH(value) >= SHORTEST_WRITTEN_STRING && Py_REFCNT(value) > 1)
        return write_shared(w, value);
    return write_ascii(w, value);
}
