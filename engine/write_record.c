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

static inline bool write_member(Writer *w, PyObject *record, const Field *field) {
    return write_separator(w) && write_key(w, &field->key) &&
           write_slot(w, record, field);
}

/* Writes the field, and takes it back if its value came out as the default does. */
static bool write_unless_default(Writer *w, PyObject *record, const Field *field) {
    PyObject *usual = field->written_default[w->style.is_ascii];
    Py_ssize_t start = written_size(w), contested = w->contested;
    if (!usual || !write_separator(w) || !write_key(w, &field->key))
        return false;
    Py_ssize_t offset = written_size(w), size = PyBytes_GET_SIZE(usual);
    if (!write_slot(w, record, field))
        return false;
    if (written_size(w) - offset != size ||
        memcmp(w->at - size, PyBytes_AS_STRING(usual), size) != 0)
        return true;
    w->at = PyBytes_AS_STRING(w->bytes) + start;
    w->omitted++;
    if (size >= SHORTEST_WRITTEN_STRING)
        memset(w->strings, 0, sizeof w->strings);
    return w->contested == contested; /* or the same text may be another variant */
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
NOT_INLINED bool write_members(Writer *w, PyObject *record, const Shape *shape,
                               const Key *tag) {
    for (const Field *x = shape->fields; x < shape->fields + shape->field_count; x++) {
        if (x->may_be_absent && *slot_at(record, x->offset) == w->plan->absent)
            continue;
        bool may_omit = w->style.omits_defaults && x->default_text;
        if (!(may_omit ? write_unless_default(w, record, x)
                       : write_member(w, record, x)))
            return false;
    }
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

/* Without its defaults, a value might read as an earlier variant. Python finds out. */
bool write_untagged(Writer *w, PyObject *record, const Shape *shape) {
    const Field *variant = held_variant(record, shape);
    Py_ssize_t start = written_size(w), omitted = w->omitted;
    bool done = ++w->open_unions <= MOST_OPEN_UNIONS && variant &&
                write_slot(w, record, variant);
    w->open_unions--;
    if (!done || !w->style.omits_defaults)
        return done;
    unsigned kind = kind_of_value(PyBytes_AS_STRING(w->bytes)[start]);
    bool is_contested = next_taking(shape, shape->fields, kind) != variant;
    w->contested += is_contested;
    return !is_contested || w->omitted == omitted;
}
