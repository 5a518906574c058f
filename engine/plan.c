#include "plan.h"

#include "layout.h"

const Shape ANY_JSON = {.kind = KIND_JSON, .may_cycle = true};
const Shape JSON_ARRAY = {.kind = KIND_LIST, .may_cycle = true, .inner = &ANY_JSON};
const Shape JSON_OBJECT = {.kind = KIND_DICT, .may_cycle = true, .inner = &ANY_JSON};

static const char *const KIND_NAMES[] = {
    "int",  "float", "integer", "number",   "bool",  "str",  "bytes",  "base64", "unit",
    "json", "list",  "dict",    "optional", "tuple", "enum", "struct", "union",
};

PyObject *plan_keep(Plan *plan, PyObject *object) {
    if (!object)
        return NULL;
    int failed = PyList_Append(plan->owned, object);
    Py_DECREF(object);
    return failed ? NULL : object;
}

static void *allocate(Plan *plan, Py_ssize_t size) {
    PyObject *memory = plan_keep(plan, PyByteArray_FromStringAndSize(NULL, size));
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

/* Takes over the reference to `value`, which may be NULL. */
static bool set_new(PyObject *dict, PyObject *key, PyObject *value) {
    bool done = value && PyDict_SetItem(dict, key, value) == 0;
    Py_XDECREF(value);
    return done;
}

static const Shape *build_shape(Plan *plan, PyObject *source, int depth);

static bool build_items(Plan *plan, Shape *shape, PyObject *items, int depth) {
    if (!PyTuple_Check(items))
        return refuse("a tuple of shapes", items);
    shape->field_count = PyTuple_GET_SIZE(items);
    if (!(shape->fields = allocate(plan, (shape->field_count + 1) * sizeof(Field))))
        return false;
    for (Py_ssize_t i = 0; i < shape->field_count; i++) {
        const Shape *item = build_shape(plan, PyTuple_GET_ITEM(items, i), depth);
        if (!(shape->fields[i].shape = item))
            return false;
        shape->may_cycle |= item->may_cycle;
    }
    return true;
}

static bool build_inside(Plan *plan, Shape *shape, PyObject *inner, int depth) {
    if (shape->kind == KIND_TUPLE)
        return build_items(plan, shape, inner, depth);
    if (!(shape->inner = build_shape(plan, inner, depth)))
        return false;
    shape->may_cycle = shape->inner->may_cycle;
    return true;
}

/* `source` is a primitive's name, a class, (wrapper, source) or ("tuple", sources). */
static const Shape *build_shape(Plan *plan, PyObject *source, int depth) {
    PyObject *address = PyDict_GetItemWithError(plan->addresses, source);
    if (address || PyErr_Occurred())
        return address ? PyLong_AsVoidPtr(address) : NULL;
    Kind kind;
    bool wraps = is_tuple_of(source, 2) && depth <= plan->max_depth;
    if (wraps ? !find_kind(PyTuple_GET_ITEM(source, 0), KIND_LIST, KIND_TUPLE, &kind)
              : !find_kind(source, KIND_INT, KIND_JSON, &kind))
        return NULL;
    if (kind == KIND_JSON)
        return &ANY_JSON;
    Shape *shape = allocate(plan, sizeof(Shape));
    if (!shape)
        return NULL;
    shape->kind = kind;
    if (wraps && !build_inside(plan, shape, PyTuple_GET_ITEM(source, 1), depth + 1))
        return NULL;
    return set_new(plan->addresses, source, PyLong_FromVoidPtr(shape)) ? shape : NULL;
}

const Shape *plan_shape(Plan *plan, PyObject *source) {
    return build_shape(plan, source, 1);
}

static bool build_lead(Plan *plan, Lead *lead, const char *before, PyObject *quoted,
                       const char *after) {
    Py_ssize_t size, start = strlen(before);
    const char *name = PyUnicode_AsUTF8AndSize(quoted, &size);
    if (!name)
        return false;
    lead->size = start + size + strlen(after);
    char *text = allocate(plan, lead->size + LEAD_PADDING);
    if (!text)
        return false;
    lead->text = memcpy(text, before, start);
    memcpy(text + start, name, size);
    memcpy(text + start + size, after, strlen(after));
    memcpy(lead->head, text, sizeof lead->head);
    memset(lead->mask, 0xFF, Py_MIN((size_t)lead->size, sizeof lead->mask));
    return true;
}

/* With `lead`, also builds that, of `opening` and the name. */
static bool build_key(Plan *plan, Key *key, PyObject *name, Lead *lead,
                      const char *opening) {
    PyObject *plain = PyObject_CallOneArg(plan->quote[0], name);
    PyObject *ascii = plain ? PyObject_CallOneArg(plan->quote[1], name) : NULL;
    bool done = ascii && (key->name = plan_keep(plan, Py_NewRef(name))) &&
                build_lead(plan, &key->leads[1], "", ascii, ":") &&
                (!lead || build_lead(plan, lead, opening, ascii, ": "));
    key->leads[0] = key->leads[1];
    if (done && PyUnicode_Compare(plain, ascii) != 0)
        done = build_lead(plan, &key->leads[0], "", plain, ":");
    Py_XDECREF(plain);
    Py_XDECREF(ascii);
    return done;
}

/* `row` is (name on the wire, name in Python, shape, default). The default is JSON,
 * None if the field is required, or empty if it may be absent. */
static bool build_field(Plan *plan, Shape *owner, Py_ssize_t index, PyObject *row) {
    Field *field = &owner->fields[index];
    PyObject *name, *source;
    const char *attribute;
    if (!is_tuple_of(row, 4))
        return refuse("a field", row);
    if (!PyArg_ParseTuple(row, "UsOz#", &name, &attribute, &source,
                          &field->default_text, &field->default_size))
        return false;
    if (field->default_text && !field->default_size) {
        field->may_be_absent = true;
        field->default_text = NULL;
        owner->has_same_keys = false;
    }
    bool is_union = owner->kind != KIND_STRUCT;
    return (field->attribute =
                plan_keep(plan, PyUnicode_InternFromString(attribute))) &&
           (field->shape = plan_shape(plan, source)) &&
           find_slot(owner->cls, is_union ? "value" : attribute, &field->offset) &&
           build_key(plan, &field->key, name, &field->lead,
                     is_union || !index ? "{" : ", ") &&
           set_new(owner->lookup, name, PyLong_FromSsize_t(index));
}

static PyObject *option(PyObject *options, const char *name) {
    return options ? PyDict_GetItemString(options, name) : NULL;
}

/* `extra` is (attribute, shape of the values). */
static bool build_extra(Plan *plan, Shape *shape, PyObject *extra) {
    const char *attribute;
    PyObject *source;
    if (!is_tuple_of(extra, 2))
        return refuse("an attribute and a shape", extra);
    return PyArg_ParseTuple(extra, "sO", &attribute, &source) &&
           find_slot(shape->cls, attribute, &shape->extra_offset) &&
           (shape->inner = plan_shape(plan, source));
}

static bool build_union(Plan *plan, Shape *shape, PyObject *options) {
    PyObject *tag = option(options, "tag");
    if (tag) {
        Key *key = allocate(plan, sizeof(Key));
        if (!key || !build_key(plan, key, tag, NULL, NULL))
            return false;
        shape->kind = KIND_TAGGED;
        shape->tag = key;
    } else if (option(options, "untagged") == Py_True) {
        shape->kind = KIND_UNTAGGED;
    }
    return find_slot(shape->cls, "type", &shape->type_offset);
}

static bool build_record(Plan *plan, Shape *shape, PyObject *rows, PyObject *options) {
    if (!PyTuple_Check(rows))
        return refuse("a tuple of fields", rows);
    if (!require_only_slots(shape->cls))
        return false;
    PyObject *extra = option(options, "extra");
    if (shape->kind == KIND_UNION ? !build_union(plan, shape, options)
                                  : extra && !build_extra(plan, shape, extra))
        return false;
    shape->has_same_keys = !extra;
    shape->field_count = PyTuple_GET_SIZE(rows);
    shape->fields = allocate(plan, (shape->field_count + 1) * sizeof(Field));
    bool done = shape->fields != NULL;
    for (Py_ssize_t i = 0; done && i < shape->field_count; i++)
        done = build_field(plan, shape, i, PyTuple_GET_ITEM(rows, i));
    return done;
}

static bool build_enum(Plan *plan, Shape *shape) {
    bool is_text = PyType_IsSubtype(shape->cls, &PyUnicode_Type);
    if (!is_text && !PyType_IsSubtype(shape->cls, &PyLong_Type))
        return refuse("an IntEnum or an enum of strings", (PyObject *)shape->cls);
    shape->kind = is_text ? KIND_STR_ENUM : KIND_ENUM;
    PyObject *members = plan_keep(plan, PySequence_List((PyObject *)shape->cls));
    bool done = members != NULL;
    for (Py_ssize_t i = 0; done && i < PyList_GET_SIZE(members); i++) {
        PyObject *member = PyList_GET_ITEM(members, i);
        PyObject *value = plan_keep(plan, is_text ? PyUnicode_FromObject(member)
                                                  : PyNumber_Long(member));
        done = value && PyDict_SetItem(shape->lookup, value, member) == 0;
    }
    return done;
}

/* `was` maps each earlier key or string to the current one. */
static bool add_earlier_names(Shape *shape, PyObject *was) {
    if (!PyDict_Check(was))
        return refuse("a dict of earlier names", was);
    PyObject *earlier, *current;
    for (Py_ssize_t i = 0; PyDict_Next(was, &i, &earlier, &current);) {
        PyObject *found = PyDict_GetItem(shape->lookup, current);
        if (!found)
            return refuse("a current name", current);
        if (!PyDict_SetDefault(shape->lookup, earlier, found))
            return false;
    }
    return true;
}

/* `table` is (kind, rows) or (kind, rows, options). */
static bool build_class(Plan *plan, Shape *shape, PyObject *table) {
    PyObject *options = is_tuple_of(table, 3) ? PyTuple_GET_ITEM(table, 2) : NULL;
    if (options ? !PyDict_Check(options) : !is_tuple_of(table, 2))
        return refuse("a kind and its fields", table);
    if (!(shape->lookup = plan_keep(plan, PyDict_New())) ||
        !find_kind(PyTuple_GET_ITEM(table, 0), KIND_ENUM, KIND_UNION, &shape->kind))
        return false;
    if (shape->kind == KIND_ENUM
            ? !build_enum(plan, shape)
            : !build_record(plan, shape, PyTuple_GET_ITEM(table, 1), options))
        return false;
    PyObject *was = option(options, "was");
    return !was || add_earlier_names(shape, was);
}

static unsigned kinds_taken(const Shape *shape) {
    static const unsigned char TAKEN[] = {
        [KIND_INT] = IS_NUMBER,      [KIND_FLOAT] = IS_NUMBER | IS_STRING,
        [KIND_INTEGER] = IS_NUMBER,  [KIND_NUMBER] = IS_NUMBER,
        [KIND_BOOL] = IS_BOOL,       [KIND_STR] = IS_STRING,
        [KIND_BYTES] = IS_STRING,    [KIND_BASE64] = IS_STRING,
        [KIND_UNIT] = IS_ARRAY,      [KIND_JSON] = IS_ANY,
        [KIND_LIST] = IS_ARRAY,      [KIND_DICT] = IS_OBJECT,
        [KIND_TUPLE] = IS_ARRAY,     [KIND_ENUM] = IS_NUMBER,
        [KIND_STRUCT] = IS_OBJECT,   [KIND_UNION] = IS_OBJECT,
        [KIND_STR_ENUM] = IS_STRING, [KIND_TAGGED] = IS_OBJECT,
    };
    if (shape->kind == KIND_OPTIONAL)
        return IS_NULL | kinds_taken(shape->inner);
    if (shape->kind != KIND_UNTAGGED)
        return TAKEN[shape->kind];
    unsigned kinds = 0;
    for (Py_ssize_t i = 0; i < shape->field_count; i++)
        kinds |= shape->fields[i].takes;
    return kinds;
}

/* What needs every class built. Untagged unions may hold each other in any order, so
 * this goes round until none learns more. */
static bool link_variants(Plan *plan) {
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (Shape *x = plan->classes; x < plan->classes + plan->class_count; x++) {
            if (x->kind != KIND_TAGGED && x->kind != KIND_UNTAGGED)
                continue;
            for (Field *each = x->fields; each < x->fields + x->field_count; each++) {
                if (x->kind == KIND_TAGGED && each->shape->kind != KIND_STRUCT)
                    return refuse("a variant that is a struct", each->key.name);
                unsigned takes = kinds_taken(each->shape);
                has_changed |= takes != each->takes;
                each->takes = takes;
            }
        }
    }
    return true;
}

