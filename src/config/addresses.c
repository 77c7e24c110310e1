/* Values that point elsewhere: URLs and their tokens, mail addresses, and where to listen. */
#include "config/lines.h"
#include "config/values.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    HEARTBEATS_MAX = 16,
    URL_MAX_BYTES = 4096,
    MAIL_TO_MAX_BYTES = 900, /* a header's line holds 998 */
};

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)
DEFINE_CLEANUP(char *, curl_free)

static int check_url(const struct value *value) {
    if (strlen(value->text) > URL_MAX_BYTES)
        return value_refuse(value, "a URL of at most %d bytes", URL_MAX_BYTES);
    CLEANUP(freep) char *filled = job_fill_url(value->text, "job", "node");
    if (strncasecmp(filled, "http://", 7) != 0 && strncasecmp(filled, "https://", 8) != 0)
        return value_refuse(value, "a URL that begins with https:// or http://");
    if (strpbrk(filled, "{}<>"))
        return value_refuse(value, "a URL with no placeholder but {job} and {node}");
    if (strpbrk(filled, BLANKS))
        return value_refuse(value, "one URL, without spaces");
    CLEANUP(curl_url_cleanupp) CURLU *url = must(curl_url());
    CURLUcode code = curl_url_set(url, CURLUPART_URL, filled, 0);
    if (code != CURLUE_OK)
        return cause_set(value->cause, -EINVAL, "the URL is not valid: %s",
                         curl_url_strerror(code));
    return 0;
}

static json_t *show_monitor(const char *monitor) {
    CLEANUP(freep) char *filled = job_fill_url(monitor, "job", "node");
    CLEANUP(curl_url_cleanupp) CURLU *url = must(curl_url());
    CLEANUP(curl_freep) char *scheme = NULL;
    CLEANUP(curl_freep) char *host = NULL;
    if (curl_url_set(url, CURLUPART_URL, filled, 0) != CURLUE_OK ||
        curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) != CURLUE_OK ||
        curl_url_get(url, CURLUPART_HOST, &host, 0) != CURLUE_OK)
        return json_text("auto"); /* all else was checked to be a URL */
    CLEANUP(freep) char *shown = xasprintf("%s://%s", scheme, host);
    return json_text(shown);
}

static int parse_heartbeats(const struct value *value, void *field) {
    struct strings *monitors = field;
    if (value_is(value, "none"))
        return 0;
    bool is_auto = value_is(value, "auto");
    const char *monitor = is_auto ? "auto" : value->text;
    int r = is_auto ? 0 : check_url(value);
    if (r < 0)
        return r;
    if (strings_contain(monitors, monitor))
        return cause_set(value->cause, -EINVAL, "this monitor is named twice");
    if (monitors->count == HEARTBEATS_MAX)
        return cause_set(value->cause, -E2BIG, "a job may have %d at most", HEARTBEATS_MAX);
    strings_add(monitors, xstrdup(monitor));
    return 0;
}

static json_t *show_heartbeats(UNUSED const struct key *key, const void *field) {
    const struct strings *monitors = field;
    json_t *list = json_array();
    for (size_t i = 0; i < monitors->count; i++)
        json_array_append_new(list, show_monitor(monitors->items[i]));
    return list;
}

const struct value_type type_heartbeats = { parse_heartbeats, show_heartbeats };

static int parse_daemon_heartbeat(const struct value *value, void *field) {
    if (strstr(value->text, "{job}"))
        return cause_set(value->cause, -EINVAL,
                         "{job} has no meaning here; jobs' monitors go under [defaults]");
    CLEANUP(strings_free) struct strings monitors = { 0 };
    int r = parse_heartbeats(value, &monitors);
    if (r < 0)
        return r;
    char **monitor = field;
    free(*monitor);
    *monitor = monitors.count > 0 ? xstrdup(monitors.items[0]) : NULL;
    return 0;
}

const struct value_type type_daemon_heartbeat = { .parse = parse_daemon_heartbeat };

