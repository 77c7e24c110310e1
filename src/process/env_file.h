/* A file of NAME=value lines, as written for a shell, systemd or Docker. Nothing is expanded. */
#pragma once

#include "base/cause.h"
#include "base/text.h"

enum {
    ENV_FILE_MAX_BYTES = 1024 * 1024, /* half of what exec usually takes */
};

/* A cause never quotes the text, which holds secrets. */
int env_file_parse(const char *bytes, size_t size, struct strings *ret, struct cause *cause);
int env_file_read(const char *path, struct strings *ret, struct cause *cause);
