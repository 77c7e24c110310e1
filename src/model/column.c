#include "model/column.h"

#include "model/run.h"

#include <string.h>
#include <sys/param.h>

#define RECORD(member, kind) COLUMN(struct run_record, member, #member, kind, 0)
#define RECORD_ENUM(member, name, most)                                                            \
    COLUMN(struct run_record, member, name, COLUMN_INTEGER, most)

const struct column record_columns[] = {
    RECORD(id, COLUMN_BYTES),
    RECORD(job, COLUMN_TEXT),
    RECORD(timezone, COLUMN_TEXT),
    RECORD_ENUM(trigger, "triggered_by", COUNT_OF(trigger_names) - 1),
    RECORD_ENUM(phase, "phase", PHASE_FINISHED),
    RECORD(scheduled, COLUMN_INTEGER),
    RECORD(due_us, COLUMN_INTEGER),
    RECORD(attempt, COLUMN_INTEGER),
    RECORD(resumes, COLUMN_INTEGER),
    RECORD(steps_done, COLUMN_INTEGER),
    RECORD(step_count, COLUMN_INTEGER),
    RECORD(started_us, COLUMN_INTEGER),
    RECORD(finished_us, COLUMN_INTEGER),
    RECORD(duration_us, COLUMN_INTEGER),
    RECORD(attempt_duration_us, COLUMN_INTEGER),
    RECORD(cpu_us, COLUMN_INTEGER),
    RECORD(max_rss_kb, COLUMN_INTEGER),
    RECORD_ENUM(result, "result", COUNT_OF(result_names) - 1),
    RECORD(exit_code, COLUMN_INTEGER),
    RECORD(signal, COLUMN_INTEGER),
    RECORD(detail, COLUMN_TEXT),
    RECORD_ENUM(reason, "reason", COUNT_OF(reason_names) - 1),
    RECORD(last_missed, COLUMN_INTEGER),
    RECORD(missed_count, COLUMN_INTEGER),
    RECORD(count_is_lower_bound, COLUMN_INTEGER),
    RECORD(node, COLUMN_TEXT),
    RECORD(fence, COLUMN_INTEGER),
    RECORD(steps_hash, COLUMN_INTEGER),
    { 0 },
};

int64_t column_get_integer(const struct column *column, const void *row) {
    const void *field = (const char *) row + column->offset;
    if (column->size == sizeof(bool))
        return *(const bool *) field;
    return column->size == sizeof(int32_t) ? *(const int32_t *) field : *(const int64_t *) field;
}

void column_set_integer(const struct column *column, void *row, int64_t value) {
    void *field = (char *) row + column->offset;
    if (column->most > 0 && (value < 0 || value > column->most))
        value = 0;
    if (column->size == sizeof(bool))
        *(bool *) field = value != 0;
    else if (column->size == sizeof(int32_t))
        *(int32_t *) field = (int32_t) value;
    else
        *(int64_t *) field = value;
}

void column_set_bytes(const struct column *column, void *row, const void *bytes, size_t size) {
    void *field = memset((char *) row + column->offset, 0, column->size);
    if (bytes)
        memcpy(field, bytes, MIN(size, column->size - (column->kind == COLUMN_TEXT)));
}