static int parse_site(const struct value *value, void *field) {
    int r = check_url(value);
    if (r < 0)
        return r;
    if (strpbrk(value->text, "{?#"))
        return value_refuse(value, "the site's root, such as https://healthchecks.example.org");
    (void) value_store_text(value, field);
    char *site = *(char **) field;
    while (text_ends_with(site, "/"))
        site[strlen(site) - 1] = '\0';
    return 0;
}

const struct value_type type_site = { .parse = parse_site };

/* libpq's URLs may list several hosts, or none, which libcurl would refuse. */
static int parse_database(const struct value *value, void *field) {
    const struct config_sources *sources = value->load->sources;
    if (value_is(value, "none"))
        return value_store_text(value, field);
    if (!text_starts_with(value->text, "postgresql://") &&
        !text_starts_with(value->text, "postgres://"))
        return value_refuse(value, "a URL that begins with postgresql://");
    int r = sources->check_cluster ? sources->check_cluster(value->text, value->cause) : 0;
    return r < 0 ? r : value_store_text(value, field);
}

const struct value_type type_database = { .parse = parse_database };

/* It goes into a header. */
static int parse_token(const struct value *value, void *field) {
    for (const char *at = value->text; *at != '\0'; at++)
        if (!isgraph((unsigned char) *at))
            return value_refuse(value, "the token alone, in ASCII and without spaces");
    return value_store_text(value, field);
}

static json_t *show_token(UNUSED const struct key *key, const void *field) {
    return json_boolean(*(char *const *) field);
}

const struct value_type type_token = { parse_token, show_token };

/* To sendmail, a first '-' is an option, and '/' or '|' a file or a program. */
static int parse_mail(const struct value *value, void *field) {
    CLEANUP(freep) char *copy = xstrdup(value->text);
    CLEANUP(buffer_free) struct buffer list = { 0 };
    for (char *rest = copy; rest && *rest != '\0';) {
        const char *address = trim(strsep(&rest, ","));
        if (!consists_of(address, NAME_CHARACTERS "@+='") || strchr("-@'", *address))
            return value_refuse(value, "plain addresses with commas between them");
        buffer_printf(&list, "%s%s", list.size > 0 ? "," : "", address);
    }
    if (list.size > MAIL_TO_MAX_BYTES)
        return value_refuse(value, "at most %d bytes", MAIL_TO_MAX_BYTES);
    return value_store_text(&(struct value){ .key = value->key, .text = list.data }, field);
}

const struct value_type type_mail = { parse_mail, value_show_text };

/* NULL if it is no address. Other names are not looked up: DNS could hang a reload. */
static const char *numeric_host(char *host) {
    struct in6_addr address;
    if (strcasecmp(host, "localhost") == 0)
        return "127.0.0.1";
    if (*host == '\0' || strcmp(host, "*") == 0)
        return "0.0.0.0";
    if (*host != '[' || !text_ends_with(host, "]"))
        return inet_pton(AF_INET, host, &address) == 1 ? host : NULL;
    host[strlen(host) - 1] = '\0';
    return inet_pton(AF_INET6, host + 1, &address) == 1 ? host + 1 : NULL;
}

static int parse_listen(const struct value *value, void *field) {
    struct settings *settings = CONTAINER_OF(field, struct settings, listen_host);
    freep(&settings->listen_host);
    freep(&settings->listen_port);
    if (value_is(value, "none"))
        return 0;
    CLEANUP(freep) char *copy = xstrdup(value->text);
    char *colon = strrchr(copy, ':');
    if (colon)
        *colon = '\0';
    const char *host = colon ? numeric_host(copy) : "127.0.0.1";
    int64_t port;
    if (!host || text_to_integer(colon ? colon + 1 : copy, 1, UINT16_MAX, &port) < 0)
        return value_refuse(value, "PORT, :PORT, localhost:PORT, IPV4:PORT or [IPV6]:PORT, with a "
                                   "port from 1 to 65535");
    settings->listen_host = xstrdup(host);
    settings->listen_port = xasprintf("%d", (int) port);
    return 0;
}

const struct value_type type_listen = { .parse = parse_listen };
