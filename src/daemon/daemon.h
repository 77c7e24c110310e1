/* Being a service: signals, reloads, the control socket, HTTP and upgrades, around one engine. */
#pragma once

#include "config/config.h"

struct daemon_setup {
    const struct config_sources *sources;
    const char *state_dir;
    char **argv; /* to start again with, at an upgrade */
};

/* Runs until it is told to stop, and yields the exit status. It logs its own failures. */
int daemon_run(const struct daemon_setup *setup);
