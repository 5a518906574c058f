#include "plan.h"

#include "layout.h"

const Shape ANY_JSON = {.kind = KIND_JSON, .may_cycle = true};
const Shape JSON_ARRAY = {.kind = KIND_LIST, .may_cycle = true, .inner = &ANY_JSON};
const Shape JSON_OBJECT = {.kind = KIND_DICT, .may_cycle = true, .inner = &ANY_JSON};

static const char *const KIND_NAMES[] = {
    "int",  "float", "bool", "str",      "bytes",  "unit",  "json",
    "enum", "list",  "dict", "optional", "struct", "union",
};

/* Takes over a new reference, or passes NULL on. */
static PyObject *keep(Plan *plan, PyObject *object) {
    if (!object)
        return NULL;
    int failed = PyList_Append(plan->owned, object);
    Py_DECREF(object);
    return failed ? NULL : object;
}

static void *allocate(Plan *plan, Py_ssize_t size) {
    PyObject *memory = keep(plan, PyByteArray_FromStringAndSize(NULL, size));
    return memory ? memset(PyByteArray_AS_STRING(memory), 0, size) : NULL;
}

static bool refuse(const char *expected, PyObject *found) {
    PyErr_Format(PyExc_TypeError, "expected %s in the tables, found %R", expected,
                 found);
    return false;
}

static bool find_kind(PyObject *name, Kind first, Kind last, Kind *kind) {
    for (*kind = first; PyUnicode_Check(name) && *kind <= last; ++*kind)
        if (PyUnicode_CompareWithASCIIString(name, KIND_NAMES[*kind]) == 0)
            return true;
    return refuse("a kind", name);
}

static bool is_tuple_of(PyObject *object, Py_ssize_t size) {
    return PyTuple_Check(object) && PyTuple_GET_SIZE(object) == size;
}

static bool set_index(PyObject *dict, PyObject *key, Py_ssize_t index) {
    PyObject *number = PyLong_FromSsize_t(index);
    bool done = number && PyDict_SetItem(dict, key, number) == 0;
    Py_XDECREF(number);
    return done;
}

const Shape *plan_shape(const Plan *plan, PyObject *cls) {
    PyObject *index = PyType_Check(cls) ? PyDict_GetItem(plan->indexes, cls) : NULL;
    return index ? &plan->shapes[PyLong_AsSsize_t(index)] : NULL;
}

/* `source` is a primitive's name, a class, or (wrapper, source). */
static const Shape *build_shape(Plan *plan, PyObject *source, int depth) {
    const Shape *named = plan_shape(plan, source);
    if (named)
        return named;
    Shape *shape = allocate(plan, sizeof(Shape));
    if (!shape)
        return NULL;
    if (!is_tuple_of(source, 2) || depth > plan->max_depth) {
        if (!find_kind(source, KIND_INT, KIND_JSON, &shape->kind))
            return NULL;
        return shape->kind == KIND_JSON ? &ANY_JSON : shape;
    }
    if (!find_kind(PyTuple_GET_ITEM(source, 0), KIND_LIST, KIND_OPTIONAL, &shape->kind))
        return NULL;
    shape->inner = build_shape(plan, PyTuple_GET_ITEM(source, 1), depth + 1);
    if (!shape->inner)
        return NULL;
    shape->may_cycle = shape->inner->may_cycle;
    return shape;
}

static bool build_lead(Plan *plan, Lead *lead, const char *opening, PyObject *name) {
    PyObject *quoted = PyObject_CallOneArg(plan->quote, name);
    PyObject *text = quoted ? PyUnicode_FromFormat("%s%U: ", opening, quoted) : NULL;
    Py_XDECREF(quoted);
    if (!text)
        return false;
    lead->size = PyUnicode_GET_LENGTH(text);
    char *padded = allocate(plan, lead->size + LEAD_PADDING);
    if (padded) {
        lead->text = memcpy(padded, PyUnicode_1BYTE_DATA(text), lead->size);
        memcpy(lead->head, padded, sizeof lead->head);
        memset(lead->mask, 0xFF, Py_MIN((size_t)lead->size, sizeof lead->mask));
    }
    Py_DECREF(text);
    return padded != NULL;
}

/* `row` is (name on the wire, name in Python, shape, default as JSON or None). */
static bool build_field(Plan *plan, Shape *owner, Py_ssize_t index, PyObject *row) {
    Field *field = &owner->fields[index];
    PyObject *name, *source;
    const char *attribute;
    if (!is_tuple_of(row, 4))
        return refuse("a field", row);
    if (!PyArg_ParseTuple(row, "UsOz#", &name, &attribute, &source,
                          &field->default_text, &field->default_size))
        return false;
    bool is_union = owner->kind == KIND_UNION;
    return (field->attribute = keep(plan, PyUnicode_InternFromString(attribute))) &&
           (field->shape = build_shape(plan, source, 1)) &&
           find_slot(owner->cls, is_union ? "value" : attribute, &field->offset) &&
           build_lead(plan, &field->lead, is_union || !index ? "{" : ", ", name) &&
           set_index(owner->lookup, name, index);
}

