#include "writer.h"

#define FIRST_SIZE 256
#define LARGEST_TRIMMED (64 * 1024)

bool writer_open(Writer *w, Py_ssize_t size) {
    if (!(w->bytes = PyBytes_FromStringAndSize(NULL, size)))
        return false;
    w->at = PyBytes_AS_STRING(w->bytes);
    w->end = w->at + size;
    return true;
}

bool writer_grow(Writer *w, Py_ssize_t size) {
    Py_ssize_t used = written_size(w);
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
PyObject *writer_finish(Writer *w, bool is_done) {
    if (!is_done) {
        Py_CLEAR(w->bytes);
    } else if (written_size(w) <= LARGEST_TRIMMED) {
        _PyBytes_Resize(&w->bytes, written_size(w));
    } else {
        Py_SET_SIZE(w->bytes, written_size(w));
        *w->at = '\0';
    }
    return w->bytes;
}

PyObject *write_document(const Plan *plan, PyObject *value, const Shape *shape,
                         Style style) {
    Writer w = {.plan = plan, .style = style};
    return writer_finish(&w,
                         writer_open(&w, FIRST_SIZE) && write_value(&w, value, shape));
}
