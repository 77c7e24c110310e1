/* INI text to sections. */
#pragma once

#include "config/load.h"

/* The sections point into `text`, which is changed. One whose name is unusable is faulty. */
void ini_read(struct load *load, char *text, section_handler *handle);