static bool build_record(Plan *plan, Shape *shape, PyObject *rows) {
    if (!PyTuple_Check(rows))
        return refuse("a tuple of fields", rows);
    if (!require_only_slots(shape->cls))
        return false;
    if (shape->kind == KIND_UNION && !find_slot(shape->cls, "type", &shape->tag_offset))
        return false;
    shape->field_count = PyTuple_GET_SIZE(rows);
    shape->fields = allocate(plan, (shape->field_count + 1) * sizeof(Field));
    bool done = shape->fields != NULL;
    for (Py_ssize_t i = 0; done && i < shape->field_count; i++)
        done = build_field(plan, shape, i, PyTuple_GET_ITEM(rows, i));
    return done;
}

static bool build_enum(Plan *plan, Shape *shape) {
    if (!PyType_IsSubtype(shape->cls, &PyLong_Type))
        return refuse("an IntEnum", (PyObject *)shape->cls);
    PyObject *members = keep(plan, PySequence_List((PyObject *)shape->cls));
    bool done = members != NULL;
    for (Py_ssize_t i = 0; done && i < PyList_GET_SIZE(members); i++) {
        PyObject *member = PyList_GET_ITEM(members, i);
        PyObject *number = keep(plan, PyNumber_Long(member));
        done = number && PyDict_SetItem(shape->lookup, number, member) == 0;
    }
    return done;
}

/* `table` is (kind, fields). */
static bool build_class(Plan *plan, Shape *shape, PyObject *table) {
    if (!is_tuple_of(table, 2))
        return refuse("a kind and its fields", table);
    if (!(shape->lookup = keep(plan, PyDict_New())))
        return false;
    PyObject *kind = PyTuple_GET_ITEM(table, 0);
    if (PyUnicode_Check(kind) && PyUnicode_CompareWithASCIIString(kind, "enum") == 0) {
        shape->kind = KIND_ENUM;
        return build_enum(plan, shape);
    }
    return find_kind(kind, KIND_STRUCT, KIND_UNION, &shape->kind) &&
           build_record(plan, shape, PyTuple_GET_ITEM(table, 1));
}

/* Classes refer to each other, so each gets its place before any is built. */
static bool build_classes(Plan *plan, PyObject *tables, PyObject *cyclic) {
    PyObject *items = keep(plan, PyDict_Items(tables));
    if (!items || !(plan->indexes = keep(plan, PyDict_New())))
        return false;
    Py_ssize_t count = PyList_GET_SIZE(items);
    bool done = (plan->shapes = allocate(plan, (count + 1) * sizeof(Shape))) != NULL;
    for (Py_ssize_t i = 0; done && i < count; i++) {
        PyObject *cls = PyTuple_GET_ITEM(PyList_GET_ITEM(items, i), 0);
        if (!PyType_Check(cls))
            return refuse("a class", cls);
        int may_cycle = PySequence_Contains(cyclic, cls);
        plan->shapes[i] = (Shape){.cls = (PyTypeObject *)cls, .may_cycle = may_cycle};
        done = may_cycle >= 0 && set_index(plan->indexes, cls, i);
    }
    for (Py_ssize_t i = 0; done && i < count; i++)
        done = build_class(plan, &plan->shapes[i],
                           PyTuple_GET_ITEM(PyList_GET_ITEM(items, i), 1));
    return done;
}

/* From `_json`, not `json`, whose functions may be Python code. */
static PyObject *json_function(Plan *plan, const char *name) {
    PyObject *module = keep(plan, PyImport_ImportModule("_json"));
    return module ? keep(plan, PyObject_GetAttrString(module, name)) : NULL;
}

Plan *plan_new(PyObject *tables, PyObject *cyclic, int max_depth) {
    Plan *plan = PyMem_Calloc(1, sizeof(Plan));
    if (!plan) {
        PyErr_NoMemory();
        return NULL;
    }
    plan->max_depth = max_depth;
    if ((plan->owned = PyList_New(0)) &&
        (plan->scanstring = json_function(plan, "scanstring")) &&
        (plan->quote = json_function(plan, "encode_basestring_ascii")) &&
        build_classes(plan, tables, cyclic))
        return plan;
    plan_free(plan);
    return NULL;
}

void plan_free(Plan *plan) {
    Py_XDECREF(plan->owned);
    PyMem_Free(plan);
}
