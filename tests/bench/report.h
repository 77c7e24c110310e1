/* A section's figures and targets, as Markdown tables. */
#pragma once

#include "bench/bench.h"
#include "bench/samples.h"

/* One measure, for each contender that it was taken of. */
struct measure {
    struct samples of[CONTENDER_COUNT];
};

/* Figures are in `unit`, or are counts if that is NULL; NAN leaves a cell empty. */

/* A row of medians, with hbcron's ratio to each. Counts show their worst round instead. */
void report_measure(const char *label, const struct measure *measure, const char *unit);
/* A row for hbcron alone. */
void report_figure(const char *label, double value, const char *unit);
/* A row of the section's own columns, which report_columns names up to NULL. */
void report_columns(const char *first, ...) __attribute__((sentinel));
void report_row(const char *label, const double *values, const char *unit);

/* A target is not judged if its value is NAN, as it is when a peer was left out. */
void target_at_most(const char *label, double value, double limit, const char *unit);
void target_under(const char *label, double value, double limit, const char *unit);
void target_ratio(const char *label, const struct measure *measure, enum contender peer,
                  double limit);
/* The unit of ratios. */
#define TIMES "x"

/* For main: before all sections, in each at its end, and after all. */
void report_begin(void);
void report_print(void);
void report_end(void);
