#include "decimal.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__SIZEOF_INT128__) && !defined(PT2GEN_PORTABLE)

__extension__ typedef unsigned __int128 Wide;

#define MOST_DIGITS 19   /* that always fit in 64 bits */
#define HIGHEST_POWER 27 /* of five that fits in 63 bits */
#define HIDDEN_BIT (UINT64_C(1) << 52)

#define FOUR_FROM(x) (x), (x) * 5, (x) * 25, (x) * 125
#define EIGHT_FROM(x) FOUR_FROM(x), FOUR_FROM((x) * 625)
#define FIVE_TO_8 UINT64_C(390625)
static const uint64_t FIVE_TO[HIGHEST_POWER + 1] = {
    EIGHT_FROM(UINT64_C(1)),
    EIGHT_FROM(FIVE_TO_8),
    EIGHT_FROM(FIVE_TO_8 * FIVE_TO_8),
    FOUR_FROM(FIVE_TO_8 * FIVE_TO_8 * FIVE_TO_8),
};

static inline double two_to(int power) {
    uint64_t bits = (uint64_t)(1023 + power) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The double nearest to digits * 10^power. Each way rounds once, in the conversion. */
static inline double scaled(uint64_t digits, int power) {
    if (power >= 0)
        return (double)((Wide)digits * FIVE_TO[power]) * two_to(power);
    uint64_t divisor = FIVE_TO[-power];
    if (digits < 2 * HIDDEN_BIT && divisor < 2 * HIDDEN_BIT)
        return (double)(int64_t)digits / (double)(int64_t)divisor * two_to(power);
    /* The quotient gets 62 or 63 bits, and its lowest says whether anything remains. */
    int shift = 62 + __builtin_clzll(digits | 1) - __builtin_clzll(divisor);
    Wide dividend = (Wide)digits << shift;
    uint64_t quotient = dividend / divisor;
    quotient |= (uint64_t)dividend != quotient * divisor;
    return (double)(int64_t)quotient * two_to(power - shift);
}

static inline const char *add_digits(const char *at, uint64_t *digits) {
    for (; (unsigned char)(*at - '0') < 10; at++)
        *digits = *digits * 10 + (*at - '0');
    return at;
}

bool parse_decimal(const char *at, const char *end, double *value) {
    if (end - at > 2 * MOST_DIGITS)
        return false;
    bool is_negative = *at == '-';
    const char *first = at + is_negative;
    uint64_t digits = 0;
    int power = 0;
    at = *first == '0' ? first + 1 : add_digits(first, &digits);
    int count = at - first;
    if (at < end && *at == '.') {
        const char *fraction = at + 1;
        at = add_digits(fraction, &digits);
        power = fraction - at;
        count -= power;
    }
    for (; count > MOST_DIGITS && (*first == '0' || *first == '.'); first++)
        count -= *first == '0';
    if (count > MOST_DIGITS || end - at > 5)
        return false;
    if (at < end) {
        uint64_t exponent = 0;
        add_digits(at + 1 + (at[1] == '+' || at[1] == '-'), &exponent);
        power += at[1] == '-' ? -(int)exponent : (int)exponent;
    }
    if (power < -HIGHEST_POWER || power > HIGHEST_POWER)
        return false;
    *value = is_negative ? -scaled(digits, power) : scaled(digits, power);
    return true;
}

/* The fewest digits that read back as `value`, and of those the nearest to it, as
 * digits * 10^power. `value` is from 1e-9 to below 1e15. */
static inline uint64_t shortest(double value, int *power) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t mantissa = (bits & (HIDDEN_BIT - 1)) | HIDDEN_BIT;
    int exponent = (int)(bits >> 52) - 1023;
    /* Times 10^scale, it has 18 or 19 whole digits. 1233 / 4096 is log10(2). */
    int scale = 17 - ((exponent + 4096) * 1233 / 4096 - 1233);
    int shift = 54 - exponent - scale;
    uint64_t quarter = FIVE_TO[scale]; /* of the gap to the next double */
    Wide exact = (Wide)(mantissa * 4) * quarter;
    /* Halfway to each neighbour. Neither is whole, as the shift is at least 2. */
    uint64_t low = (exact - (mantissa == HIDDEN_BIT ? quarter : 2 * quarter)) >> shift;
    uint64_t high = (exact + 2 * quarter) >> shift;
    uint64_t unit = 1;
    *power = -scale;
    /* Drops digits while some number is left above `low` and up to `high`. */
    for (int i = 0; i < 2 && high / 100000000 > low / 100000000; i++)
        high /= 100000000, low /= 100000000, unit *= 100000000, *power += 8;
    if (high / 10000 > low / 10000)
        high /= 10000, low /= 10000, unit *= 10000, *power += 4;
    if (high / 100 > low / 100)
        high /= 100, low /= 100, unit *= 100, *power += 2;
    if (high / 10 > low / 10)
        high /= 10, low /= 10, unit *= 10, *power += 1;
    if (high == low + 1)
        return high;
    uint64_t whole = exact >> shift, digits = whole / unit, rest = whole % unit;
    bool has_fraction = (Wide)whole << shift != exact;
    digits += 2 * rest > unit || (2 * rest == unit && (has_fraction || digits % 2));
    return digits <= low ? low + 1 : digits > high ? high : digits;
}

