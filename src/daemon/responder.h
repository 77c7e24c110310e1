/* Answers /healthz and /metrics on the connections that it is given, inside the loop. */
#pragma once

#include "daemon/internal.h"

struct responder;

int responder_new(const struct daemon *daemon, struct responder **ret);
void responder_free(struct responder *responder);
/* Takes `fd` over. */
void responder_serve(struct responder *responder, int fd);
