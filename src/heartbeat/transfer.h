/* One request as libcurl performs it. */
#pragma once

#include "heartbeat/exchange.h"

#include <curl/curl.h>

enum {
    REQUEST_TIMEOUT_SECONDS = 10,
    REPLY_MAX_BYTES = 16 * 1024,
    HEADERS_MAX_BYTES = 64 * 1024,
};

/* What all transfers have in common. */
struct trust {
    char *ca_file;
    long cache_seconds; /* how old the loaded certificates may be */
    CURLSH *sessions;
};

struct transfer {
    CURL *easy;
    struct request request;
    struct curl_slist *headers;
    size_t header_bytes;
    struct buffer body;
    bool body_was_cut;
    struct cause error;
};

/* Takes the request's contents over. `owner` becomes CURLINFO_PRIVATE. */
struct transfer *transfer_new(struct request *request, const struct trust *trust, void *owner);
void transfer_free(struct transfer *transfer);
/* Points into the transfer. */
struct reply transfer_reply(struct transfer *transfer, CURLcode result);
