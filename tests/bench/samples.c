#include "bench/samples.h"

#include "base/memory.h"

#include <math.h>

void samples_add(struct samples *samples, double value) {
    double *place = APPEND(samples->values, samples->count);
    for (; place > samples->values && place[-1] > value; place--)
        *place = place[-1];
    *place = value;
}

double samples_median(const struct samples *samples) {
    size_t count = samples->count;
    return count ? (samples->values[(count - 1) / 2] + samples->values[count / 2]) / 2 : NAN;
}

double samples_worst(const struct samples *samples) {
    return samples->count ? samples->values[samples->count - 1] : NAN;
}