/* Eight digits, split in halves three times over, side by side in one word. */
static inline void put_eight(char *out, uint32_t digits) {
    uint64_t fours = digits / 10000 | (uint64_t)(digits % 10000) << 32;
    uint64_t high = fours * 10486 >> 20 & UINT64_C(0x7F0000007F);
    uint64_t twos = high | (fours - high * 100) << 16;
    high = twos * 103 >> 10 & UINT64_C(0x000F000F000F000F);
    uint64_t text = high | (twos - high * 10) << 8 | UINT64_C(0x3030303030303030);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    text = __builtin_bswap64(text);
#endif
    memcpy(out, &text, 8);
}

/* Writes 17 digits before `end`, and returns the first that is no zero. */
static inline char *put_digits(char *end, uint64_t digits) {
    uint32_t upper = digits / 100000000;
    end[-17] = '0' + upper / 100000000;
    put_eight(end - 16, upper % 100000000);
    put_eight(end - 8, digits % 100000000);
    int count = (64 - __builtin_clzll(digits)) * 1233 / 4096;
    return end - count - (digits >= FIVE_TO[count] << count);
}

char *format_decimal(char *out, double value) {
    if (signbit(value))
        *out++ = '-';
    value = fabs(value);
    if (value == 0)
        return (char *)memcpy(out, "0.0", 3) + 3;
    if (!(value >= 1e-9 && value < 1e15))
        return NULL;
    /* Zeros on both sides of the digits, and copies of a fixed size, save branches. */
    char zeros[80], *end = (char *)memset(zeros, '0', sizeof zeros) + 32;
    int power;
    char *first = put_digits(end, shortest(value, &power));
    char *point = end + power;
    int exponent = point - first - 1;
    bool has_exponent = exponent < -4;
    if (has_exponent)
        point = first + 1;
    else if (exponent < 0)
        first = point - 1;
    memcpy(out, first, 16);
    out += point - first;
    if (point < end || !has_exponent) {
        *out++ = '.';
        memcpy(out, point, 24);
        out += point < end ? end - point : 1;
    }
    if (has_exponent) {
        memcpy(out, "e-0", 3);
        out[3] = '0' - exponent;
        out += 4;
    }
    return out;
}

#else

bool parse_decimal(const char *at, const char *end, double *value) {
    (void)at, (void)end, (void)value;
    return false;
}

char *format_decimal(char *out, double value) {
    (void)out, (void)value;
    return NULL;
}

#endif
