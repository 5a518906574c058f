/* Structs and unions. */
#include "writer.h"

/* Leaves room for one more byte. */
static inline bool write_lead(Writer *w, const Lead *lead) {
    if (!reserve(w, lead->size + LEAD_PADDING))
        return false;
    /* A copy of a fixed size needs no call. */
    if (lead->size <= LEAD_PADDING)
        memcpy(w->at, lead->text, LEAD_PADDING);
    else
        memcpy(w->at, lead->text, lead->size);
    w->at += lead->size;
    return true;
}

static inline bool write_key(Writer *w, const Key *key) {
    if (!write_lead(w, &key->leads[w->style.is_ascii]))
        return false;
    *w->at++ = ' ';
    return true;
}

/* No value ends in an opening brace, so one means that no member came before. */
static inline bool write_separator(Writer *w) {
    return w->at[-1] == '{' || write_word(w, ", ");
}

static inline bool write_slot(Writer *w, PyObject *record, const Field *field) {
    PyObject *value = *slot_at(record, field->offset);
    return value && write_value(w, value, field->shape);
}

/* Takes back all from `start` on if the value, from `offset` on, is the default. */
static bool omit_default(Writer *w, const Field *field, Py_ssize_t start,
                         Py_ssize_t offset) {
    PyObject *usual = field->written_default[w->style.is_ascii];
    if (!usual)
        return false;
    char *text = PyBytes_AS_STRING(w->bytes);
    Py_ssize_t size = written_size(w) - offset;
    if (size != PyBytes_GET_SIZE(usual) ||
        memcmp(text + offset, PyBytes_AS_STRING(usual), size) != 0)
        return true;
    w->at = text + start;
    if (size >= SHORTEST_WRITTEN_STRING)
        memset(w->strings, 0, sizeof w->strings);
    return true;
}

static inline bool write_member(Writer *w, PyObject *record, const Field *field) {
    if (field->may_be_absent && *slot_at(record, field->offset) == w->plan->absent)
        return true;
    Py_ssize_t start = written_size(w);
    if (!write_separator(w) || !write_key(w, &field->key))
        return false;
    Py_ssize_t offset = written_size(w);
    return write_slot(w, record, field) &&
           (!w->style.omits_defaults || !field->default_text ||
            omit_default(w, field, start, offset));
}

/* Declines a key that would be read back as a field, or as the tag. */
static bool write_extra(Writer *w, PyObject *extra, const Shape *shape,
                        const Key *tag) {
    if (!extra || !PyDict_CheckExact(extra))
        return false;
    PyObject *key, *value;
    for (Py_ssize_t position = 0; PyDict_Next(extra, &position, &key, &value);)
        if (!PyUnicode_CheckExact(key) || PyDict_Contains(shape->lookup, key) ||
            (tag && PyUnicode_Compare(key, tag->name) == 0) || !write_separator(w) ||
            !write_string(w, key) || !write_word(w, ": ") ||
            !write_value(w, value, shape->inner))
            return false;
    return true;
}

/* All that follows the opening brace, or the tag. */
static bool write_members(Writer *w, PyObject *record, const Shape *shape,
                          const Key *tag) {
    for (Py_ssize_t i = 0; i < shape->field_count; i++)
        if (!write_member(w, record, &shape->fields[i]))
            return false;
    return (!shape->inner ||
            write_extra(w, *slot_at(record, shape->extra_offset), shape, tag)) &&
           write_word(w, "}");
}

bool write_struct(Writer *w, PyObject *record, const Shape *shape) {
    if (!Py_IS_TYPE(record, shape->cls))
        return false;
    if (!shape->has_same_keys || !shape->field_count || w->style.omits_defaults ||
        !w->style.is_ascii)
        return write_word(w, "{") && write_members(w, record, shape, NULL);
    for (Py_ssize_t i = 0; i < shape->field_count; i++)
        if (!write_lead(w, &shape->fields[i].lead) ||
            !write_slot(w, record, &shape->fields[i]))
            return false;
    return write_word(w, "}");
}

static inline const Field *held_variant(PyObject *record, const Shape *shape) {
    if (!Py_IS_TYPE(record, shape->cls))
        return NULL;
    PyObject *type = *slot_at(record, shape->type_offset);
    for (Py_ssize_t i = 0; i < shape->field_count; i++)
        if (shape->fields[i].attribute == type)
            return &shape->fields[i];
    /* An unpickled union's type is not interned. */
    for (Py_ssize_t i = 0; type && PyUnicode_CheckExact(type) && i < shape->field_count;
         i++)
        if (PyUnicode_Compare(shape->fields[i].attribute, type) == 0)
            return &shape->fields[i];
    return NULL;
}

bool write_union(Writer *w, PyObject *record, const Shape *shape) {
    const Field *variant = held_variant(record, shape);
    return variant &&
           (w->style.is_ascii ? write_lead(w, &variant->lead)
                              : write_word(w, "{") && write_key(w, &variant->key)) &&
           write_slot(w, record, variant) && write_word(w, "}");
}

bool write_tagged(Writer *w, PyObject *record, const Shape *shape) {
    const Field *variant = held_variant(record, shape);
    PyObject *held = variant ? *slot_at(record, variant->offset) : NULL;
    if (!held || !Py_IS_TYPE(held, variant->shape->cls) || !write_word(w, "{") ||
        !write_key(w, shape->tag) ||
        !write_lead(w, &variant->key.leads[w->style.is_ascii]))
        return false;
    w->at--; /* the colon after the variant's name */
    return write_members(w, held, variant->shape, shape->tag);
}

bool write_untagged(Writer *w, PyObject *record, const Shape *shape) {
    const Field *variant = held_variant(record, shape);
    bool done = ++w->open_unions <= MOST_OPEN_UNIONS && variant &&
                write_slot(w, record, variant);
    w->open_unions--;
    return done;
}
