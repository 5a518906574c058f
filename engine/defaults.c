/* A field is at its default when both are written alike. So the first call that omits
 * defaults reads each one, and keeps what the encoder makes of it. */
#include "reader.h"
#include "writer.h"

/* Whether it has been written now. */
static bool write_default(Plan *plan, Field *field, bool is_ascii) {
    PyObject *value = read_document(plan, field->default_text, field->default_size,
                                    field->shape, false);
    Style style = {.omits_defaults = true, .is_ascii = is_ascii};
    PyObject *text = value ? write_document(plan, value, field->shape, style) : NULL;
    Py_XDECREF(value);
    return (field->written_default[is_ascii] = plan_keep(plan, text)) != NULL;
}

/* A default that holds a struct needs that struct's defaults first, so this goes round
 * until no more can be written. The encoder declines a field whose default never is. */
bool write_defaults(Plan *plan) {
    while (!plan->has_written_defaults) {
        bool has_changed = false;
        for (Shape *x = plan->classes; x < plan->classes + plan->class_count; x++)
            for (Py_ssize_t i = 0; i < 2 * x->field_count; i++) {
                Field *field = &x->fields[i / 2];
                if (!field->default_text || field->written_default[i % 2])
                    continue;
                has_changed |= write_default(plan, field, i % 2);
                if (!has_only_declined())
                    return false;
            }
        plan->has_written_defaults = !has_changed;
    }
    return true;
}
