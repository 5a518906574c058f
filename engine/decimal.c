#include "decimal.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__SIZEOF_INT128__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ &&         \
    !defined(PT2GEN_PORTABLE)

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

/* The decimal with the fewest digits that reads back as `value`, and of those the
 * nearest, as digits * 10^power with zeros to fill 16 or 17 digits. `value` is from
 * 1e-9 to below 1e15. Gives 0 for a few powers of two, which need one digit more. */
static inline uint64_t shortest(double value, int *power) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t mantissa = (bits & (HIDDEN_BIT - 1)) | HIDDEN_BIT;
    int halvings = 1075 - (int)(bits >> 52);
    /* Times 10^scale, doubles lie 1 to 10 apart here. 1233 / 4096 is log10(2). */
    int scale = halvings * 1233 / 4096 + 1;
    int shift = 2 + halvings - scale;
    uint64_t quarter = FIVE_TO[scale]; /* of that distance, before the shift */
    Wide exact = (Wide)(mantissa * 4) * quarter;
    uint64_t whole = exact >> shift, half = UINT64_C(1) << (shift - 1);
    int64_t fraction = (uint64_t)exact & (2 * half - 1);
    /* Halfway to each neighbour. Neither is whole, as the shift is at least 2. */
    int64_t below = mantissa == HIDDEN_BIT ? quarter : 2 * quarter;
    uint64_t low = whole + ((fraction - below) >> shift);
    uint64_t high = whole + ((fraction + 2 * quarter) >> shift);
    /* At most one multiple of ten lies between them. A tie goes to the even digit. */
    uint64_t round = high / 10 * 10, nearest = whole + (fraction + whole % 2 > half);
    uint64_t digits = round > low ? round : nearest;
    *power = -scale;
    return digits > low ? digits : 0;
}

/* Eight digits, one in each byte, the first lowest: split in halves three times. */
static inline uint64_t spread(uint32_t digits) {
    uint64_t fours = digits / 10000 | (uint64_t)(digits % 10000) << 32;
    uint64_t high = fours * 10486 >> 20 & UINT64_C(0x7F0000007F);
    uint64_t twos = high | (fours - high * 100) << 16;
    high = twos * 103 >> 10 & UINT64_C(0x000F000F000F000F);
    return high | (twos - high * 10) << 8;
}

static inline void put_sixteen(char *out, Wide digits) {
    const uint64_t zeros = UINT64_C(0x3030303030303030);
    uint64_t first = (uint64_t)digits | zeros,
             second = (uint64_t)(digits >> 64) | zeros;
    memcpy(out, &first, 8);
    memcpy(out + 8, &second, 8);
}

char *format_decimal(char *out, double value) {
    const uint64_t ten_to_8 = FIVE_TO[8] << 8, ten_to_16 = FIVE_TO[16] << 16;
    *out = '-';
    out += signbit(value) != 0;
    value = fabs(value);
    if (value == 0)
        return (char *)memcpy(out, "0.0", 3) + 3;
    int power;
    uint64_t digits = value >= 1e-9 && value < 1e15 ? shortest(value, &power) : 0;
    if (!digits)
        return NULL;
    bool is_short = digits < ten_to_16;
    digits *= 1 + 9 * is_short;
    int exponent = power + 16 - is_short;
    /* One digit, and sixteen more of which `count` stand before the final zeros. */
    char first = '0' + digits / ten_to_16;
    uint64_t middle = spread((uint32_t)(digits / ten_to_8) % (uint32_t)ten_to_8);
    uint64_t last = spread(digits % ten_to_8);
    Wide rest = (Wide)last << 64 | middle;
    int count = last     ? 16 - __builtin_clzll(last) / 8
                : middle ? 8 - __builtin_clzll(middle) / 8
                         : 0;
    if (exponent >= 0) {
        *out = first;
        put_sixteen(out + 1, rest);
        out[exponent + 1] = '.';
        put_sixteen(out + exponent + 2, rest >> 8 * exponent);
        return out + 2 + (count > exponent ? count : exponent + 1);
    }
    if (exponent >= -4) {
        memcpy(out, "0.000", 5);
        out += 1 - exponent;
        *out = first;
        put_sixteen(out + 1, rest);
        return out + 1 + count;
    }
    out[0] = first;
    out[1] = '.';
    put_sixteen(out + 2, rest);
    out += count ? 2 + count : 1;
    memcpy(out, "e-0", 3);
    out[3] = '0' - exponent;
    return out + 4;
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
