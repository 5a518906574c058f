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

/* `at` is just after the opening quote. NULL if the text ends first. */
static inline const char *closing_quote(const char *at, const char *end) {
    for (unsigned carry = 0;; at += BLOCK) {
        Block block = block_load_before(at, end);
        unsigned escaped = escaped_bytes(block_equal(block, '\\'), carry);
        unsigned quotes = block_equal(block, '"') & ~escaped;
        if (quotes)
            return at + first_bit(quotes);
        if (end - at <= BLOCK)
            return NULL;
        carry = escaped >> BLOCK;
    }
}
