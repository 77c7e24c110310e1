#include "bench/report.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    COLUMNS_MAX = CONTENDER_COUNT + 1,
};

enum verdict {
    MET,
    MISSED,
    NOT_JUDGED,
    VERDICT_COUNT,
};

/* The first row holds the headings. A column with nothing under its heading is not printed. */
struct grid {
    struct row {
        const char *cells[COLUMNS_MAX];
    } * rows;
    size_t count;
};

static struct grid figures, own_figures, targets;
static unsigned *verdicts; /* shared with the sections' processes */

static const char **add_row(struct grid *grid, const char *label) {
    struct row *row = APPEND(grid->rows, grid->count);
    row->cells[0] = xstrdup(label);
    return row->cells + 1;
}

static char *figure(double value, const char *unit) {
    if (isnan(value))
        return NULL;
    if (!unit)
        return xasprintf("%.0f", value);
    return xasprintf("%.*f %s", (value < 100) + (value < 10) + (value < 0.1), value, unit);
}

void report_measure(const char *label, const struct measure *measure, const char *unit) {
    const char **cells = add_row(&figures, label);
    double ours = samples_median(&measure->of[HBCRON]);
    for (enum contender who = 0; who < CONTENDER_COUNT; who++) {
        double value = (unit ? samples_median : samples_worst)(&measure->of[who]);
        cells[who] = figure(value, unit);
        if (who != HBCRON && unit && value > 0 && !isnan(ours))
            cells[who] = xasprintf("%s (%s)", cells[who], figure(ours / value, TIMES));
    }
}

void report_figure(const char *label, double value, const char *unit) {
    add_row(&figures, label)[HBCRON] = figure(value, unit);
}

void report_columns(const char *first, ...) {
    const char **cells = add_row(&own_figures, "Measure");
    va_list others;
    va_start(others, first);
    for (const char *heading = first; heading; heading = va_arg(others, const char *))
        *cells++ = heading;
    va_end(others);
}

void report_row(const char *label, const double *values, const char *unit) {
    const char **cells = add_row(&own_figures, label);
    for (size_t i = 0; i + 1 < COLUMNS_MAX && own_figures.rows[0].cells[i + 1]; i++)
        cells[i] = figure(values[i], unit);
}

static void add_target(const char *label, double value, const char *unit, const char *limit,
                       bool is_met) {
    static const char *const words[] = { "met", "MISSED", "not judged" };
    enum verdict verdict = isnan(value) ? NOT_JUDGED : is_met ? MET : MISSED;
    const char **cells = add_row(&targets, label);
    cells[0] = limit;
    cells[1] = figure(value, unit);
    cells[2] = words[verdict];
    verdicts[verdict]++;
}

void target_at_most(const char *label, double value, double limit, const char *unit) {
    add_target(label, value, unit, limit == 0 ? "none" : xasprintf("at most %g %s", limit, unit),
               value <= limit);
}

void target_under(const char *label, double value, double limit, const char *unit) {
    add_target(label, value, unit, xasprintf("under %g %s", limit, unit), value < limit);
}

void target_ratio(const char *label, const struct measure *measure, enum contender peer,
                  double limit) {
    target_at_most(xasprintf("%s, to %s", label, contender_names[peer]),
                   samples_median(&measure->of[HBCRON]) / samples_median(&measure->of[peer]), limit,
                   TIMES);
}

static int column_width(const struct grid *grid, size_t column) {
    size_t width = 0;
    for (size_t i = 1; i < grid->count; i++)
        if (grid->rows[i].cells[column])
            width = MAX(width, strlen(grid->rows[i].cells[column]));
    return width ? (int) MAX(width, strlen(grid->rows[0].cells[column])) : 0;
}

/* Without a row, prints the rule under the headings. */
static void print_row(const struct grid *grid, const struct row *row) {
    for (size_t column = 0; column < COLUMNS_MAX; column++) {
        int width = column_width(grid, column);
        if (width == 0)
            continue;
        putchar('|');
        if (row)
            printf(" %-*s ", width, row->cells[column] ? row->cells[column] : "");
        for (int i = 0; !row && i < width + 2; i++)
            putchar('-');
    }
    puts("|");
}

static void print_grid(const struct grid *grid) {
    if (grid->count < 2)
        return;
    putchar('\n');
    print_row(grid, &grid->rows[0]);
    print_row(grid, NULL);
    for (size_t i = 1; i < grid->count; i++)
        print_row(grid, &grid->rows[i]);
}

void report_begin(void) {
    verdicts = mmap(NULL, VERDICT_COUNT * sizeof *verdicts, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (verdicts == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    memcpy(add_row(&figures, "Measure"), contender_names, sizeof contender_names);
    *APPEND(targets.rows, targets.count) =
        (struct row){ { "Target", "Limit", "Found", "Verdict" } };
}

void report_print(void) {
    print_grid(&figures);
    print_grid(&own_figures);
    print_grid(&targets);
}

void report_end(void) {
    printf("\nTargets: %u met, %u missed, %u not judged.\n", verdicts[MET], verdicts[MISSED],
           verdicts[NOT_JUDGED]);
}
