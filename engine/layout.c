#include "layout.h"

#include <structmember.h>

bool require_only_slots(PyTypeObject *cls) {
    bool plain = cls->tp_dictoffset == 0 && cls->tp_weaklistoffset == 0 &&
                 cls->tp_itemsize == 0 && cls->tp_new == PyBaseObject_Type.tp_new &&
                 cls->tp_alloc == PyType_GenericAlloc;
    if (!plain)
        PyErr_Format(PyExc_TypeError, "%s is not a class of slots alone", cls->tp_name);
    return plain;
}

bool find_slot(PyTypeObject *cls, const char *name, Py_ssize_t *offset) {
    PyObject *descriptor = PyObject_GetAttrString((PyObject *)cls, name);
    if (!descriptor)
        return false;
    const PyMemberDef *member = NULL;
    if (Py_IS_TYPE(descriptor, &PyMemberDescr_Type) &&
        PyType_IsSubtype(cls, PyDescr_TYPE(descriptor)))
        member = ((PyMemberDescrObject *)descriptor)->d_member;
    bool found = member && member->type == T_OBJECT_EX;
    if (found)
        *offset = member->offset;
    else
        PyErr_Format(PyExc_TypeError, "%s.%s is not a slot", cls->tp_name, name);
    Py_DECREF(descriptor);
    return found;
}
