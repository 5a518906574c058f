/* Structs. Text in the encoder's own layout is matched against each field's lead; any
 * other order or spacing takes the longer way, through the key. */
#include "reader.h"

#define KEYS_TRIED 8

/* The state of one object whose members come in any order. */
typedef struct {
    const Shape *shape;
    PyObject *record;
    const Tag *tag;   /* NULL outside a tagged union */
    Py_ssize_t next;  /* the field that is likeliest to follow */
    PyObject *others; /* the keys that are no field; made at the first */
} Members;

static inline bool fill(Reader *r, PyObject *record, const Field *field) {
    return (*slot_at(record, field->offset) = read_value(r, field->shape)) != NULL;
}

/* A field that comes twice counts the second time, or is an error. */
static inline bool fill_once(Reader *r, Members *m, const Field *field) {
    m->next = field - m->shape->fields + 1;
    return *slot_at(m->record, field->offset) ? give_up() != NULL
                                              : fill(r, m->record, field);
}

static inline const Field *take_likely_key(Reader *r, const Members *m) {
    Py_ssize_t count = m->shape->field_count, i = m->next;
    for (Py_ssize_t tries = Py_MIN(count, KEYS_TRIED); tries; tries--, i++) {
        i = i == count ? 0 : i;
        if (take_lead(r, &m->shape->fields[i].key.leads[0]))
            return &m->shape->fields[i];
    }
    return NULL;
}

static bool pass_tag(Reader *r, const Tag *tag) {
    skip_space(r);
    if (r->at != tag->start)
        return give_up() != NULL;
    r->at = tag->end;
    return true;
}

static bool read_other(Reader *r, Members *m, PyObject *key) {
    if (m->tag && PyUnicode_Compare(key, m->tag->key->name) == 0)
        return pass_tag(r, m->tag);
    const Shape *extra = m->shape->inner;
    r->dropped += !extra;
    /* In a trial, even what is dropped must show whether a key comes twice. */
    if (extra || (r->drops_unknown && r->trials))
        return (m->others || (m->others = PyDict_New())) &&
               read_entry(r, extra ? extra : &ANY_JSON, m->others, key);
    PyObject *dropped = r->drops_unknown ? read_value(r, &ANY_JSON) : NULL;
    Py_XDECREF(dropped);
    return dropped != NULL;
}

static inline bool read_member(Reader *r, Members *m) {
    skip_space(r);
    const Field *field = take_likely_key(r, m);
    if (field)
        return fill_once(r, m, field);
    if (m->tag && take_lead(r, &m->tag->key->leads[0]))
        return pass_tag(r, m->tag);
    PyObject *key = read_key(r);
    if (!key)
        return false;
    field = field_named(m->shape, key);
    bool done = field ? fill_once(r, m, field) : read_other(r, m, key);
    Py_DECREF(key);
    return done;
}

/* A default is read from its text each time, and with a memo of its own, so no two
 * objects share a list. */
static bool fill_default(Reader *r, PyObject *record, const Field *field) {
    const char *at = r->at, *end = r->end;
    Memo memo = r->memo;
    r->at = field->default_text;
    r->end = r->at + field->default_size;
    r->memo = (Memo){0};
    bool done = fill(r, record, field);
    if (r->memo.room)
        memo_free(&r->memo);
    r->at = at;
    r->end = end;
    r->memo = memo;
    return done;
}

static inline bool fill_missing(Reader *r, const Shape *shape, PyObject *record) {
    for (Py_ssize_t i = 0; i < shape->field_count; i++) {
        const Field *field = &shape->fields[i];
        PyObject **slot = slot_at(record, field->offset);
        if (*slot)
            continue;
        if (field->may_be_absent)
            *slot = Py_NewRef(r->plan->absent);
        else if (!field->default_text || !fill_default(r, record, field))
            return false;
    }
    return true;
}

/* From the opening brace or, if `has_begun`, from the end of a member. */
NOT_INLINED bool read_members(Reader *r, Members *m, bool has_begun) {
    bool done = true;
    if (!has_begun) {
        done = take_char(r, '{');
        skip_space(r);
        done = done && (*r->at == '}' || read_member(r, m));
    }
    while (done && !take_char(r, '}'))
        done = take_char(r, ',') && read_member(r, m);
    if (done && m->shape->inner) {
        PyObject **slot = slot_at(m->record, m->shape->extra_offset);
        done = (*slot = m->others ? Py_NewRef(m->others) : PyDict_New()) != NULL;
    }
    Py_XDECREF(m->others);
    return done && fill_missing(r, m->shape, m->record);
}

static inline bool read_fields(Reader *r, const Shape *shape, PyObject *record) {
    Py_ssize_t filled = 0;
    for (; filled < shape->field_count; filled++) {
        if (!take_lead(r, &shape->fields[filled].lead))
            break;
        if (!fill(r, record, &shape->fields[filled]))
            return false;
    }
    if (filled && filled == shape->field_count && !shape->inner && take_char(r, '}'))
        return true;
    Members members = {.shape = shape, .record = record, .next = filled};
    return read_members(r, &members, filled);
}

PyObject *read_struct(Reader *r, const Shape *shape) {
    PyObject *record = new_record(shape);
    if (record && !read_fields(r, shape, record))
        Py_CLEAR(record);
    return record;
}

PyObject *read_beside_tag(Reader *r, const Shape *shape, const Tag *tag) {
    Members members = {.shape = shape, .record = new_record(shape), .tag = tag};
    if (members.record && !read_members(r, &members, r->at == tag->end))
        Py_CLEAR(members.record);
    return members.record;
}
