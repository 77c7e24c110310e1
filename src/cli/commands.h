/* Each command has a file of its name, but resume is with pause. */
#pragma once

#include "cli/cli.h"

extern const struct command command_backfill, command_check, command_daemon, command_history,
    command_import, command_kill, command_logs, command_next, command_pause, command_reload,
    command_resume, command_run, command_status, command_upgrade;
