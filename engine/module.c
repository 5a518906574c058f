/* The functions that a generated package calls. */
#include "reader.h"
#include "writer.h"

#define CAPSULE_NAME "pt2gen_engine.plan"
#define DEEPEST_ALLOWED 1000

static void free_capsule(PyObject *capsule) {
    plan_free(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *args) {
    int version, max_depth;
    PyObject *tables, *cyclic;
    if (!PyArg_ParseTuple(args, "iO!Oi:compile", &version, &PyDict_Type, &tables,
                          &cyclic, &max_depth))
        return NULL;
    if (version != TABLES_VERSION)
        return PyErr_Format(PyExc_ValueError,
                            "this engine reads tables of version %d, not %d",
                            TABLES_VERSION, version);
    Plan *plan = plan_new(tables, cyclic, Py_MIN(max_depth, DEEPEST_ALLOWED));
    PyObject *capsule = plan ? PyCapsule_New(plan, CAPSULE_NAME, free_capsule) : NULL;
    if (plan && !capsule)
        plan_free(plan);
    return capsule;
}

/* An error about the data is Python's to word. Any other, such as MemoryError, stands.
 */
static PyObject *or_declined(PyObject *result) {
    if (result)
        return result;
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_ValueError) &&
        !PyErr_ExceptionMatches(PyExc_OverflowError) &&
        !PyErr_ExceptionMatches(PyExc_RecursionError))
        return NULL;
    PyErr_Clear();
    Py_RETURN_NOTIMPLEMENTED;
}

static const Shape *root_shape(const Plan *plan, PyObject *cls) {
    return cls == Py_None ? &ANY_JSON : plan_shape(plan, cls);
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
    PyObject *capsule, *data, *cls, *value = NULL;
    int drops_unknown = false;
    if (!PyArg_ParseTuple(args, "OOO|p:decode", &capsule, &data, &cls, &drops_unknown))
        return NULL;
    const Plan *plan = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (!plan)
        return NULL;
    const Shape *shape = root_shape(plan, cls);
    PyObject *text = shape ? as_utf8(data) : NULL;
    Reader r;
    if (text &&
        reader_open(&r, plan, PyBytes_AS_STRING(text), PyBytes_GET_SIZE(text))) {
        r.drops_unknown = drops_unknown;
        /* A tree has no cycles, so collecting while it grows finds nothing. */
        int was_collecting = PyGC_Disable();
        value = read_document(&r, shape);
        reader_close(&r);
        if (was_collecting)
            PyGC_Enable();
    }
    Py_XDECREF(text);
    return or_declined(value);
}

static PyObject *encode(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *value, *cls;
    if (!PyArg_ParseTuple(args, "OOO:encode", &capsule, &value, &cls))
        return NULL;
    const Plan *plan = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (!plan)
        return NULL;
    const Shape *shape = root_shape(plan, cls);
    return or_declined(shape ? write_document(plan, value, shape) : NULL);
}

static PyMethodDef FUNCTIONS[] = {
    {"compile", compile, METH_VARARGS,
     "compile(version, tables, cyclic, max_depth, /)\n--\n\n"
     "The plan for a package's tables, which the other functions take."},
    {"decode", decode, METH_VARARGS,
     "decode(plan, data, cls, drops_unknown=False, /)\n--\n\n"
     "JSON text as a `cls`, or as plain values if that is None; or NotImplemented."},
    {"encode", encode, METH_VARARGS,
     "encode(plan, value, cls, /)\n--\n\n"
     "A `cls`, or plain values if that is None, as JSON bytes; or NotImplemented."},
    {0},
};

static int add_version(PyObject *module) {
    return PyModule_AddIntMacro(module, TABLES_VERSION);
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
    return PyModuleDef_Init(&MODULE);
}
