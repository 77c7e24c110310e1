#include "cluster/packing.h"

#include "base/text.h"
#include "model/column.h"

#include <string.h>
#include <sys/param.h>

bool id_unpack(const json_t *object, sd_id128_t *ret) {
    const char *text = json_get_text(object, "id");
    return text && sd_id128_from_string(text, ret) >= 0;
}

json_t *record_pack(const struct run_record *record) {
    json_t *packed = json_object();
    json_put_text(packed, "id", SD_ID128_TO_UUID_STRING(record->id));
    for (const struct column *column = record_columns + 1; column->name; column++)
        json_put(packed, column->name,
                 column->kind == COLUMN_INTEGER
                     ? json_integer(column_get_integer(column, record))
                     : json_text((const char *) record + column->offset));
    return packed;
}

bool record_unpack(const json_t *packed, struct run_record *ret) {
    *ret = (struct run_record){ 0 };
    for (const struct column *column = record_columns + 1; column->name; column++) {
        const char *text = json_get_text(packed, column->name);
        if (column->kind == COLUMN_INTEGER)
            column_set_integer(column, ret, json_get_integer(packed, column->name));
        else if (text)
            column_set_bytes(column, ret, text, strlen(text));
    }
    return id_unpack(packed, &ret->id) &&
           (ret->phase == PHASE_FINISHED || ret->steps_done < ret->step_count);
}

static json_t *occurrence_triggers(void) {
    json_t *triggers = json_array();
    for (enum trigger trigger = 0; trigger < COUNT_OF(trigger_names); trigger++)
        if (trigger_serves_occurrence(trigger))
            (void) json_array_append_new(triggers, json_integer(trigger));
    return triggers;
}

json_t *claim_pack(const struct run_record *run, const struct claim_terms *terms,
                   uint64_t fingerprint, uint32_t keep_runs) {
    json_t *fields = json_pack("{so sI sI sI sI sb sb sb sb}", "record", record_pack(run), "latest",
                               (json_int_t) MAX(run->scheduled, run->last_missed), "fingerprint",
                               (json_int_t) fingerprint, "keep", (json_int_t) keep_runs,
                               "most_runs", (json_int_t) terms->most_runs, "is_active",
                               run->phase == PHASE_ACTIVE, "moves_cursor", terms->moves_cursor,
                               "replaces", terms->replaces, "needs_turn", terms->needs_turn);
    json_put_integer(fields, "jitter_us", terms->jitter_us);
    json_put_text(fields, "lock", terms->lock);
    json_put_text(fields, "result",
                  run->phase == PHASE_FINISHED ? result_names[run->result] : NULL);
    json_put_text(fields, "reason", reason_names[run->reason]);
    if (run->trigger == TRIGGER_BACKFILL)
        json_put(fields, "yields_to", occurrence_triggers());
    return fields;
}

struct claim_answer answer_unpack(const json_t *said, sd_id128_t run_id) {
    static const char *const verdicts[] = {
        [VERDICT_WON] = "won", [VERDICT_LOST] = "lost", [VERDICT_BUSY] = "busy"
    };
    const char *word = json_get_text(said, "verdict");
    int verdict = word ? text_lookup(word, verdicts, COUNT_OF(verdicts)) : -1;
    return (struct claim_answer){
        .run_id = run_id,
        .verdict = verdict < 0 ? VERDICT_UNAVAILABLE : (enum verdict) verdict,
        .fence = json_get_integer(said, "fence"),
        .cursor = json_get_integer(said, "cursor"),
    };
}
