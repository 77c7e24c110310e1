/* Listening where the settings say, through reloads and upgrades. */
#pragma once

#include "daemon/internal.h"

/* With `handed` from endpoints_hand_over, or NULL. */
struct endpoints *endpoints_new(const struct daemon *daemon, const json_t *handed);
void endpoints_free(struct endpoints *endpoints);
/* If the new address cannot be had, the old one stays. */
int endpoints_follow(struct endpoints *endpoints, const struct settings *settings,
                     struct cause *cause);
/* NULL if nothing listens. */
json_t *endpoints_hand_over(const struct endpoints *endpoints);
