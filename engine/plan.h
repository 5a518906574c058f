/* A schema's tables, in the form that the decoder and the encoder walk.
 *
 * Throughout the engine, a function that fails without setting an exception has
 * declined: the input is wrong or unusual, and Python's codec will say which.
 */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <stdint.h>

#if defined(Py_GIL_DISABLED) || defined(PYPY_VERSION)
#error "the engine needs CPython with the GIL"
#endif

/* Rises with every change to the tables' layout or to this module's functions. */
#define TABLES_VERSION 1

typedef enum {
    KIND_INT,
    KIND_FLOAT,
    KIND_BOOL,
    KIND_STR,
    KIND_BYTES,
    KIND_UNIT,
    KIND_JSON,
    KIND_ENUM,
    KIND_LIST,
    KIND_DICT,
    KIND_OPTIONAL,
    KIND_STRUCT,
    KIND_UNION,
} Kind;

/* The text that the encoder puts before a value: `{"name": ` or `, "name": `. */
#define LEAD_PADDING 32
typedef struct {
    uint64_t head[2], mask[2]; /* its first 16 bytes, to compare in two steps */
    const char *text;          /* followed by LEAD_PADDING readable bytes */
    Py_ssize_t size;
} Lead;

typedef struct Shape Shape;

/* A struct's field or a union's variant. */
typedef struct {
    Lead lead;
    const Shape *shape;
    Py_ssize_t offset;        /* of the slot that holds the value */
    PyObject *attribute;      /* the name in Python, interned */
    const char *default_text; /* JSON, or NULL if the field is required */
    Py_ssize_t default_size;
} Field;

struct Shape {
    Kind kind;
    bool may_cycle;     /* whether the collector must know of such values */
    const Shape *inner; /* of a list, dict or optional */
    PyTypeObject *cls;
    Field *fields;
    Py_ssize_t field_count;
    Py_ssize_t tag_offset; /* of a union's `type` slot */
    PyObject *lookup;      /* number -> member, or name on the wire -> field's index */
};

/* Never changed once it is built, so threads share it freely. */
typedef struct {
    PyObject *owned;   /* a list that keeps alive all that the plan points to */
    PyObject *indexes; /* class -> index into `shapes` */
    Shape *shapes;
    PyObject *scanstring; /* the standard library's C functions for text beyond ASCII */
    PyObject *quote;
    int max_depth;
} Plan;

/* Plain JSON values, which no schema describes. */
extern const Shape ANY_JSON, JSON_ARRAY, JSON_OBJECT;

Plan *plan_new(PyObject *tables, PyObject *cyclic, int max_depth);
void plan_free(Plan *plan);
const Shape *plan_shape(const Plan *plan, PyObject *cls);

static inline PyObject **slot_at(PyObject *record, Py_ssize_t offset) {
    return (PyObject **)((char *)record + offset);
}
