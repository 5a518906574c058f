/* JSON text to a value of any shape. */
#include "reader.h"

static PyObject *read_bool(Reader *r) {
    if (take_word(r, "false"))
        return Py_NewRef(Py_False);
    return take_word(r, "true") ? Py_NewRef(Py_True) : NULL;
}

static PyObject *read_bytes(Reader *r) {
    PyObject *string = read_string(r);
    PyObject *bytes = string ? PyUnicode_AsUTF8String(string) : NULL;
    Py_XDECREF(string);
    return bytes;
}

static PyObject *read_member(Reader *r, const Shape *shape) {
    PyObject *number = read_int(r);
    PyObject *member = number ? PyDict_GetItemWithError(shape->lookup, number) : NULL;
    Py_XDECREF(number);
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
static PyObject *read_list(Reader *r, const Shape *shape) {
    Py_ssize_t first = r->item_count;
    PyObject *list = take_char(r, '[') ? PyList_New(0) : NULL;
    if (list && !shape->may_cycle)
        PyObject_GC_UnTrack(list);
    if (list &&
        !(read_items(r, shape->inner) && pop_items(r, first, (PyListObject *)list)))
        Py_CLEAR(list);
    return list;
}

static bool read_entry(Reader *r, const Shape *shape, PyObject *dict) {
    PyObject *key = read_key(r);
    PyObject *value = key ? read_value(r, shape->inner) : NULL;
    bool done = value && PyDict_SetItem(dict, key, value) == 0;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return done;
}

static PyObject *read_dict(Reader *r, const Shape *shape) {
    PyObject *dict = take_char(r, '{') ? PyDict_New() : NULL;
    for (bool is_first = true; dict && !take_char(r, '}'); is_first = false)
        if (!(is_first || take_char(r, ',')) || !read_entry(r, shape, dict))
            Py_CLEAR(dict);
    return dict;
}

static PyObject *read_unit(Reader *r, const Shape *Py_UNUSED(shape)) {
    return take_char(r, '[') && take_char(r, ']') ? PyTuple_New(0) : NULL;
}

static inline PyObject *nested(PyObject *(*read)(Reader *, const Shape *), Reader *r,
                               const Shape *shape) {
    PyObject *value = ++r->depth <= r->plan->max_depth ? read(r, shape) : NULL;
    r->depth--;
    return value;
}

static PyObject *read_any(Reader *r) {
    switch (*r->at) {
    case '"':
        return read_string(r);
    case '[':
        return nested(read_list, r, &JSON_ARRAY);
    case '{':
        return nested(read_dict, r, &JSON_OBJECT);
    case 't':
    case 'f':
        return read_bool(r);
    default:
        return take_word(r, "null") ? Py_NewRef(Py_None) : read_any_number(r);
    }
}

PyObject *read_value(Reader *r, const Shape *shape) {
    skip_space(r);
    switch (shape->kind) {
    case KIND_INT:
        return read_int(r);
    case KIND_FLOAT:
        return read_float(r);
    case KIND_BOOL:
        return read_bool(r);
    case KIND_STR:
        return read_string(r);
    case KIND_BYTES:
        return read_bytes(r);
    case KIND_JSON:
        return read_any(r);
    case KIND_ENUM:
        return read_member(r, shape);
    case KIND_OPTIONAL:
        return take_word(r, "null") ? Py_NewRef(Py_None) : read_value(r, shape->inner);
    case KIND_UNIT:
        return nested(read_unit, r, shape);
    case KIND_LIST:
        return nested(read_list, r, shape);
    case KIND_DICT:
        return nested(read_dict, r, shape);
    case KIND_STRUCT:
        return nested(read_struct, r, shape);
    case KIND_UNION:
        return nested(read_union, r, shape);
    }
    Py_UNREACHABLE();
}
