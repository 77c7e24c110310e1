#include "cluster/packing.h"

#include "model/column.h"

#include <string.h>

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
    const char *id = json_get_text(packed, "id");
    return id && sd_id128_from_string(id, &ret->id) >= 0 &&
           (ret->phase == PHASE_FINISHED || ret->steps_done < ret->step_count);
}
