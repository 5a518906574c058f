/* The functions that a generated package calls. */
#include "reader.h"
#include "writer.h"

#define CAPSULE_NAME "pt2gen_engine.plan"
#define DEEPEST_ALLOWED 1000
#define OLDEST_TABLES 1

static void free_capsule(PyObject *capsule) {
    plan_free(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *args) {
    int version, max_depth;
    PyObject *tables, *cyclic, *absent = Py_None;
    if (!PyArg_ParseTuple(args, "iO!Oi|O:compile", &version, &PyDict_Type, &tables,
                          &cyclic, &max_depth, &absent))
        return NULL;
    if (version < OLDEST_TABLES || version > NEWEST_TABLES)
        return PyErr_Format(PyExc_ValueError,
                            "this engine reads tables of version %d to %d, not %d",
                            OLDEST_TABLES, NEWEST_TABLES, version);
    Plan *plan = plan_new(tables, cyclic, Py_MIN(max_depth, DEEPEST_ALLOWED), absent);
    PyObject *capsule = plan ? PyCapsule_New(plan, CAPSULE_NAME, free_capsule) : NULL;
    if (plan && !capsule)
        plan_free(plan);
    return capsule;
}

static PyObject *or_declined(PyObject *result) {
    return result || !has_only_declined() ? result : Py_NewRef(Py_NotImplemented);
}

/* What is no shape of these tables is declined, for Python to say so. */
static const Shape *root_shape(Plan *plan, PyObject *source) {
    const Shape *shape = source == Py_None ? &ANY_JSON : plan_shape(plan, source);
    if (!shape && PyErr_ExceptionMatches(PyExc_TypeError))
        PyErr_Clear();
    return shape;
}

/* As bytes, which end in a NUL and which nothing can change while they are read. */
static PyObject *as_utf8(PyObject *data) {
    if (PyBytes_CheckExact(data))
        return Py_NewRef(data);
    if (PyUnicode_CheckExact(data))
        return PyUnicode_AsUTF8String(data);
    bool is_buffer = PyByteArray_CheckExact(data) ||
                     (PyMemoryView_Check(data) &&
                      PyBuffer_IsContiguous(PyMemoryView_GET_BUFFER(data), 'C'));
    return is_buffer ? PyBytes_FromObject(data) : NULL;
}

static PyObject *decode(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *data, *source, *value = NULL;
    int drops = false;
    if (!PyArg_ParseTuple(args, "OOO|p:decode", &capsule, &data, &source, &drops))
        return NULL;
    Plan *plan = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (!plan)
        return NULL;
    const Shape *shape = root_shape(plan, source);
    PyObject *text = shape ? as_utf8(data) : NULL;
    if (text)
        value = read_document(plan, PyBytes_AS_STRING(text), PyBytes_GET_SIZE(text),
                              shape, drops);
    Py_XDECREF(text);
    return or_declined(value);
}

static PyObject *encode(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *value, *source, *indent = Py_None;
    int omits_defaults = false, is_ascii = true;
    if (!PyArg_ParseTuple(args, "OOO|Opp:encode", &capsule, &value, &source, &indent,
                          &omits_defaults, &is_ascii))
        return NULL;
    Plan *plan = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (!plan)
        return NULL;
    const Shape *shape = root_shape(plan, source);
    PyObject *text = NULL;
    if (shape && (!omits_defaults || write_defaults(plan)))
        text = write_document(plan, value, shape, (Style){omits_defaults, is_ascii});
    if (text && indent != Py_None)
        Py_SETREF(text, indented(text, indent));
    return or_declined(text);
}

static PyMethodDef FUNCTIONS[] = {
    {"compile", compile, METH_VARARGS,
     "compile(version, tables, cyclic, max_depth, absent=None, /)\n--\n\n"
     "The plan for a package's tables, which the other functions take."},
    {"decode", decode, METH_VARARGS,
     "decode(plan, data, shape, drops_unknown=False, /)\n--\n\n"
     "JSON text as that shape, or as plain values if that is None; or NotImplemented."},
    {"encode", encode, METH_VARARGS,
     "encode(plan, value, shape, indent=None, omit_defaults=False, ascii=True, /)"
     "\n--\n\n"
     "A value of that shape, or plain values if it is None, as JSON; or "
     "NotImplemented."},
    {0},
};

/* Packages with the oldest tables ask whether `TABLES_VERSION` equals theirs. */
static int add_version(PyObject *module) {
    if (PyModule_AddIntConstant(module, "TABLES_VERSION", OLDEST_TABLES) < 0)
        return -1;
    return PyModule_AddIntConstant(module, "NEWEST_TABLES_VERSION", NEWEST_TABLES);
}

static PyModuleDef_Slot SLOTS[] = {{Py_mod_exec, add_version}, {0}};

static PyModuleDef MODULE = {
    PyModuleDef_HEAD_INIT,
    .m_name = "pt2gen_engine",
    .m_doc = "The table-driven JSON codec behind packages that pt2gen generates.",
    .m_methods = FUNCTIONS,
    .m_slots = SLOTS,
};

PyMODINIT_FUNC PyInit_pt2gen_engine(void) {
    prepare_base64();
    return PyModuleDef_Init(&MODULE);
}
