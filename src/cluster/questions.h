/* What commands ask of the cluster, each on a connection of its own. These block. */
#pragma once

#include "base/cause.h"
#include "base/json.h"

/* `question` is {"ask": "status", "history", "pause" or "kill", ...}: see questions.sql. The
 * pages of a history come joined. */
int cluster_ask(const char *url, const json_t *question, json_t **ret, struct cause *cause);
