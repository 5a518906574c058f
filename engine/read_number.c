/* Numbers, with the values that `json.loads` and `float` give them. */
#include "reader.h"

#include "decimal.h"

#include <math.h>

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static const char *after_digits(const char *at) {
    if (!is_digit(*at))
        return NULL;
    while (is_digit(*at))
        at++;
    return at;
}

static const char *after_whole_part(const char *at) {
    at += *at == '-';
    return *at == '0' ? at + 1 : after_digits(at);
}

static const char *after_fraction_and_exponent(const char *at) {
    if (*at == '.')
        at = after_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = after_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

/* Gives up beyond 64 bits. */
PyObject *read_int(Reader *r) {
    bool is_negative = *r->at == '-';
    const char *at = r->at + is_negative;
    if (!is_digit(*at))
        return NULL;
    uint64_t magnitude = *at++ - '0';
    while (magnitude && is_digit(*at))
        if (__builtin_mul_overflow(magnitude, 10, &magnitude) ||
            __builtin_add_overflow(magnitude, *at++ - '0', &magnitude))
            return give_up();
    if (*at == '.' || (*at | ' ') == 'e')
        return NULL;
    r->at = at;
    if (is_negative && magnitude) {
        bool fits = magnitude - 1 <= INT64_MAX;
        return fits ? PyLong_FromLongLong(-(long long)(magnitude - 1) - 1) : give_up();
    }
    /* Sizes and strides repeat. The modulus is odd, to spread powers of two. */
    KnownInt *known = &r->ints[magnitude % KNOWN_INTS];
    if (!known->number || known->magnitude != magnitude) {
        known->magnitude = magnitude;
        Py_XSETREF(known->number, PyLong_FromUnsignedLongLong(magnitude));
    }
    return Py_XNewRef(known->number);
}

static PyObject *read_nonfinite(Reader *r) {
    if (take_word(r, "Infinity"))
        return PyFloat_FromDouble(INFINITY);
    if (take_word(r, "-Infinity"))
        return PyFloat_FromDouble(-INFINITY);
    return take_word(r, "NaN") ? PyFloat_FromDouble(NAN) : NULL;
}

static PyObject *read_quoted_nonfinite(Reader *r) {
    static const char *const WORDS[] = {"Infinity", "-Infinity", "NaN"};
    static const double VALUES[] = {INFINITY, -INFINITY, NAN};
    PyObject *word = read_string(r), *number = NULL;
    for (int i = 0; word && i < 3; i++)
        if (PyUnicode_CompareWithASCIIString(word, WORDS[i]) == 0)
            number = PyFloat_FromDouble(VALUES[i]);
    Py_XDECREF(word);
    return number;
}

PyObject *read_float(Reader *r) {
    const char *whole = after_whole_part(r->at);
    if (!whole)
        return *r->at == '"' ? read_quoted_nonfinite(r) : read_nonfinite(r);
    const char *after = after_fraction_and_exponent(whole);
    if (!after)
        return NULL;
    double value;
    if (!parse_decimal(r->at, after, &value)) {
        char *parsed;
        value = PyOS_string_to_double(r->at, &parsed, NULL);
        if (parsed != after || (value == -1.0 && PyErr_Occurred()))
            return NULL;
    }
    /* Python reads an int first: it has no negative zero, and does not overflow. */
    if (after == whole && isinf(value))
        return give_up();
    r->at = after;
    return PyFloat_FromDouble(after == whole && value == 0 ? 0.0 : value);
}

PyObject *read_any_number(Reader *r) {
    const char *whole = after_whole_part(r->at);
    bool is_int = whole && *whole != '.' && (*whole | ' ') != 'e';
    return is_int ? read_int(r) : read_float(r);
}

/* An int, also from 1.0 or 1e3. */
PyObject *read_whole_number(Reader *r) {
    PyObject *number = read_any_number(r);
    if (!number || !PyFloat_CheckExact(number))
        return number;
    double value = PyFloat_AS_DOUBLE(number);
    Py_DECREF(number);
    return isfinite(value) && value == floor(value) ? PyLong_FromDouble(value) : NULL;
}
