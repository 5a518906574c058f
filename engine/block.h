/* Sixteen bytes of text at a time. A mask has one bit for each, the first one lowest.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define BLOCK 16

/* Inlining decides how many registers the commonest calls must save. */
#define INLINED static inline __attribute__((always_inline))
#define NOT_INLINED static __attribute__((noinline))

#if defined(__SSE2__) && !defined(PT2GEN_PORTABLE)
#include <emmintrin.h>

typedef __m128i Block;

static inline unsigned block_equal(Block block, char c) {
    return _mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_set1_epi8(c)));
}

/* Control characters, and bytes beyond ASCII. */
static inline unsigned block_unusual(Block block) {
    return _mm_movemask_epi8(_mm_cmplt_epi8(block, _mm_set1_epi8(' ')));
}

static inline unsigned block_control(Block block) {
    return block_unusual(block) & ~_mm_movemask_epi8(block);
}

/* Quotes, backslashes, DEL and unusual bytes. Adding one makes DEL negative. */
static inline unsigned block_needing_escape(Block block) {
    Block next = _mm_add_epi8(block, _mm_set1_epi8(1));
    Block marks = _mm_or_si128(_mm_cmpeq_epi8(block, _mm_set1_epi8('"')),
                               _mm_cmpeq_epi8(block, _mm_set1_epi8('\\')));
    return _mm_movemask_epi8(
        _mm_or_si128(marks, _mm_cmplt_epi8(next, _mm_set1_epi8(' ' + 1))));
}

#else

typedef struct {
    uint64_t half[2];
} Block;

#define EACH_BYTE(c) (UINT64_C(0x0101010101010101) * (unsigned char)(c))

/* Gathers the highest bit of each byte. */
static inline unsigned half_mask(uint64_t half) {
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    half = __builtin_bswap64(half);
#endif
    return (half & EACH_BYTE(0x80)) * UINT64_C(0x0002040810204081) >> 56;
}

static inline unsigned half_outside(uint64_t half, char least_ascii) {
    return half_mask(half |
                     ~((half & EACH_BYTE(0x7F)) + EACH_BYTE(0x80 - least_ascii)));
}

static inline unsigned half_equal(uint64_t half, char c) {
    half ^= EACH_BYTE(c);
    return half_mask(~(half | ((half & EACH_BYTE(0x7F)) + EACH_BYTE(0x7F))));
}

static inline unsigned block_equal(Block block, char c) {
    return half_equal(block.half[0], c) | half_equal(block.half[1], c) << 8;
}

static inline unsigned block_unusual(Block block) {
    return half_outside(block.half[0], ' ') | half_outside(block.half[1], ' ') << 8;
}

static inline unsigned block_control(Block block) {
    return block_unusual(block) &
           ~(half_mask(block.half[0]) | half_mask(block.half[1]) << 8);
}

static inline unsigned block_needing_escape(Block block) {
    return block_equal(block, '"') | block_equal(block, '\\') |
           block_equal(block, 0x7F) | block_unusual(block);
}

#endif

static inline Block block_load(const char *at) {
    Block block;
    memcpy(&block, at, BLOCK);
    return block;
}

/* Reads nothing from `end` on, and gives zeros for it. */
static inline Block block_load_before(const char *at, const char *end) {
    if (__builtin_expect(end - at >= BLOCK, 1))
        return block_load(at);
    char padded[BLOCK] = {0};
    memcpy(padded, at, end - at);
    return block_load(padded);
}

static inline void block_store(char *at, Block block) {
    memcpy(at, &block, BLOCK);
}

static inline int first_bit(unsigned mask) {
    return __builtin_ctz(mask);
}

/* A code point in UTF-8, even a surrogate. Returns the end. */
static inline char *put_utf8(char *out, uint32_t c) {
    if (c < 0x80) {
        *out++ = c;
        return out;
    }
    int following = 1 + (c >= 0x800) + (c >= 0x10000);
    *out++ = (0xFF80 >> following & 0xFF) | c >> 6 * following;
    while (following--)
        *out++ = 0x80 | (c >> 6 * following & 0x3F);
    return out;
}

static inline uint64_t word_load(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}
