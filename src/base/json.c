#include "base/json.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

void json_setup(void) {
    json_set_alloc_funcs(xmalloc, free);
}

json_t *json_bytes(const char *bytes, size_t size) {
    CLEANUP(buffer_free) struct buffer clean = { 0 };
    text_add_clean(&clean, bytes, size);
    return json_stringn_nocheck(clean.data, clean.size);
}

json_t *json_text(const char *text) {
    return text ? json_bytes(text, strlen(text)) : json_null();
}

void json_put(json_t *object, const char *key, json_t *value) {
    (void) json_object_set_new_nocheck(object, key, value);
}

void json_put_text(json_t *object, const char *key, const char *text) {
    if (text && *text != '\0')
        json_put(object, key, json_text(text));
}

void json_put_integer(json_t *object, const char *key, int64_t number) {
    json_put(object, key, json_integer(number));
}

const char *json_get_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

int64_t json_get_integer(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

bool json_get_boolean(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static int add_piece(const char *piece, size_t size, void *out) {
    buffer_add(out, piece, size);
    return 0;
}

void json_add_line(struct buffer *out, const json_t *value) {
    (void) json_dump_callback(value, add_piece, out, JSON_COMPACT | JSON_ENCODE_ANY);
    buffer_add_text(out, "\n");
}
