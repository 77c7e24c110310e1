/* The engine without a daemon, for a command about one job. The caller holds the state's lock. */
#pragma once

#include "engine/engine.h"

struct solo;

/* Takes `config` over. The listener hears of the runs that solo_run waits for. */
int solo_new(struct config *config, const char *state_dir, const char *job,
             const struct engine_listener *listener, struct solo **ret, struct cause *cause);
/* Gives hooks their time, and pings half a minute. */
void solo_free(struct solo *solo);

struct engine *solo_engine(const struct solo *solo);
/* Returns once the run has ended. INT kills it and TERM interrupts it; -EINTR if it then has no
 * result yet, and for any later call. */
int solo_run(struct solo *solo, const struct run_request *request, struct cause *cause);
