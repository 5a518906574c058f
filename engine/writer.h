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
#define SHORTEST_WRITTEN_STRING 48
typedef struct {
    PyObject *string;
    Py_ssize_t offset, size;
} WrittenString;

typedef struct {
    bool omits_defaults, is_ascii;
} Style;

typedef struct {
    char *at, *end;
    PyObject *bytes;
    const Plan *plan;
    Style style;
    int depth, open_unions;
    Py_ssize_t omitted;   /* fields so far */
    Py_ssize_t contested; /* values so far that an earlier variant might read */
    WrittenString strings[WRITTEN_STRINGS];
} Writer;

/* Each of these returns bytes, or NULL. */
PyObject *write_document(const Plan *plan, PyObject *value, const Shape *shape,
                         Style style);
PyObject *indented(PyObject *text, PyObject *indent);
PyObject *writer_finish(Writer *w, bool is_done);

/* Must come before any writing. */
void prepare_base64(void);

/* Must come before any writing that omits defaults. */
bool write_defaults(Plan *plan);

bool writer_open(Writer *w, Py_ssize_t size);
bool writer_grow(Writer *w, Py_ssize_t size);

bool write_by_kind(Writer *w, PyObject *value, const Shape *shape);
bool write_struct(Writer *w, PyObject *record, const Shape *shape);
bool write_union(Writer *w, PyObject *record, const Shape *shape);
bool write_tagged(Writer *w, PyObject *record, const Shape *shape);
bool write_untagged(Writer *w, PyObject *record, const Shape *shape);
bool write_string(Writer *w, PyObject *value);
bool write_base64(Writer *w, PyObject *value);

/* `value` is a str, or of a subclass. */
bool write_characters(Writer *w, PyObject *value);
bool write_int(Writer *w, PyObject *value);
bool write_float(Writer *w, double value, bool quotes_nonfinite);

static inline bool reserve(Writer *w, Py_ssize_t size) {
    return __builtin_expect(w->end - w->at >= size, 1) || writer_grow(w, size);
}

static inline Py_ssize_t written_size(const Writer *w) {
    return w->at - PyBytes_AS_STRING(w->bytes);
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

INLINED bool write_nested(bool (*write)(Writer *, PyObject *, const Shape *), Writer *w,
                          PyObject *value, const Shape *shape) {
    bool done = ++w->depth <= w->plan->max_depth && write(w, value, shape);
    w->depth--;
    return done;
}

/* The commonest kinds cost one call, not two. */
INLINED bool write_value(Writer *w, PyObject *value, const Shape *shape) {
    if (shape->kind == KIND_UNION)
        return write_nested(write_union, w, value, shape);
    if (shape->kind == KIND_STRUCT)
        return write_nested(write_struct, w, value, shape);
    return shape->kind == KIND_STR ? write_string(w, value)
                                   : write_by_kind(w, value, shape);
}
