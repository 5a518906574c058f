/* Where a generated class keeps its values. The engine reads and writes slots directly,
 * so these raise TypeError for any class on which that would not be safe. */
#pragma once

#include "plan.h"

bool require_only_slots(PyTypeObject *cls);
bool find_slot(PyTypeObject *cls, const char *name, Py_ssize_t *offset);
