/* Strings, escaped as `json.dumps` escapes them. */
#include "writer.h"

#define LONGEST_ESCAPE 6
#define ROOM_FOR_BLOCK (BLOCK * (LONGEST_ESCAPE + 2))
#define SHORTEST_REMEMBERED 48

static const char ESCAPE_LETTERS[128] = {
    ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
    ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't',
};

static inline unsigned needing_escape(Block block) {
    return block_equal(block, '"') | block_equal(block, '\\') |
           block_equal(block, 0x7F) | block_unusual(block);
}

/* Returns by how much the escape is longer than the character. */
static inline int put_escape(char *out, unsigned char c) {
    out[0] = '\\';
    if ((out[1] = ESCAPE_LETTERS[c]))
        return 1;
    memcpy(out + 1, "u00", 3);
    out[4] = "01234567"[c >> 4];
    out[5] = "0123456789abcdef"[c & 15];
    return LONGEST_ESCAPE - 1;
}

/* Escapes `size` bytes, at most a block. Two blocks must be readable at `at`. */
static inline char *put_block(char *out, const char *at, int size) {
    Block block = block_load(at);
    block_store(out, block);
    /* Each escape lengthens the text: what follows it is stored again. */
    unsigned rest = needing_escape(block) & ((1u << size) - 1);
    for (; rest; rest &= rest - 1) {
        int i = first_bit(rest);
        out += put_escape(out + i, at[i]);
        block_store(out + i + 1, block_load(at + i + 1));
    }
    return out + size;
}

/* Copies less than two blocks, and reads no more than it copies. */
static inline void copy_short(char *out, const char *at, int size) {
    if (size >= 16) {
        memcpy(out, at, 16);
        memcpy(out + size - 16, at + size - 16, 16);
    } else if (size >= 8) {
        memcpy(out, at, 8);
        memcpy(out + size - 8, at + size - 8, 8);
    } else if (size >= 4) {
        memcpy(out, at, 4);
        memcpy(out + size - 4, at + size - 4, 4);
    } else if (size) {
        out[0] = at[0];
        out[size / 2] = at[size / 2];
        out[size - 1] = at[size - 1];
    }
}

/* The last `size` bytes of a compact str, less than two blocks. Its header comes right
 * before its text, so the block that ends with the text is always readable. */
static inline char *put_tail(char *out, const char *at, int size) {
    _Static_assert(sizeof(PyASCIIObject) >= BLOCK, "a block must fit in the header");
    unsigned last = needing_escape(block_load(at + size - BLOCK));
    bool is_plain = size > BLOCK ? !(last | needing_escape(block_load(at)))
                                 : !(last >> (BLOCK - size));
    if (is_plain) {
        copy_short(out, at, size);
        return out + size;
    }
    char padded[3 * BLOCK] = {0};
    copy_short(padded, at, size);
    out = put_block(out, padded, Py_MIN(size, BLOCK));
    return size > BLOCK ? put_block(out, padded + BLOCK, size - BLOCK) : out;
}

static inline bool write_ascii(Writer *w, PyObject *string) {
    const char *at = (const char *)((PyASCIIObject *)string + 1);
    const char *end = at + PyUnicode_GET_LENGTH(string);
    if (!write_word(w, "\""))
        return false;
    for (; end - at >= 2 * BLOCK; at += BLOCK) {
        if (!reserve(w, ROOM_FOR_BLOCK))
            return false;
        w->at = put_block(w->at, at, BLOCK);
    }
    if (!reserve(w, 2 * ROOM_FOR_BLOCK))
        return false;
    w->at = put_tail(w->at, at, end - at);
    *w->at++ = '"';
    return true;
}

/* Declines surrogates: two that stand side by side would read back as one character. */
static bool write_beyond_ascii(Writer *w, PyObject *string) {
    PyObject *quoted = PyObject_CallOneArg(w->plan->quote, string);
    bool done = quoted != NULL;
    for (Py_ssize_t i = 0; done && i < PyUnicode_GET_LENGTH(string); i++)
        done = !Py_UNICODE_IS_SURROGATE(PyUnicode_READ_CHAR(string, i));
    done = done && write_text(w, PyUnicode_DATA(quoted), PyUnicode_GET_LENGTH(quoted));
    Py_XDECREF(quoted);
    return done;
}

/* A decoded program shares its stack traces, which are long and full of escapes. */
static bool write_shared(Writer *w, PyObject *string) {
    WrittenString *written = &w->strings[(uintptr_t)string % WRITTEN_STRINGS];
    Py_ssize_t offset = w->at - PyBytes_AS_STRING(w->bytes);
    bool done = written->string == string
                    ? reserve(w, written->size) &&
                          write_text(w, PyBytes_AS_STRING(w->bytes) + written->offset,
                                     written->size)
                    : write_ascii(w, string);
    if (done)
        *written = (WrittenString){string, offset,
                                   w->at - PyBytes_AS_STRING(w->bytes) - offset};
    return done;
}

bool write_string(Writer *w, PyObject *value) {
    if (!PyUnicode_CheckExact(value))
        return false;
    if (!PyUnicode_IS_COMPACT_ASCII(value))
        return write_beyond_ascii(w, value);
    if (PyUnicode_GET_LENGTH(value) >= SHORTEST_REMEMBERED && Py_REFCNT(value) > 1)
        return write_shared(w, value);
    return write_ascii(w, value);
}
