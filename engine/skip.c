/* Passes over the members that stand before a tag. They are read in earnest later, so
 * only valid text has to come out right here. */
#include "reader.h"

/* Tagged unions inside a skipped value will skip their own members in turn. With the
 * ends of the long ones known, no byte is passed over more than a few times. */
#define SHORTEST_REMEMBERED 128
#define WHERE_IT_ENDS 0

/* Quotes, brackets, and the NUL at the end. */
static inline unsigned punctuation(Block block) {
    return block_equal(block, '"') | block_equal(block, '[') | block_equal(block, ']') |
           block_equal(block, '{') | block_equal(block, '}') | block_equal(block, 0);
}

static bool skip_nested(Reader *r, int depth) {
    const char *start = r->at++;
    if (r->depth + depth > r->plan->max_depth)
        return give_up() != NULL;
    for (;;) {
        unsigned marks;
        while (!(marks = punctuation(block_load_before(r->at, r->end))))
            r->at += BLOCK;
        r->at += first_bit(marks);
        switch (*r->at) {
        case '"':
            if (!skip_string(r))
                return false;
            break;
        case '[':
        case '{':
            if (!skip_nested(r, depth + 1))
                return false;
            break;
        case ']':
        case '}':
            return ++r->at - start < SHORTEST_REMEMBERED || depth == 1 ||
                   memo_add(&r->memo, (Answer){start, WHERE_IT_ENDS, r->at, NULL, 0});
        default:
            return false;
        }
    }
}

bool skip_value(Reader *r) {
    skip_space(r);
    if (*r->at == '"')
        return skip_string(r);
    if (*r->at != '[' && *r->at != '{') {
        while (*r->at && *r->at != ',' && *r->at != '}')
            r->at++;
        return true;
    }
    const Answer *known = memo_find(&r->memo, r->at, WHERE_IT_ENDS);
    if (known)
        r->at = known->end;
    return known || skip_nested(r, 1);
}
