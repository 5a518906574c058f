/* The state of one call that decodes, and the small steps over JSON's punctuation. */
#pragma once

#include "plan.h" /* first, as Python.h must be */

#include "block.h"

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

#define KNOWN_INTS 131
typedef struct {
    uint64_t magnitude;
    PyObject *number;
} KnownInt;

typedef struct {
    const char *at, *end; /* `*end` is a NUL, so looking at one byte needs no check */
    const Plan *plan;
    int depth;
    bool drops_unknown;
    PyObject **items; /* of the lists that are open, so that each gets its exact size */
    Py_ssize_t item_count, item_room;
    char *scratch;
    Py_ssize_t scratch_size;
    KnownString *strings; /* a ring: when it is full, the oldest is forgotten */
    StringPlace *places;
    size_t string_count, string_mask; /* the mask is one less than the size of both */
    KnownInt ints[KNOWN_INTS];
} Reader;

bool reader_open(Reader *r, const Plan *plan, const char *text, Py_ssize_t size);
void reader_close(Reader *r);

/* Each of these returns a new reference, or NULL. */
PyObject *read_document(Reader *r, const Shape *shape);
PyObject *read_value(Reader *r, const Shape *shape);
PyObject *read_struct(Reader *r, const Shape *shape);
PyObject *read_union(Reader *r, const Shape *shape);
PyObject *read_string(Reader *r);
PyObject *read_int(Reader *r);
PyObject *read_float(Reader *r);
PyObject *read_any_number(Reader *r);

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

/* A member's name and its colon. */
static inline PyObject *read_key(Reader *r) {
    skip_space(r);
    PyObject *key = read_string(r);
    if (key && !take_char(r, ':'))
        Py_CLEAR(key);
    return key;
}
