/* Prometheus's text format, made a millisecond's worth at a time as the scraper takes it. */
#pragma once

#include "daemon/internal.h"

struct scrape;

struct scrape *scrape_new(const struct daemon *daemon);
void scrape_free(struct scrape *scrape);
/* Yields how many bytes it gave; 0 only at the end. */
size_t scrape_read(struct scrape *scrape, char *to, size_t capacity);
