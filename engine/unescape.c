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

/* By the function that `json.loads` uses, so that surrogates come out the same. */
static PyObject *unescape_any(const Plan *plan, const char *text, Py_ssize_t size) {
    PyObject *with_quote = PyUnicode_DecodeUTF8(text, size + 1, "strict");
    if (!with_quote)
        return NULL;
    PyObject *pair = PyObject_CallFunction(plan->scanstring, "Oi", with_quote, 0);
    PyObject *string = pair ? PySequence_GetItem(pair, 0) : NULL;
    Py_DECREF(with_quote);
    Py_XDECREF(pair);
    return string;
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
        return unescape_any(r->plan, text, size);
    PyObject *string = PyUnicode_New(stop - start, 127);
    if (string)
        memcpy(PyUnicode_1BYTE_DATA(string), start, stop - start);
    return string;
}
