/* A run's record as the cluster stores it: JSON, by the names of its fields. */
#pragma once

#include "model/run.h"

json_t *record_pack(const struct run_record *record);
/* Yields false for what no release of ours wrote, or only a newer one. */
bool record_unpack(const json_t *packed, struct run_record *ret);
