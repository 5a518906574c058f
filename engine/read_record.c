/* Structs and unions. Text in the encoder's own layout is matched against each field's
 * lead; any other order or spacing takes the longer way, through the name. */
#include "reader.h"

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

/* Reads a name and its colon. `*field` is NULL if the class has no such field. */
static bool read_field_name(Reader *r, const Shape *shape, const Field **field) {
    PyObject *key = read_key(r);
    if (!key)
        return false;
    PyObject *index = PyDict_GetItem(shape->lookup, key);
    *field = index ? &shape->fields[PyLong_AsSsize_t(index)] : NULL;
    Py_DECREF(key);
    return true;
}

static inline bool fill(Reader *r, PyObject *record, const Field *field) {
    return (*slot_at(record, field->offset) = read_value(r, field->shape)) != NULL;
}

static bool drop_value(Reader *r) {
    PyObject *value = read_value(r, &ANY_JSON);
    Py_XDECREF(value);
    return value != NULL;
}

/* A name that comes twice is declined. */
static bool read_named_field(Reader *r, const Shape *shape, PyObject *record) {
    const Field *field;
    if (!read_field_name(r, shape, &field))
        return false;
    if (!field)
        return r->drops_unknown && drop_value(r);
    return !*slot_at(record, field->offset) && fill(r, record, field);
}

/* A default is read from its text each time, so no two objects share a list. */
static bool fill_defaults(Reader *r, const Shape *shape, PyObject *record) {
    const char *at = r->at, *end = r->end;
    bool done = true;
    for (Py_ssize_t i = 0; done && i < shape->field_count; i++) {
        const Field *field = &shape->fields[i];
        if (*slot_at(record, field->offset))
            continue;
        if ((done = field->default_text != NULL)) {
            r->at = field->default_text;
            r->end = r->at + field->default_size;
            done = fill(r, record, field);
        }
    }
    r->at = at;
    r->end = end;
    return done;
}

static inline bool read_fields(Reader *r, const Shape *shape, PyObject *record) {
    Py_ssize_t filled = 0;
    for (; filled < shape->field_count; filled++) {
        if (!take_lead(r, &shape->fields[filled].lead))
            break;
        if (!fill(r, record, &shape->fields[filled]))
            return false;
    }
    if (!filled) {
        if (!take_char(r, '{'))
            return false;
        skip_space(r);
        if (*r->at != '}' && !read_named_field(r, shape, record))
            return false;
    }
    while (!take_char(r, '}'))
        if (!take_char(r, ',') || !read_named_field(r, shape, record))
            return false;
    return filled == shape->field_count || fill_defaults(r, shape, record);
}

PyObject *read_struct(Reader *r, const Shape *shape) {
    PyObject *record = new_record(shape);
    if (record && !read_fields(r, shape, record))
        Py_CLEAR(record);
    return record;
}

static inline const Field *read_variant_name(Reader *r, const Shape *shape) {
    for (Py_ssize_t i = 0; i < shape->field_count; i++)
        if (take_lead(r, &shape->fields[i].lead))
            return &shape->fields[i];
    const Field *variant;
    return take_char(r, '{') && read_field_name(r, shape, &variant) ? variant : NULL;
}

PyObject *read_union(Reader *r, const Shape *shape) {
    const Field *variant = read_variant_name(r, shape);
    PyObject *record = variant ? new_record(shape) : NULL;
    if (!record)
        return NULL;
    *slot_at(record, shape->tag_offset) = Py_NewRef(variant->attribute);
    if (!fill(r, record, variant) || !take_char(r, '}'))
        Py_CLEAR(record);
    return record;
}
