#include "cluster/packing.h"

/* These names are a stored format. A field that is missing reads as 0. */
#define NUMBERS(X)                                                                                 \
    X(trigger)                                                                                     \
    X(phase)                                                                                       \
    X(scheduled) X(due_us) X(attempt) X(resumes) X(steps_done) X(step_count) X(started_us)         \
        X(finished_us) X(duration_us) X(attempt_duration_us) X(cpu_us) X(max_rss_kb) X(result)     \
            X(exit_code) X(signal) X(fence) X(reason) X(last_missed) X(missed_count)               \
                X(count_is_lower_bound)
#define TEXTS(X) X(job) X(timezone) X(detail) X(node)

#define PACK_NUMBER(field) json_put_integer(packed, #field, record->field);
#define PACK_TEXT(field) json_put(packed, #field, json_text(record->field));
#define UNPACK_NUMBER(field) ret->field = (__typeof__(ret->field)) json_get_integer(packed, #field);
#define UNPACK_TEXT(field) COPY_TEXT(ret->field, text_at(packed, #field));

json_t *record_pack(const struct run_record *record) {
    json_t *packed = json_object();
    json_put_text(packed, "id", SD_ID128_TO_UUID_STRING(record->id));
    NUMBERS(PACK_NUMBER)
    TEXTS(PACK_TEXT)
    return packed;
}

static const char *text_at(const json_t *packed, const char *key) {
    const char *text = json_get_text(packed, key);
    return text ? text : "";
}

bool record_unpack(const json_t *packed, struct run_record *ret) {
    *ret = (struct run_record){ 0 };
    NUMBERS(UNPACK_NUMBER)
    TEXTS(UNPACK_TEXT)
    return sd_id128_from_string(text_at(packed, "id"), &ret->id) >= 0 &&
           ret->trigger < COUNT_OF(trigger_names) && ret->phase <= PHASE_FINISHED &&
           ret->result < COUNT_OF(result_names) && ret->reason < COUNT_OF(reason_names) &&
           ret->steps_done <= ret->step_count &&
           (ret->phase == PHASE_FINISHED ? ret->result != RESULT_NONE
                                         : ret->steps_done < ret->step_count) &&
           (ret->result != RESULT_MISSED || ret->reason != REASON_NONE);
}
