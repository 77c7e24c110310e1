/* A run's record as the cluster stores it: JSON, by the names of its fields. */
#pragma once

#include "model/run.h"

json_t *record_pack(const struct run_record *record);
/* A field that is missing reads as 0. Yields false for what cannot be a record. */
bool record_unpack(const json_t *packed, struct run_record *ret);
