#include "memo.h"

#define FIRST_ROOM 64

/* The entry that holds the answer, or else the free one where it belongs. */
static Answer *place(const Memo *memo, const char *start, uintptr_t question) {
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = ((uintptr_t)start + question * odd) * odd;
    for (size_t i = (hash ^ hash >> 29) * odd >> 32;; i++) {
        Answer *answer = &memo->answers[i & (memo->room - 1)];
        if (!answer->start || (answer->start == start && answer->question == question))
            return answer;
    }
}

const Answer *memo_find(const Memo *memo, const char *start, uintptr_t question) {
    const Answer *answer = memo->count ? place(memo, start, question) : NULL;
    return answer && answer->start ? answer : NULL;
}

static bool grow(Memo *memo) {
    Memo larger = {.count = memo->count, .room = Py_MAX(memo->room * 2, FIRST_ROOM)};
    if (!(larger.answers = PyMem_Calloc(larger.room, sizeof(Answer)))) {
        PyErr_NoMemory();
        return false;
    }
    for (size_t i = 0; i < memo->room; i++)
        if (memo->answers[i].start)
            *place(&larger, memo->answers[i].start, memo->answers[i].question) =
                memo->answers[i];
    PyMem_Free(memo->answers);
    *memo = larger;
    return true;
}

bool memo_add(Memo *memo, Answer answer) {
    if (memo->count >= memo->room / 4 * 3 && !grow(memo))
        return false;
    Answer *entry = place(memo, answer.start, answer.question);
    if (!entry->start) {
        Py_XINCREF(answer.value);
        *entry = answer;
        memo->count++;
    }
    return true;
}

void memo_free(Memo *memo) {
    for (size_t i = 0; i < memo->room; i++)
        Py_XDECREF(memo->answers[i].value);
    PyMem_Free(memo->answers);
}
