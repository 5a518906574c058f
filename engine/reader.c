#include "reader.h"

/* The table of known strings has a fixed size and forgets when it is crowded, so no
 * input can make a look-up slow. */
#define BYTES_FOR_EACH_STRING 256
#define MOST_KNOWN_STRINGS (UINT16_MAX + 1)

static bool reader_open(Reader *r, const Plan *plan, const char *text,
                        Py_ssize_t size) {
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

static void reader_close(Reader *r) {
    for (size_t i = 0; i < r->string_count && i <= r->string_mask; i++)
        Py_DECREF(r->strings[i].string);
    for (int i = 0; i < KNOWN_INTS; i++)
        Py_XDECREF(r->ints[i].number);
    while (r->item_count)
        Py_DECREF(r->items[--r->item_count]);
    memo_free(&r->memo);
    PyMem_Free(r->strings);
    PyMem_Free(r->items);
    PyMem_Free(r->scratch);
}

PyObject *read_document(const Plan *plan, const char *text, Py_ssize_t size,
                        const Shape *shape, bool drops_unknown) {
    Reader r;
    if (!reader_open(&r, plan, text, size))
        return NULL;
    r.drops_unknown = drops_unknown;
    r.sharing_credit = MOST_SHARING_CREDIT;
    /* A tree has no cycles, so collecting while it grows finds nothing. */
    int was_collecting = PyGC_Disable();
    take_word(&r, "\xEF\xBB\xBF");
    PyObject *value = read_value(&r, shape);
    skip_space(&r);
    if (r.at != r.end)
        Py_CLEAR(value);
    reader_close(&r);
    if (was_collecting)
        PyGC_Enable();
    return value;
}
