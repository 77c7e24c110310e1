#include "heartbeat/transfer.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Taking less than is offered ends the transfer. */
static size_t on_body(const char *bytes, UNUSED size_t one, size_t size, void *context) {
    struct transfer *transfer = context;
    size_t limit = MAX(transfer->request.reply_limit, (size_t) REPLY_MAX_BYTES);
    size_t taken = MIN(size, limit - transfer->body.size);
    buffer_add(&transfer->body, bytes, taken);
    transfer->body_was_cut = taken < size;
    return taken;
}

/* libcurl keeps each header, and in some versions or after a chunked body without any bound. */
static size_t on_header(UNUSED const char *bytes, UNUSED size_t one, size_t size, void *context) {
    struct transfer *transfer = context;
    transfer->header_bytes += size;
    return transfer->header_bytes <= HEADERS_MAX_BYTES ? size : 0;
}

static void set_trust(CURL *easy, const struct trust *trust) {
    if (trust->ca_file)
        curl_easy_setopt(easy, CURLOPT_CAINFO, trust->ca_file);
    /* With a folder as well as a bundle, libcurl loads the bundle anew for each connection. */
    char *bundle = NULL;
    (void) curl_easy_getinfo(easy, CURLINFO_CAINFO, &bundle);
    if (trust->ca_file || bundle)
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, trust->cache_seconds);
    curl_easy_setopt(easy, CURLOPT_SHARE, trust->sessions);
}

static void set_request(struct transfer *transfer) {
    const struct request *request = &transfer->request;
    transfer->headers = must(curl_slist_append(NULL, "Expect:"));
    for (size_t i = 0; i < request->headers.count; i++)
        transfer->headers = must(curl_slist_append(transfer->headers, request->headers.items[i]));
    curl_easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(transfer->easy, CURLOPT_URL, request->url);
    if (request->body)
        curl_easy_setopt(transfer->easy, CURLOPT_POSTFIELDS, request->body);
}

struct transfer *transfer_new(struct request *request, const struct trust *trust, void *owner) {
    struct transfer *transfer = xcalloc(1, sizeof *transfer);
    CURL *easy = transfer->easy = must(curl_easy_init());
    transfer->request = *request;
    *request = (struct request){ 0 };
    set_request(transfer);
    set_trust(easy, trust);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, owner);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "hbcron/" VERSION);
    /* On one HTTP/2 connection, a stall would hold up every URL of the host. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, (long) REQUEST_TIMEOUT_SECONDS);
    /* Or giving up would wait, in the loop, for the thread that looks the name up. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    return transfer;
}

void transfer_free(struct transfer *transfer) {
    if (!transfer)
        return;
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
    request_free(&transfer->request);
    buffer_free(&transfer->body);
    free(transfer);
}

static long number_of(CURL *easy, CURLINFO which) {
    long number = 0;
    (void) curl_easy_getinfo(easy, which, &number);
    return number;
}

/* Not libcurl's error buffer, which can quote the URL, the proxy or the reply. */
static const char *describe_error(struct transfer *transfer, CURLcode result) {
    long os_error = number_of(transfer->easy, CURLINFO_OS_ERRNO);
    long proxy_status = number_of(transfer->easy, CURLINFO_HTTP_CONNECTCODE);
    if (transfer->header_bytes > HEADERS_MAX_BYTES)
        return "its reply has more than 64 KiB of headers";
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        return "its certificate is untrusted, expired or for another name (see ca_file)";
    curl_off_t lookup_us = 0;
    (void) curl_easy_getinfo(transfer->easy, CURLINFO_NAMELOOKUP_TIME_T, &lookup_us);
    /* On a connection that is used again, a newer libcurl gives no time for the lookup. */
    bool has_address = lookup_us > 0 || number_of(transfer->easy, CURLINFO_REQUEST_SIZE) > 0;
    if (result == CURLE_OPERATION_TIMEDOUT)
        (void) cause_set(&transfer->error, 0, "no answer%s in %ds", has_address ? "" : " from DNS",
                         REQUEST_TIMEOUT_SECONDS);
    else if (proxy_status >= 300)
        (void) cause_set(&transfer->error, 0, "the proxy answered HTTP %ld", proxy_status);
    else if (os_error > 0)
        (void) cause_set(&transfer->error, 0, "%s: %s", curl_easy_strerror(result),
                         strerror((int) os_error));
    else
        return curl_easy_strerror(result);
    return transfer->error.text;
}

static size_t body_limit_of(CURL *easy) {
    struct curl_header *header;
    int64_t limit;
    if (curl_easy_header(easy, "Ping-Body-Limit", 0, CURLH_HEADER, -1, &header) != CURLHE_OK ||
        text_to_integer(header->value, 1, INT32_MAX, &limit) < 0)
        return 0;
    return (size_t) limit;
}

struct reply transfer_reply(struct transfer *transfer, CURLcode result) {
    struct reply reply = {
        .was_sent = number_of(transfer->easy, CURLINFO_REQUEST_SIZE) > 0,
        .timed_out = result == CURLE_OPERATION_TIMEDOUT,
        .body = "",
    };
    if (result == CURLE_OK || transfer->body_was_cut)
        reply.status = (int) number_of(transfer->easy, CURLINFO_RESPONSE_CODE);
    if (reply.status == 0) {
        reply.error = describe_error(transfer, result);
        return reply;
    }
    curl_off_t retry_after = 0;
    (void) curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &retry_after);
    reply.retry_after_us = MAX(0, MIN(retry_after, INT32_MAX)) * SECOND_US;
    reply.body = transfer->body.size > 0 ? transfer->body.data : "";
    reply.body_limit = body_limit_of(transfer->easy);
    return reply;
}
