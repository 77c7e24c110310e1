/* A link to a loopback port that fails as networks do, without a word to either end. It runs in a
 * thread of the test. A connection that has lost a byte never carries another. */
#pragma once

#include <stdbool.h>

enum mishap {
    LOSE_REPLY,   /* the request arrives, and nothing comes back */
    HOLD_REQUEST, /* it arrives only at relay_release */
};

struct relay;

struct relay *relay_start(int target_port);
int relay_port(const struct relay *relay);

void relay_set_dropping(struct relay *relay, bool is_dropping);
/* Waits until the mishap has befallen the next request that holds `part`. */
void relay_cause(struct relay *relay, enum mishap mishap, const char *part);
/* Delivers the request that was held, and waits until the server has answered it. */
void relay_release(struct relay *relay);
