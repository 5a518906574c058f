/* The state of one call that encodes.
 *
 * The encoder borrows every reference. That is safe because it calls nothing that could
 * run Python code, release the GIL or start the collector before it fails or is done.
 */
#pragma once

#include "plan.h" /* first, as Python.h must be */

#include "block.h"

/* Where the output already holds a long string, escaped. */
#define WRITTEN_STRINGS 127
typedef struct {
    PyObject *string;
    Py_ssize_t offset, size;
} WrittenString;

typedef struct {
    char *at, *end;
    PyObject *bytes;
    const Plan *plan;
    int depth;
    WrittenString strings[WRITTEN_STRINGS];
} Writer;

/* Returns bytes, or NULL. */
PyObject *write_document(const Plan *plan, PyObject *value, const Shape *shape);
bool writer_grow(Writer *w, Py_ssize_t size);

bool write_value(Writer *w, PyObject *value, const Shape *shape);
bool write_string(Writer *w, PyObject *value);
bool write_int(Writer *w, PyObject *value);
bool write_float(Writer *w, double value, bool quotes_nonfinite);

static inline bool reserve(Writer *w, Py_ssize_t size) {
    return __builtin_expect(w->end - w->at >= size, 1) || writer_grow(w, size);
}

static inline bool write_text(Writer *w, const char *text, Py_ssize_t size) {
    if (!reserve(w, size))
        return false;
    memcpy(w->at, text, size);
    w->at += size;
    return true;
}

static inline bool write_word(Writer *w, const char *word) {
    return write_text(w, word, strlen(word));
}
