/* A schema's tables, in the form that the decoder and the encoder walk.
 *
 * Throughout the engine, a function that fails without setting an exception has
 * found a value that does not fit its shape. One that cannot tell, as with valid data
 * that is unusual, must `give_up`, or an untagged union would try its next variant.
 * Either way the call declines, and Python's codec decides.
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
#define NEWEST_TABLES 2

typedef enum {
    KIND_INT,
    KIND_FLOAT,
    KIND_INTEGER,
    KIND_NUMBER,
    KIND_BOOL,
    KIND_STR,
    KIND_BYTES,
    KIND_BASE64,
    KIND_UNIT,
    KIND_JSON,
    KIND_LIST,
    KIND_DICT,
    KIND_OPTIONAL,
    KIND_TUPLE,
    KIND_ENUM,
    KIND_STRUCT,
    KIND_UNION,
    KIND_STR_ENUM,
    KIND_TAGGED,
    KIND_UNTAGGED,
} Kind;

/* The kinds of JSON value, as bits. A value's first byte tells which it is. */
enum {
    IS_NULL = 1,
    IS_BOOL = 2,
    IS_NUMBER = 4,
    IS_STRING = 8,
    IS_ARRAY = 16,
    IS_OBJECT = 32,
    IS_ANY = 63,
};

/* Text that stands before a value. */
#define LEAD_PADDING 32
typedef struct {
    uint64_t head[2], mask[2]; /* its first 16 bytes, to compare in two steps */
    const char *text;          /* followed by LEAD_PADDING readable bytes */
    Py_ssize_t size;
} Lead;

typedef struct Shape Shape;

/* Arrays of two have the text in UTF-8 first, and then in ASCII with escapes. */
typedef struct {
    PyObject *name;
    Lead leads[2]; /* `"name":` */
} Key;

/* A struct's field, a union's variant, or a tuple's item, which has only a shape. */
typedef struct {
    Lead lead; /* `{"name": ` or `, "name": `, where no field is ever left out */
    const Shape *shape;
    Py_ssize_t offset;   /* of the slot that holds the value */
    PyObject *attribute; /* the name in Python, interned */
    bool may_be_absent;
    unsigned char takes; /* the kinds of JSON value that a variant may be */
    Key key;
    const char *default_text; /* JSON, or NULL if there is no default */
    Py_ssize_t default_size;
    PyObject *written_default[2]; /* see defaults.c */
} Field;

struct Shape {
    Kind kind;
    bool may_cycle;     /* whether the collector must know of such values */
    bool has_same_keys; /* of a struct: none may be absent, and none is extra */
    const Shape *inner; /* of a list, dict or optional, or of a struct's extra keys */
    PyTypeObject *cls;
    Field *fields;
    Py_ssize_t field_count;
    Py_ssize_t type_offset;  /* of a union's `type` slot */
    Py_ssize_t extra_offset; /* of the slot that holds a struct's extra keys */
    PyObject *lookup;        /* value -> member, or name on the wire -> field's index */
    const Key *tag;
};

/* It only ever grows, and under the GIL, so threads share it freely. */
typedef struct {
    PyObject *owned;     /* a list that keeps alive all that the plan points to */
    PyObject *addresses; /* a shape as the tables spell it -> its Shape */
    Shape *classes;
    Py_ssize_t class_count;
    PyObject *absent;
    PyObject *quote[2]; /* the standard library's functions that quote a string */
    int max_depth;
    bool has_written_defaults;
} Plan;

/* Untagged unions add no depth to the JSON, so the stack needs a limit of its own. */
#define MOST_OPEN_UNIONS 400

/* Plain JSON values, which no schema describes. */
extern const Shape ANY_JSON, JSON_ARRAY, JSON_OBJECT;

Plan *plan_new(PyObject *tables, PyObject *cyclic, int max_depth, PyObject *absent);
void plan_free(Plan *plan);

/* `source` is a shape as the tables spell it. Raises TypeError if it is none. */
const Shape *plan_shape(Plan *plan, PyObject *source);

/* Takes over a new reference for as long as the plan lives, or passes NULL on. */
PyObject *plan_keep(Plan *plan, PyObject *object);

static inline void *give_up(void) {
    PyErr_SetNone(PyExc_ValueError);
    return NULL;
}

/* Clears an error about the data, which is Python's to report. Any other, such as
 * MemoryError, stands. */
static inline bool has_only_declined(void) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_ValueError) &&
        !PyErr_ExceptionMatches(PyExc_OverflowError) &&
        !PyErr_ExceptionMatches(PyExc_RecursionError))
        return false;
    PyErr_Clear();
    return true;
}

static inline unsigned kind_of_value(char first) {
    switch (first) {
    case '"':
        return IS_STRING;
    case '[':
        return IS_ARRAY;
    case '{':
        return IS_OBJECT;
    case 't':
    case 'f':
        return IS_BOOL;
    case 'n':
        return IS_NULL;
    default:
        return IS_NUMBER;
    }
}

/* The first variant of an untagged union, from `variant` on, that may be of that kind.
 */
static inline const Field *next_taking(const Shape *shape, const Field *variant,
                                       unsigned kind) {
    for (; variant < shape->fields + shape->field_count; variant++)
        if (variant->takes & kind)
            return variant;
    return NULL;
}

static inline PyObject **slot_at(PyObject *record, Py_ssize_t offset) {
    return (PyObject **)((char *)record + offset);
}
