/* Numbers, spelled as `json.dumps` spells them. */
#include "writer.h"

#include "decimal.h"

#include <math.h>

#define LONGEST_INT 21

/* `value` is an int or a member of an IntEnum. Declines beyond 64 bits. */
bool write_int(Writer *w, PyObject *value) {
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    if (overflow) {
        magnitude = PyLong_AsUnsignedLongLong(value);
        if (PyErr_Occurred())
            return false;
    }
    if (!reserve(w, LONGEST_INT))
        return false;
    char *at = w->at;
    if (number < 0 && !overflow)
        *at++ = '-';
    for (uint64_t rest = magnitude; rest >= 10; rest /= 10)
        at++;
    w->at = at + 1;
    do
        *at-- = '0' + magnitude % 10;
    while (magnitude /= 10);
    return true;
}

bool write_float(Writer *w, double value, bool quotes_nonfinite) {
    if (!isfinite(value)) {
        const char *quote = quotes_nonfinite ? "\"" : "";
        const char *word = isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
        return write_word(w, quote) && write_word(w, word) && write_word(w, quote);
    }
    if (!reserve(w, DECIMAL_ROOM))
        return false;
    char *end = format_decimal(w->at, value);
    if (end) {
        w->at = end;
        return true;
    }
    char *text = PyOS_double_to_string(value, 'r', 0, Py_DTSF_ADD_DOT_0, NULL);
    bool done = text && write_word(w, text);
    PyMem_Free(text);
    return done;
}
