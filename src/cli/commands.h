/* Each command has a file of its name. */
#pragma once

#include "cli/cli.h"

extern const struct command command_backfill, command_check, command_daemon, command_history,
    command_import, command_kill, command_logs, command_next, command_pause, command_reload,
    command_resume, command_run, command_status, command_upgrade;
#pragma weak command_backfill
#pragma weak command_check
#pragma weak command_daemon
#pragma weak command_history
#pragma weak command_import
#pragma weak command_kill
#pragma weak command_logs
#pragma weak command_next
#pragma weak command_pause
#pragma weak command_reload
#pragma weak command_resume
#pragma weak command_run
#pragma weak command_status
#pragma weak command_upgrade
