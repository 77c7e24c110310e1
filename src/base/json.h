/* jansson, made safe for other people's bytes: left alone, it drops a field that is not UTF-8. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Makes jansson abort, as we do, when memory runs out. */
void json_setup(void);

json_t *json_bytes(const char *bytes, size_t size);
/* null for NULL. */
json_t *json_text(const char *text);

/* Takes `value` over. */
void json_put(json_t *object, const char *key, json_t *value);
/* Leaves the key out if `text` is NULL or empty. */
void json_put_text(json_t *object, const char *key, const char *text);
void json_put_integer(json_t *object, const char *key, int64_t number);

/* NULL, 0 or false for a key that is missing or of another type. */
const char *json_get_text(const json_t *object, const char *key);
int64_t json_get_integer(const json_t *object, const char *key);
bool json_get_boolean(const json_t *object, const char *key);

/* Adds `value` as one line, newline included. */
void json_add_line(struct buffer *out, const json_t *value);
