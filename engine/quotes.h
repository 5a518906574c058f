/* Where a JSON string ends. */
#pragma once

#include "block.h"

/* The bytes that follow an escaping backslash. `carry` says so of the first byte. */
static inline unsigned escaped_bytes(unsigned backslashes, unsigned carry) {
    unsigned escaped = backslashes << 1 | carry;
    if (!(backslashes & escaped))
        return escaped;
    for (escaped = carry; backslashes; backslashes &= backslashes - 1)
        escaped |= (backslashes & -backslashes & ~escaped) << 1;
    return escaped;
}

/* Past this many bytes, the C library's wider search is worth its call. */
#define LONG_STRING 2048

static inline bool is_escaped(const char *start, const char *at) {
    const char *first = at;
    while (first > start && first[-1] == '\\')
        first--;
    return (at - first) % 2;
}

static inline const char *distant_quote(const char *start, const char *at,
                                        const char *end) {
    while ((at = memchr(at, '"', end - at)) && is_escaped(start, at))
        at++;
    return at;
}

/* `start` is just after the opening quote. NULL if the text ends first. */
INLINED const char *closing_quote(const char *start, const char *end) {
    const char *at = start,
               *stop = end - start > LONG_STRING ? start + LONG_STRING : end;
    for (unsigned carry = 0;; at += BLOCK) {
        Block block = block_load_before(at, end);
        unsigned escaped = escaped_bytes(block_equal(block, '\\'), carry);
        unsigned quotes = block_equal(block, '"') & ~escaped;
        if (quotes)
            return at + first_bit(quotes);
        if (stop - at <= BLOCK)
            return distant_quote(start, stop, end);
        carry = escaped >> BLOCK;
    }
}
