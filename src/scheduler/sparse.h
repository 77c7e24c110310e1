/* A number for each name, which takes room only where it is not 0. */
#pragma once

#include "base/index.h"

#include <stdint.h>

/* `numbers` compares with compare_text, and is empty once all are 0 again. */
int64_t sparse_get(const struct index *numbers, const char *name);
void sparse_set(struct index *numbers, const char *name, int64_t number);
