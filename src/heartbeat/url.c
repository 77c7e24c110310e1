#include "heartbeat/url.h"

#include "base/text.h"

#include <ctype.h>
#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)
DEFINE_CLEANUP(char *, curl_free)

static char *part_of(CURLU *parsed, CURLUPart which) {
    CLEANUP(curl_freep) char *part = NULL;
    (void) curl_url_get(parsed, which, &part, CURLU_DEFAULT_PORT);
    return xstrdup(part ? part : "");
}

int url_parse(const char *text, struct url *ret, struct cause *cause) {
    if (strncasecmp(text, "http://", 7) != 0 && strncasecmp(text, "https://", 8) != 0)
        return cause_set(cause, -EINVAL, "the URL must begin with http:// or https://");
    CLEANUP(curl_url_cleanupp) CURLU *parsed = must(curl_url());
    CURLUcode code = curl_url_set(parsed, CURLUPART_URL, text, CURLU_PATH_AS_IS);
    if (code != CURLUE_OK)
        return cause_set(cause, -EINVAL, "the URL is not valid: %s", curl_url_strerror(code));

    CLEANUP(freep) char *scheme = part_of(parsed, CURLUPART_SCHEME);
    CLEANUP(freep) char *port = part_of(parsed, CURLUPART_PORT);
    ret->host = part_of(parsed, CURLUPART_HOST);
    for (char *at = ret->host; *at != '\0'; at++)
        *at = (char) tolower((unsigned char) *at);
    ret->origin = xasprintf("%s://%s", scheme, ret->host);
    ret->server = xasprintf("%s:%s", ret->host, port);
    ret->path = part_of(parsed, CURLUPART_PATH);
    url_trim_path(&ret->path);
    return 0;
}

void url_free(struct url *url) {
    free(url->origin);
    free(url->host);
    free(url->server);
    free(url->path);
    *url = (struct url){ 0 };
}

static size_t path_end(const char *url) {
    return strcspn(url, "?#");
}

static void splice(char **url, size_t from, size_t to, const char *text) {
    CLEANUP(freep) char *old = *url;
    *url = xasprintf("%.*s%s%s", (int) from, old, text, old + to);
}

void url_trim_path(char **url) {
    size_t end = path_end(*url), kept = end;
    while (kept > 0 && (*url)[kept - 1] == '/')
        kept--;
    splice(url, kept, end, "");
}

void url_drop_segment(char **url) {
    url_trim_path(url);
    size_t end = path_end(*url);
    const char *slash = memrchr(*url, '/', end);
    splice(url, (size_t) (slash - *url), end, "");
}

void url_add_segment(char **url, const char *segment) {
    CLEANUP(freep) char *tail = xasprintf("/%s", segment);
    url_trim_path(url);
    splice(url, path_end(*url), path_end(*url), tail);
}

/* A query is a row of pairs, each with the ? or & that comes before it. */
static bool is_pair(const char *at) {
    return *at == '?' || *at == '&';
}

static size_t pair_size(const char *pair) {
    return 1 + strcspn(pair + 1, "&#");
}

static bool pair_has_key(const char *pair, const char *key) {
    return strcspn(pair + 1, "=&#") == strlen(key) && text_starts_with(pair + 1, key);
}

void url_set(char **url, const char *key, const char *value) {
    CLEANUP(buffer_free) struct buffer query = { 0 };
    size_t start = path_end(*url);
    for (const char *pair = *url + start; is_pair(pair); pair += pair_size(pair))
        if (pair_size(pair) > 1 && !pair_has_key(pair, key))
            buffer_add(&query, pair, pair_size(pair));
    if (value) {
        CLEANUP(curl_freep) char *encoded = must(curl_easy_escape(NULL, value, 0));
        buffer_printf(&query, "&%s=%s", key, encoded);
    }
    if (query.size > 0)
        query.data[0] = '?';
    splice(url, start, strlen(*url), query.size > 0 ? query.data : "");
}

char *url_get(const char *url, const char *key) {
    size_t skipped = strlen(key) + 2;
    for (const char *pair = url + path_end(url); is_pair(pair); pair += pair_size(pair)) {
        if (!pair_has_key(pair, key) || pair_size(pair) <= skipped)
            continue;
        int size = (int) (pair_size(pair) - skipped);
        CLEANUP(curl_freep) char *value = curl_easy_unescape(NULL, pair + skipped, size, NULL);
        return xstrdup(must(value));
    }
    return NULL;
}
