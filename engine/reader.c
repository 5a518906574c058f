#include "reader.h"

/* The table of known strings has a fixed size and forgets when it is crowded, so no
 * input can make a look-up slow. */
#define BYTES_FOR_EACH_STRING 256
#define MOST_KNOWN_STRINGS (UINT16_MAX + 1)

bool reader_open(Reader *r, const Plan *plan, const char *text, Py_ssize_t size) {
    Py_ssize_t room = 32;
    while (room < MOST_KNOWN_STRINGS && room * BYTES_FOR_EACH_STRING < size)
        room *= 2;
    *r =
        (Reader){.at = text, .end = text + size, .plan = plan, .string_mask = room - 1};
    r->strings = PyMem_Malloc(room * (sizeof(KnownString) + sizeof(StringPlace)));
    if (!r->strings) {
        PyErr_NoMemory();
        return false;
    }
    r->places = memset(r->strings + room, 0, room * sizeof(StringPlace));
    return true;
}

void reader_close(Reader *r) {
    for (size_t i = 0; i < r->string_count && i <= r->string_mask; i++)
        Py_DECREF(r->strings[i].string);
    for (int i = 0; i < KNOWN_INTS; i++)
        Py_XDECREF(r->ints[i].number);
    while (r->item_count)
        Py_DECREF(r->items[--r->item_count]);
    PyMem_Free(r->strings);
    PyMem_Free(r->items);
    PyMem_Free(r->scratch);
}

PyObject *read_document(Reader *r, const Shape *shape) {
    take_word(r, "\xEF\xBB\xBF");
    PyObject *value = read_value(r, shape);
    skip_space(r);
    if (r->at != r->end)
        Py_CLEAR(value);
    return value;
}
