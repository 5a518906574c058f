/* A value of any shape to JSON text. Only exact types are taken, never a subclass. */
#include "writer.h"

static bool write_bool(Writer *w, PyObject *value) {
    if (value == Py_True)
        return write_word(w, "true");
    return value == Py_False && write_word(w, "false");
}

static bool write_float_field(Writer *w, PyObject *value) {
    if (PyFloat_CheckExact(value))
        return write_float(w, PyFloat_AS_DOUBLE(value), true);
    if (!PyLong_CheckExact(value))
        return false;
    double number = PyLong_AsDouble(value);
    return !PyErr_Occurred() && write_float(w, number, true);
}

NOT_INLINED bool write_bytes(Writer *w, PyObject *value) {
    if (!PyBytes_CheckExact(value))
        return false;
    PyObject *string = PyUnicode_DecodeUTF8(PyBytes_AS_STRING(value),
                                            PyBytes_GET_SIZE(value), "strict");
    bool done = string && write_string(w, string);
    Py_XDECREF(string);
    return done;
}

NOT_INLINED bool write_tuple(Writer *w, PyObject *tuple, const Shape *shape) {
    if (!PyTuple_CheckExact(tuple) || PyTuple_GET_SIZE(tuple) != shape->field_count ||
        !write_word(w, "["))
        return false;
    for (Py_ssize_t i = 0; i < shape->field_count; i++)
        if ((i && !write_word(w, ", ")) ||
            !write_value(w, PyTuple_GET_ITEM(tuple, i), shape->fields[i].shape))
            return false;
    return write_word(w, "]");
}

NOT_INLINED bool write_list(Writer *w, PyObject *list, const Shape *shape) {
    if (!PyList_CheckExact(list) || !write_word(w, "["))
        return false;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++)
        if ((i && !write_word(w, ", ")) ||
            !write_value(w, PyList_GET_ITEM(list, i), shape->inner))
            return false;
    return write_word(w, "]");
}

NOT_INLINED bool write_dict(Writer *w, PyObject *dict, const Shape *shape) {
    if (!PyDict_CheckExact(dict) || !write_word(w, "{"))
        return false;
    PyObject *key, *value;
    Py_ssize_t position = 0;
    for (Py_ssize_t i = 0; PyDict_Next(dict, &position, &key, &value); i++)
        if ((i && !write_word(w, ", ")) || !write_string(w, key) ||
            !write_word(w, ": ") || !write_value(w, value, shape->inner))
            return false;
    return write_word(w, "}");
}

NOT_INLINED bool write_any(Writer *w, PyObject *value) {
    if (PyUnicode_CheckExact(value))
        return write_string(w, value);
    if (PyDict_CheckExact(value))
        return write_nested(write_dict, w, value, &JSON_OBJECT);
    if (PyList_CheckExact(value))
        return write_nested(write_list, w, value, &JSON_ARRAY);
    if (PyLong_CheckExact(value))
        return write_int(w, value);
    if (PyFloat_CheckExact(value))
        return write_float(w, PyFloat_AS_DOUBLE(value), false);
    return value == Py_None ? write_word(w, "null") : write_bool(w, value);
}

bool write_by_kind(Writer *w, PyObject *value, const Shape *shape) {
    switch (shape->kind) {
    case KIND_INT:
    case KIND_INTEGER:
        return PyLong_CheckExact(value) && write_int(w, value);
    case KIND_FLOAT:
        return write_float_field(w, value);
    case KIND_NUMBER:
        return (PyLong_CheckExact(value) || PyFloat_CheckExact(value)) &&
               write_any(w, value);
    case KIND_BOOL:
        return write_bool(w, value);
    case KIND_STR:
        return write_string(w, value);
    case KIND_BYTES:
        return write_bytes(w, value);
    case KIND_JSON:
        return write_any(w, value);
    case KIND_ENUM:
        return Py_IS_TYPE(value, shape->cls) && write_int(w, value);
    case KIND_STR_ENUM:
        return Py_IS_TYPE(value, shape->cls) && write_characters(w, value);
    case KIND_BASE64:
        return write_base64(w, value);
    case KIND_OPTIONAL:
        return value == Py_None ? write_word(w, "null")
                                : write_value(w, value, shape->inner);
    case KIND_UNIT:
    case KIND_TUPLE:
        return write_nested(write_tuple, w, value, shape);
    case KIND_LIST:
        return write_nested(write_list, w, value, shape);
    case KIND_DICT:
        return write_nested(write_dict, w, value, shape);
    case KIND_STRUCT:
        return write_nested(write_struct, w, value, shape);
    case KIND_UNION:
        return write_nested(write_union, w, value, shape);
    case KIND_TAGGED:
        return write_nested(write_tagged, w, value, shape);
    case KIND_UNTAGGED:
        return write_untagged(w, value, shape);
    }
    Py_UNREACHABLE();
}
