#include "base/duration.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define LONGEST_US (36525 * DAY_US) /* keeps every sum of times far from overflow */

static const struct unit {
    int64_t us;
    const char *names[5];
} units[] = {
    { 7 * DAY_US, { "w", "week", "weeks" } },
    { DAY_US, { "d", "day", "days" } },
    { HOUR_US, { "h", "hr", "hrs", "hour", "hours" } },
    { MINUTE_US, { "m", "min", "mins", "minute", "minutes" } },
    { SECOND_US, { "s", "sec", "secs", "second", "seconds" } },
    { MILLISECOND_US, { "ms", "msec", "millisecond", "milliseconds" } },
};

/* By hand, because strtod also takes signs, exponents, hexadecimal and "nan". */
static const char *read_number(const char *text, double *ret) {
    if (!isdigit((unsigned char) text[*text == '.']))
        return NULL;
    double number = 0, scale = 1;
    for (; isdigit((unsigned char) *text); text++)
        number = number * 10 + (*text - '0');
    if (*text == '.')
        for (text++; isdigit((unsigned char) *text); text++) {
            scale /= 10;
            number += (*text - '0') * scale;
        }
    *ret = number;
    return text;
}

static const char *read_unit(const char *text, int64_t *ret_us) {
    size_t size = 0;
    while (isalpha((unsigned char) text[size]))
        size++;
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++)
        for (size_t i = 0; i < COUNT_OF(unit->names) && unit->names[i]; i++)
            if (strlen(unit->names[i]) == size && strncasecmp(text, unit->names[i], size) == 0) {
                *ret_us = unit->us;
                return text + size;
            }
    return NULL;
}

int duration_parse(const char *text, int64_t *ret_us) {
    if (strcasecmp(text, "none") == 0) {
        *ret_us = NEVER;
        return 0;
    }
    double total_us = 0;
    int64_t unit_us = 0;
    do {
        double number;
        text = read_number(text_skip_blanks(text), &number);
        if (!text)
            return -EINVAL;
        text = text_skip_blanks(text);
        /* Only a number that stands alone is seconds: "1h30" probably means minutes. */
        if (*text == '\0' && unit_us == 0)
            unit_us = SECOND_US;
        else if (!(text = read_unit(text, &unit_us)))
            return -EINVAL;
        total_us += number * (double) unit_us;
    } while (*text_skip_blanks(text) != '\0');
    if (total_us > (double) LONGEST_US)
        return -ERANGE;
    *ret_us = ((int64_t) (total_us + 0.5) + MILLISECOND_US - 1) / MILLISECOND_US * MILLISECOND_US;
    return 0;
}

/* Looks at `most` units, from the largest that fits. */
static struct short_text format_units(int64_t span_us, size_t most) {
    if (span_us == NEVER)
        return (struct short_text){ "none" };
    struct short_text out = { "0s" };
    size_t size = 0;
    for (const struct unit *unit = units + 1; unit < units + COUNT_OF(units) && most > 0; unit++) {
        if (span_us >= unit->us)
            size += (size_t) snprintf(out.text + size, sizeof out.text - size, "%" PRId64 "%s",
                                      span_us / unit->us, unit->names[0]);
        span_us %= unit->us;
        if (size > 0)
            most--;
    }
    return out;
}

struct short_text duration_format(int64_t span_us) {
    return format_units(span_us, COUNT_OF(units));
}

struct short_text duration_format_roughly(int64_t span_us) {
    if (span_us < MILLISECOND_US)
        return (struct short_text){ "0ms" };
    if (span_us >= MINUTE_US)
        return format_units(span_us, 2);
    int tenths = (int) (span_us * 10 / SECOND_US);
    if (tenths < 10 || tenths >= 100 || tenths % 10 == 0)
        return format_units(span_us, 1);
    struct short_text out;
    (void) snprintf(out.text, sizeof out.text, "%d.%ds", tenths / 10, tenths % 10);
    return out;
}
