/* Floats of everyday size to decimal text and back, exactly, in 128-bit integers. Both
 * functions leave the rest to Python's own, which take ten times as long. */
#pragma once

#include <stdbool.h>

#define DECIMAL_ROOM 48 /* the bytes that `format_decimal` may write */

/* The text must be a valid JSON number. False if it is left to Python. */
bool parse_decimal(const char *at, const char *end, double *value);

/* As `repr` spells it. Returns the end of the text, or NULL if it is left to Python. */
char *format_decimal(char *out, double value);
