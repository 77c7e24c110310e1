/* Records, claims and answers as the cluster has them: JSON, by the names of their fields. */
#pragma once

#include "model/claim.h"

json_t *record_pack(const struct run_record *record);
/* A field that is missing reads as 0. Yields false for what cannot be a record. */
bool record_unpack(const json_t *packed, struct run_record *ret);

json_t *claim_pack(const struct run_record *run, const struct claim_terms *terms,
                   uint64_t fingerprint, uint32_t keep_runs);
/* `said` is NULL for a write that the database never applied. */
struct claim_answer answer_unpack(const json_t *said, sd_id128_t run_id);

/* Reads the field "id". */
bool id_unpack(const json_t *object, sd_id128_t *ret);