/* Classes refer to each other, so each gets its place before any is built. */
static bool build_classes(Plan *plan, PyObject *tables, PyObject *cyclic) {
    PyObject *items = plan_keep(plan, PyDict_Items(tables));
    if (!items || !(cyclic = plan_keep(plan, PyFrozenSet_New(cyclic))) ||
        !(plan->addresses = plan_keep(plan, PyDict_New())))
        return false;
    Py_ssize_t count = plan->class_count = PyList_GET_SIZE(items);
    bool done = (plan->classes = allocate(plan, (count + 1) * sizeof(Shape))) != NULL;
    for (Py_ssize_t i = 0; done && i < count; i++) {
        PyObject *cls = PyTuple_GET_ITEM(PyList_GET_ITEM(items, i), 0);
        if (!PyType_Check(cls))
            return refuse("a class", cls);
        int may_cycle = PySet_Contains(cyclic, cls);
        plan->classes[i] = (Shape){.cls = (PyTypeObject *)cls, .may_cycle = may_cycle};
        done = may_cycle >= 0 &&
               set_new(plan->addresses, cls, PyLong_FromVoidPtr(&plan->classes[i]));
    }
    for (Py_ssize_t i = 0; done && i < count; i++)
        done = build_class(plan, &plan->classes[i],
                           PyTuple_GET_ITEM(PyList_GET_ITEM(items, i), 1));
    return done && link_variants(plan);
}

/* From `_json`, not `json`, whose functions may be Python code. */
static PyObject *json_function(Plan *plan, const char *name) {
    PyObject *module = plan_keep(plan, PyImport_ImportModule("_json"));
    return module ? plan_keep(plan, PyObject_GetAttrString(module, name)) : NULL;
}

Plan *plan_new(PyObject *tables, PyObject *cyclic, int max_depth, PyObject *absent) {
    Plan *plan = PyMem_Calloc(1, sizeof(Plan));
    if (!plan) {
        PyErr_NoMemory();
        return NULL;
    }
    plan->max_depth = max_depth;
    if ((plan->owned = PyList_New(0)) &&
        (plan->absent = plan_keep(plan, Py_NewRef(absent))) &&
        (plan->quote[0] = json_function(plan, "encode_basestring")) &&
        (plan->quote[1] = json_function(plan, "encode_basestring_ascii")) &&
        build_classes(plan, tables, cyclic))
        return plan;
    plan_free(plan);
    return NULL;
}

void plan_free(Plan *plan) {
    Py_XDECREF(plan->owned);
    PyMem_Free(plan);
}
