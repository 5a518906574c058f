#include "writer.h"

#define FIRST_SIZE 256
#define LARGEST_TRIMMED (64 * 1024)

bool writer_grow(Writer *w, Py_ssize_t size) {
    Py_ssize_t used = w->at - PyBytes_AS_STRING(w->bytes);
    if (size > PY_SSIZE_T_MAX / 2 - used) {
        PyErr_NoMemory();
        return false;
    }
    Py_ssize_t room = (used + size) / 2 * 3 + 1;
    if (_PyBytes_Resize(&w->bytes, room) < 0)
        return false;
    w->at = PyBytes_AS_STRING(w->bytes) + used;
    w->end = PyBytes_AS_STRING(w->bytes) + room;
    return true;
}

/* A large output keeps its spare room, at most a third, which was never touched. Giving
 * it back makes glibc map fresh pages for every later output: twice the time in all. */
static void finish(Writer *w) {
    Py_ssize_t size = w->at - PyBytes_AS_STRING(w->bytes);
    if (size <= LARGEST_TRIMMED) {
        _PyBytes_Resize(&w->bytes, size);
    } else {
        Py_SET_SIZE(w->bytes, size);
        *w->at = '\0';
    }
}

PyObject *write_document(const Plan *plan, PyObject *value, const Shape *shape) {
    Writer w = {.bytes = PyBytes_FromStringAndSize(NULL, FIRST_SIZE), .plan = plan};
    if (!w.bytes)
        return NULL;
    w.at = PyBytes_AS_STRING(w.bytes);
    w.end = w.at + FIRST_SIZE;
    if (write_value(&w, value, shape))
        finish(&w);
    else
        Py_CLEAR(w.bytes);
    return w.bytes;
}
