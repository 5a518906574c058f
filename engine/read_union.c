/* The three forms of union: an object of one key, one with a tag, and a bare value. */
#include "reader.h"

INLINED PyObject *new_union(const Shape *shape, const Field *variant) {
    PyObject *record = new_record(shape);
    if (record)
        *slot_at(record, shape->type_offset) = Py_NewRef(variant->attribute);
    return record;
}

INLINED PyObject *read_variant(Reader *r, const Shape *shape, const Field *variant) {
    PyObject *record = new_union(shape, variant);
    if (record && !(*slot_at(record, variant->offset) = read_value(r, variant->shape)))
        Py_CLEAR(record);
    return record;
}

/* Takes over the reference to `name`, which may be NULL. */
static const Field *variant_named(const Shape *shape, PyObject *name) {
    const Field *variant = name ? field_named(shape, name) : NULL;
    Py_XDECREF(name);
    return variant;
}

static inline const Field *read_variant_key(Reader *r, const Shape *shape) {
    for (Py_ssize_t i = 0; i < shape->field_count; i++)
        if (take_lead(r, &shape->fields[i].lead))
            return &shape->fields[i];
    return take_char(r, '{') ? variant_named(shape, read_key(r)) : NULL;
}

PyObject *read_union(Reader *r, const Shape *shape) {
    const Field *variant = read_variant_key(r, shape);
    PyObject *record = variant ? read_variant(r, shape, variant) : NULL;
    if (record && !take_char(r, '}'))
        Py_CLEAR(record);
    /* Python may find that it fits, once it has dropped an unknown variant. */
    if (!record && r->drops_unknown && (!variant || *r->at == ',') && !PyErr_Occurred())
        give_up();
    return record;
}

/* Stops before the tag's value. */
static inline bool find_tag(Reader *r, const Key *tag, bool *is_first) {
    if (!take_char(r, '{'))
        return false;
    for (*is_first = true;; *is_first = false) {
        skip_space(r);
        if (take_lead(r, &tag->leads[0]))
            return true;
        PyObject *key = read_key(r);
        if (!key)
            return false;
        bool is_tag = PyUnicode_Compare(key, tag->name) == 0;
        Py_DECREF(key);
        if (is_tag || !skip_value(r) || !take_char(r, ','))
            return is_tag;
    }
}

PyObject *read_tagged(Reader *r, const Shape *shape) {
    const char *brace = r->at;
    bool is_first;
    if (!find_tag(r, shape->tag, &is_first))
        return NULL;
    skip_space(r);
    Tag tag = {.key = shape->tag, .start = r->at};
    const Field *variant = variant_named(shape, read_name(r));
    PyObject *record = variant ? new_union(shape, variant) : NULL;
    if (!record)
        return NULL;
    tag.end = r->at;
    r->at = is_first ? tag.end : brace;
    if (!(*slot_at(record, variant->offset) = read_beside_tag(r, variant->shape, &tag)))
        Py_CLEAR(record);
    return record;
}

/* The first of those that fit with the fewest fields dropped. */
static PyObject *try_variants(Reader *r, const Shape *shape, unsigned kind) {
    const char *start = r->at;
    Py_ssize_t item_count = r->item_count, dropped = r->dropped;
    Answer best = {.end = start};
    for (const Field *x = shape->fields; (x = next_taking(shape, x, kind)); x++) {
        r->at = start;
        r->dropped = 0;
        PyObject *record = read_variant(r, shape, x);
        if (record && (!best.value || r->dropped < best.dropped)) {
            Py_XDECREF(best.value);
            best = (Answer){.end = r->at, .value = record, .dropped = r->dropped};
            if (!best.dropped)
                break;
        } else if (record) {
            Py_DECREF(record);
        } else if (PyErr_Occurred()) {
            Py_CLEAR(best.value);
            break;
        }
        while (r->item_count > item_count)
            Py_DECREF(r->items[--r->item_count]);
    }
    r->at = best.end;
    r->dropped = dropped + best.dropped;
    return best.value;
}

/* Unknown fields are dropped only if no variant fits without that. */
static PyObject *best_fit(Reader *r, const Shape *shape, unsigned kind) {
    bool drops_unknown = r->drops_unknown;
    r->trials++;
    r->drops_unknown = false;
    PyObject *record = try_variants(r, shape, kind);
    r->drops_unknown = drops_unknown;
    if (!record && drops_unknown && !PyErr_Occurred())
        record = try_variants(r, shape, kind);
    r->trials--;
    return record;
}

/* Inside another trial, the same question may come again for each variant of each
 * union around it. Only one of those trials succeeds, so no object is used twice. */
static PyObject *remembered_fit(Reader *r, const Shape *shape, unsigned kind) {
    Answer answer = {.start = r->at, .question = (uintptr_t)shape | r->drops_unknown};
    const Answer *known = memo_find(&r->memo, answer.start, answer.question);
    if (known) {
        r->at = known->end;
        r->dropped += known->dropped;
        return Py_XNewRef(known->value);
    }
    Py_ssize_t dropped = r->dropped;
    answer.value = best_fit(r, shape, kind);
    answer.dropped = r->dropped - dropped;
    answer.end = r->at;
    bool is_worth_it = answer.value ? kind & (IS_ARRAY | IS_OBJECT) : !PyErr_Occurred();
    if (is_worth_it && !memo_add(&r->memo, answer))
        Py_CLEAR(answer.value);
    return answer.value;
}

PyObject *read_untagged(Reader *r, const Shape *shape) {
    unsigned kind = kind_of_value(*r->at);
    const Field *first = next_taking(shape, shape->fields, kind);
    if (!first)
        return NULL;
    PyObject *record;
    if (++r->open_unions > MOST_OPEN_UNIONS)
        record = give_up();
    else if (!next_taking(shape, first + 1, kind))
        record = read_variant(r, shape, first);
    else
        record = r->trials ? remembered_fit(r, shape, kind) : best_fit(r, shape, kind);
    r->open_unions--;
    return record;
}
