/* The state of one call that decodes, and the small steps over JSON's punctuation. */
#pragma once

#include "plan.h" /* first, as Python.h must be */

#include "memo.h"
#include "quotes.h"

/* A string that was read before, found by its spelling in the text. */
typedef struct {
    const char *text;
    Py_ssize_t size;
    PyObject *string;
} KnownString;

/* A place in the hash table. It is small, so that the table stays in the CPU's cache.
 */
typedef struct {
    uint16_t tag; /* more bits of the hash; 0 if the place is free */
    uint16_t index;
} StringPlace;

#define MOST_SHARING_CREDIT 2048

#define KNOWN_INTS 131
typedef struct {
    uint64_t magnitude;
    PyObject *number;
} KnownInt;

typedef struct {
    const char *at, *end; /* `*end` is a NUL, so looking at one byte needs no check */
    const Plan *plan;
    int depth, open_unions;
    int trials; /* how many untagged unions around here have a choice of variants */
    Py_ssize_t dropped; /* unknown fields */
    Memo memo;
    bool drops_unknown;
    PyObject **items; /* of the lists that are open, so that each gets its exact size */
    Py_ssize_t item_count, item_room;
    char *scratch;
    Py_ssize_t scratch_size;
    KnownString *strings; /* a ring: when it is full, the oldest is forgotten */
    StringPlace *places;
    size_t string_count, string_mask; /* the mask is one less than the size of both */
    int sharing_credit;               /* see read_string.c */
    unsigned unshared_count;
    KnownInt ints[KNOWN_INTS];
} Reader;

/* The tag of the object at hand, once it has been read. */
typedef struct {
    const Key *key;
    const char *start, *end; /* of its value */
} Tag;

/* Each of these returns a new reference, or NULL. `text[size]` must be a NUL. */
PyObject *read_document(const Plan *plan, const char *text, Py_ssize_t size,
                        const Shape *shape, bool drops_unknown);
PyObject *read_by_kind(Reader *r, const Shape *shape);
PyObject *read_struct(Reader *r, const Shape *shape);
PyObject *read_union(Reader *r, const Shape *shape);
PyObject *read_tagged(Reader *r, const Shape *shape);
PyObject *read_untagged(Reader *r, const Shape *shape);
PyObject *read_string(Reader *r);
PyObject *read_name(Reader *r); /* a string that is sure to come again */
PyObject *read_base64(Reader *r);
PyObject *read_int(Reader *r);
PyObject *read_float(Reader *r);
PyObject *read_any_number(Reader *r);
PyObject *read_whole_number(Reader *r);

/* The struct of a tagged union: from its opening brace, or from the end of a tag that
 * comes first. */
PyObject *read_beside_tag(Reader *r, const Shape *shape, const Tag *tag);

/* Reads a value into `dict`. */
bool read_entry(Reader *r, const Shape *shape, PyObject *dict, PyObject *key);

/* Finds the end of a valid value, and checks next to nothing. */
bool skip_value(Reader *r);

/* A string of ASCII with few escapes, in one pass. Any other is left unread. */
PyObject *read_simple_string(Reader *r);

/* `text` is what stands between the quotes. */
PyObject *unescape(Reader *r, const char *text, Py_ssize_t size);

static inline void skip_space(Reader *r) {
    const char *at = r->at;
    if ((unsigned char)*at > ' ')
        return;
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    r->at = at;
}

INLINED PyObject *read_nested(PyObject *(*read)(Reader *, const Shape *), Reader *r,
                              const Shape *shape) {
    PyObject *value = ++r->depth <= r->plan->max_depth ? read(r, shape) : give_up();
    r->depth--;
    return value;
}

/* The commonest kinds cost one call, not two. */
INLINED PyObject *read_value(Reader *r, const Shape *shape) {
    skip_space(r);
    if (shape->kind == KIND_UNION)
        return read_nested(read_union, r, shape);
    if (shape->kind == KIND_STRUCT)
        return read_nested(read_struct, r, shape);
    if (shape->kind == KIND_INT)
        return read_int(r);
    return shape->kind == KIND_STR ? read_string(r) : read_by_kind(r, shape);
}

static inline bool take_char(Reader *r, char c) {
    skip_space(r);
    if (*r->at != c)
        return false;
    r->at++;
    return true;
}

static inline bool take_word(Reader *r, const char *word) {
    Py_ssize_t size = strlen(word);
    if (r->end - r->at < size || memcmp(r->at, word, size) != 0)
        return false;
    r->at += size;
    return true;
}

static inline bool take_lead(Reader *r, const Lead *lead) {
    const char *at = r->at;
    if (r->end - at < lead->size + BLOCK)
        return false;
    if (((word_load(at) ^ lead->head[0]) & lead->mask[0]) |
        ((word_load(at + 8) ^ lead->head[1]) & lead->mask[1]))
        return false;
    if (lead->size > 16 && memcmp(at + 16, lead->text + 16, lead->size - 16) != 0)
        return false;
    r->at = at + lead->size;
    return true;
}

INLINED bool skip_string(Reader *r) {
    const char *quote = *r->at == '"' ? closing_quote(r->at + 1, r->end) : NULL;
    if (quote)
        r->at = quote + 1;
    return quote != NULL;
}

/* With every slot empty, and unknown to the collector unless it may join a cycle. */
static inline PyObject *new_record(const Shape *shape) {
    PyTypeObject *cls = shape->cls;
    if (!(cls->tp_flags & Py_TPFLAGS_HAVE_GC))
        return PyType_GenericAlloc(cls, 0);
    PyObject *record = PyObject_GC_New(PyObject, cls);
    if (!record)
        return NULL;
    memset(record + 1, 0, cls->tp_basicsize - sizeof(PyObject));
    if (shape->may_cycle)
        PyObject_GC_Track(record);
    return record;
}

/* NULL if the class has no field or variant that has, or had, this name. */
static inline const Field *field_named(const Shape *shape, PyObject *name) {
    PyObject *index = PyDict_GetItem(shape->lookup, name);
    return index ? &shape->fields[PyLong_AsSsize_t(index)] : NULL;
}

/* A member's name and its colon. */
static inline PyObject *read_key(Reader *r) {
    skip_space(r);
    PyObject *key = read_name(r);
    if (key && !take_char(r, ':'))
        Py_CLEAR(key);
    return key;
}
