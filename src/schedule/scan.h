/* Reading text from left to right. Each function moves `*at` only past what it accepts. */
#pragma once

#include <stdbool.h>

enum {
    SCAN_NUMBER_MAX = 99999, /* stands for every larger number too */
};

static inline bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

/* Ignores the case of a letter; `wanted` is in upper case. */
static inline bool scan_character(const char **at, char wanted) {
    bool is_letter = wanted >= 'A' && wanted <= 'Z';
    if (**at != wanted && !(is_letter && **at == wanted - 'A' + 'a'))
        return false;
    ++*at;
    return true;
}

static inline bool scan_number(const char **at, int *ret) {
    if (!is_digit(**at))
        return false;
    int number = 0;
    for (; is_digit(**at); ++*at)
        number = number > SCAN_NUMBER_MAX / 10 ? SCAN_NUMBER_MAX : number * 10 + (**at - '0');
    *ret = number;
    return true;
}

static inline bool scan_between(const char **at, int least, int most, int *ret) {
    const char *end = *at;
    if (!scan_number(&end, ret) || *ret < least || *ret > most)
        return false;
    *at = end;
    return true;
}
