/* JSON text to a value of any shape. */
#include "reader.h"

static PyObject *read_bool(Reader *r) {
    if (take_word(r, "false"))
        return Py_NewRef(Py_False);
    return take_word(r, "true") ? Py_NewRef(Py_True) : NULL;
}

NOT_INLINED PyObject *read_bytes(Reader *r) {
    PyObject *string = read_string(r);
    PyObject *bytes = string ? PyUnicode_AsUTF8String(string) : NULL;
    Py_XDECREF(string);
    return bytes;
}

/* Takes over the reference to `value`, which may be NULL. */
static PyObject *member_for(const Shape *shape, PyObject *value) {
    PyObject *member = value ? PyDict_GetItemWithError(shape->lookup, value) : NULL;
    Py_XDECREF(value);
    return Py_XNewRef(member);
}

/* Takes over the reference to `item`. After a failure, the reader frees the rest. */
static inline bool push_item(Reader *r, PyObject *item) {
    if (r->item_count == r->item_room) {
        Py_ssize_t room = r->item_room * 2 + 32;
        PyObject **items = PyMem_Realloc(r->items, room * sizeof *items);
        if (!items) {
            Py_DECREF(item);
            PyErr_NoMemory();
            return false;
        }
        r->items = items;
        r->item_room = room;
    }
    r->items[r->item_count++] = item;
    return true;
}

static inline bool read_items(Reader *r, const Shape *shape) {
    for (bool is_first = true; !take_char(r, ']'); is_first = false) {
        if (!is_first && !take_word(r, ", ") && !take_char(r, ','))
            return false;
        PyObject *item = read_value(r, shape);
        if (!item || !push_item(r, item))
            return false;
    }
    return true;
}

/* Moves the items from `first` on into an empty list, with no room to spare. */
static inline bool pop_items(Reader *r, Py_ssize_t first, PyListObject *list) {
    Py_ssize_t count = r->item_count - first;
    if (!count)
        return true;
    if (!(list->ob_item = PyMem_Malloc(count * sizeof(PyObject *)))) {
        PyErr_NoMemory();
        return false;
    }
    memcpy(list->ob_item, r->items + first, count * sizeof(PyObject *));
    list->allocated = count;
    Py_SET_SIZE(list, count);
    r->item_count = first;
    return true;
}

/* The list is made before its items: the collector is quickest on owners first. */
NOT_INLINED PyObject *read_list(Reader *r, const Shape *shape) {
    Py_ssize_t first = r->item_count;
    PyObject *list = take_char(r, '[') ? PyList_New(0) : NULL;
    if (list && !shape->may_cycle)
        PyObject_GC_UnTrack(list);
    if (list &&
        !(read_items(r, shape->inner) && pop_items(r, first, (PyListObject *)list)))
        Py_CLEAR(list);
    return list;
}

NOT_INLINED PyObject *read_tuple(Reader *r, const Shape *shape) {
    PyObject *tuple = take_char(r, '[') ? PyTuple_New(shape->field_count) : NULL;
    if (tuple && !shape->may_cycle)
        PyObject_GC_UnTrack(tuple);
    for (Py_ssize_t i = 0; tuple && i < shape->field_count; i++) {
        PyObject *item =
            !i || take_char(r, ',') ? read_value(r, shape->fields[i].shape) : NULL;
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    if (tuple && !take_char(r, ']'))
        Py_CLEAR(tuple);
    return tuple;
}

/* Of a key that comes twice, Python sees only the last value. An earlier variant that
 * failed on the first one might therefore have fitted. */
bool read_entry(Reader *r, const Shape *shape, PyObject *dict, PyObject *key) {
    Py_ssize_t size = PyDict_GET_SIZE(dict);
    PyObject *value = read_value(r, shape);
    bool done = value && PyDict_SetItem(dict, key, value) == 0;
    Py_XDECREF(value);
    return done && r->trials && PyDict_GET_SIZE(dict) == size ? give_up() != NULL
                                                              : done;
}

NOT_INLINED PyObject *read_dict(Reader *r, const Shape *shape) {
    PyObject *dict = take_char(r, '{') ? PyDict_New() : NULL;
    for (bool is_first = true; dict && !take_char(r, '}'); is_first = false) {
        PyObject *key = is_first || take_char(r, ',') ? read_key(r) : NULL;
        if (!key || !read_entry(r, shape->inner, dict, key))
            Py_CLEAR(dict);
        Py_XDECREF(key);
    }
    return dict;
}

NOT_INLINED PyObject *read_any(Reader *r) {
    switch (*r->at) {
    case '"':
        return read_string(r);
    case '[':
        return read_nested(read_list, r, &JSON_ARRAY);
    case '{':
        return read_nested(read_dict, r, &JSON_OBJECT);
    case 't':
    case 'f':
        return read_bool(r);
    default:
        return take_word(r, "null") ? Py_NewRef(Py_None) : read_any_number(r);
    }
}

PyObject *read_by_kind(Reader *r, const Shape *shape) {
    switch (shape->kind) {
    case KIND_INT:
        return read_int(r);
    case KIND_FLOAT:
        return read_float(r);
    case KIND_INTEGER:
        return read_whole_number(r);
    case KIND_NUMBER:
        return *r->at == '"' ? NULL : read_any_number(r);
    case KIND_BOOL:
        return read_bool(r);
    case KIND_STR:
        return read_string(r);
    case KIND_BYTES:
        return read_bytes(r);
    case KIND_JSON:
        return read_any(r);
    case KIND_ENUM:
        return member_for(shape, read_int(r));
    case KIND_STR_ENUM:
        return member_for(shape, read_name(r));
    case KIND_BASE64:
        return read_base64(r);
    case KIND_OPTIONAL:
        return take_word(r, "null") ? Py_NewRef(Py_None) : read_value(r, shape->inner);
    case KIND_UNIT:
    case KIND_TUPLE:
        return read_nested(read_tuple, r, shape);
    case KIND_LIST:
        return read_nested(read_list, r, shape);
    case KIND_DICT:
        return read_nested(read_dict, r, shape);
    case KIND_STRUCT:
        return read_nested(read_struct, r, shape);
    case KIND_UNION:
        return read_nested(read_union, r, shape);
    case KIND_TAGGED:
        return read_nested(read_tagged, r, shape);
    case KIND_UNTAGGED:
        return read_untagged(r, shape);
    }
    Py_UNREACHABLE();
}
