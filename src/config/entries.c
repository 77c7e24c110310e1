#include "config/entries.h"

#include "config/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const char *likely_key(const struct key_table *table, const char *typed) {
    struct suggestion by_name = { .typed = typed }, by_other_name = { .typed = typed };
    const char *meant = NULL;
    for (const struct key *key = table->keys; key < table->keys + table->count; key++) {
        suggestion_offer(&by_name, key->name);
        if (key->known_as)
            suggestion_offer(&by_other_name, key->known_as);
        if (key->known_as && by_other_name.best == key->known_as)
            meant = key->name;
    }
    return by_name.best && (!meant || by_name.distance <= by_other_name.distance) ? by_name.best
                                                                                  : meant;
}

static void refuse_key(struct load *load, const struct key_table *table,
                       const struct entry *entry) {
    const char *name = entry->key;
    bool is_for_job = table == &job_keys;
    const char *likely = load_lists_problems(load) ? likely_key(table, name) : NULL;
    if (key_find(is_for_job ? &daemon_keys : &job_keys, name))
        load_error(load, entry->line, "'%s' belongs %s", name,
                   is_for_job ? "under [daemon] in hbcron.conf" : "in a job or under [defaults]");
    else if (likely)
        load_error(load, entry->line, "unknown key '%s'; did you mean '%s'?", name, likely);
    else if (strlen(name) > REPEATED_MAX_BYTES || !consists_of(name, NAME_CHARACTERS " ") ||
             text_starts_with(entry->value, "//"))
        load_error(load, entry->line, "unknown key; to continue a line, end it in \\");
    else if (is_for_job && consists_of(name, CAPITALS DIGITS "_"))
        load_error(load, entry->line, "unknown key '%s'; for a variable, write 'env = %s=...'",
                   name, name);
    else
        load_error(load, entry->line, "unknown key '%s'", name);
}

void note_secret_variable(struct load *load, const char *name) {
    struct memo_slot *slot = memo_at(&load->secret_variables, name);
    if (!slot->value)
        strings_add(&load->config->secret_variables, xstrdup(name));
    slot->value = load;
}

const struct key *entry_key(struct load *load, const struct key_table *table,
                            const struct entry *entry, uint64_t *seen) {
    const struct key *key = key_find(table, entry->key);
    if (!key) {
        refuse_key(load, table, entry);
        return NULL;
    }
    if ((*seen & key_bit(table, key)) && !(key->flags & KEY_REPEATS)) {
        load_error(load, entry->line, "'%s' is repeated%s", key->name,
                   key == &job_keys.keys[KEY_COMMAND] ? "; use 'step' for several commands" : "");
        return NULL;
    }
    *seen |= key_bit(table, key);
    return key;
}

static char *strip_quotes_and_comment(char *text) {
    char *quote = find_closing_quote(text), *end = quote ? quote : find_comment(text, "#;");
    if (end)
        *end = '\0';
    return trim(quote ? text + 1 : text);
}

const char *entry_text(struct load *load, const struct key *key, const struct entry *entry) {
    const char *text = entry->value;
    if (!(key->flags & KEY_LITERAL)) {
        load->value.size = 0;
        buffer_add_text(&load->value, text);
        text = strip_quotes_and_comment(load->value.data);
    }
    bool is_prose = key->type == &type_text && !(key->flags & KEY_LITERAL);
    const char *lookalike = find_lookalike(text, key->flags & KEY_ANY_TEXT ? 1 : SIZE_MAX);
    if (is_prose)
        return *text != '\0' ? text : NULL;
    if (*text == '\0')
        load_error(load, entry->line, "%s: the value is missing", key->name);
    else if (lookalike)
        load_error(load, entry->line, "%s: the value holds %s; retype it in plain ASCII", key->name,
                   lookalike);
    else
        return text;
    return NULL;
}

/* -ENOENT if a variable is unset or empty. */
static int expand(struct load *load, const char *text, struct buffer *out, struct cause *cause) {
    if (*text == '$' && consists_of(text + 1, CAPITALS DIGITS "_"))
        return cause_set(cause, -EINVAL, "a variable needs braces: ${NAME}");
    int r = 0;
    for (const char *start; (start = strstr(text, "${"));) {
        size_t size = strspn(start + 2, LETTERS DIGITS "_");
        if (size == 0 || start[2 + size] != '}')
            return cause_set(cause, -EINVAL, "expected a variable's name and } after ${");
        CLEANUP(freep) char *name = xstrndup(start + 2, size);
        note_secret_variable(load, name);
        const char *content = getenv(name);
        buffer_add(out, text, (size_t) (start - text));
        text = start + size + 3;
        /* A secret that was read from a file tends to end in a newline. */
        CLEANUP(freep) char *copy = xstrdup(content ? content : "");
        content = trim(copy);
        if (*content != '\0')
            buffer_add_text(out, content);
        else
            r = cause_set(cause, -ENOENT, "the variable %s is not set, or is empty", name);
    }
    buffer_add_text(out, text);
    return r;
}

void key_apply(struct load *load, const struct key *key, const char *text, uint32_t line,
               void *target) {
    struct cause cause;
    CLEANUP(buffer_free) struct buffer expanded = { 0 };
    struct value value = { key, text, load, &cause };
    int r = *text == '\0' ? cause_set(&cause, -EINVAL, "the value is missing") : 0;
    if (r == 0 && (key->flags & KEY_EXPANDS)) {
        r = expand(load, text, &expanded, &cause);
        value.text = expanded.data;
    }
    if (r == -ENOENT) {
        if (load->sources->runs_jobs)
            load_error(load, line, "%s: %s", key->name, cause.text);
        else
            load_warning(load, line, "%s: %s; the daemon will need it", key->name, cause.text);
        /* What needs a cluster or a token must not be blamed for its absence. */
        load->cluster_lacks_variable |= key->type == &type_database;
        if (key->type == &type_token)
            (void) value_store_text(&(struct value){ .key = key, .text = text },
                                    (char *) target + key->offset);
        return;
    }
    if (r < 0 || key->type->parse(&value, (char *) target + key->offset) < 0)
        load_error(load, line, "%s: %s", key->name, cause.text);
}

void entry_apply(struct load *load, const struct key *key, const struct entry *entry,
                 void *target) {
    const char *text = entry_text(load, key, entry);
    if (text)
        key_apply(load, key, text, entry->line, target);
}
