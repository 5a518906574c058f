/* What a call has found out about places in its text, so that it works nothing out
 * twice: where an array or object ends, and what an untagged union made of a value. */
#pragma once

#include "plan.h"

typedef struct {
    const char *start; /* NULL if the entry is free */
    uintptr_t question;
    const char *end;
    PyObject *value; /* owned; may be NULL */
    Py_ssize_t dropped;
} Answer;

/* Starts as zeros. */
typedef struct {
    Answer *answers;
    size_t count, room;
} Memo;

const Answer *memo_find(const Memo *memo, const char *start, uintptr_t question);

/* Adds a reference to the answer's value. */
bool memo_add(Memo *memo, Answer answer);
void memo_free(Memo *memo);
