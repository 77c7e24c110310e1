/* Repeated readings of one thing. With none, each summary is NAN. */
#pragma once

#include <stddef.h>

struct samples {
    double *values; /* ascending */
    size_t count;
};

void samples_add(struct samples *samples, double value);
double samples_median(const struct samples *samples);
double samples_worst(const struct samples *samples);
