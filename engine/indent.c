/* The encoder's text, laid out as `json.dumps` does with `indent`. As a second pass, it
 * costs the other calls nothing. */
#include "writer.h"

#include "quotes.h"

#define WIDEST_INDENT 1024

static inline bool start_line(Writer *w, Py_ssize_t spaces) {
    if (!reserve(w, 1 + spaces))
        return false;
    *w->at++ = '\n';
    w->at = (char *)memset(w->at, ' ', spaces) + spaces;
    return true;
}

static bool lay_out(Writer *w, const char *at, const char *end, Py_ssize_t width) {
    bool done = true;
    for (Py_ssize_t spaces = 0; done && at < end;) {
        const char *start = at;
        char c = *at++;
        if (c == '"') {
            at = closing_quote(at, end) + 1;
            done = write_text(w, start, at - start);
        } else if (c == ',') {
            at++; /* its space */
            done = write_word(w, ",") && start_line(w, spaces);
        } else if ((c == '[' || c == '{') && (*at == ']' || *at == '}')) {
            at++;
            done = write_text(w, start, 2);
        } else if (c == '[' || c == '{') {
            done = write_text(w, start, 1) && start_line(w, spaces += width);
        } else if (c == ']' || c == '}') {
            done = start_line(w, spaces -= width) && write_text(w, start, 1);
        } else {
            done = write_text(w, start, 1);
        }
    }
    return done;
}

PyObject *indented(PyObject *text, PyObject *indent) {
    Py_ssize_t width = PyLong_CheckExact(indent) ? PyLong_AsSsize_t(indent) : -1;
    if (width < 0 || width > WIDEST_INDENT)
        return NULL;
    const char *start = PyBytes_AS_STRING(text);
    Py_ssize_t size = PyBytes_GET_SIZE(text);
    Writer w = {0};
    return writer_finish(&w, writer_open(&w, size + size / 4) &&
                                 lay_out(&w, start, start + size, width));
}
