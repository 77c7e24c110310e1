#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/table.h"
#include "cluster/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct command *const commands[] = {
    &command_daemon,   &command_check,  &command_next,    &command_status, &command_history,
    &command_logs,     &command_run,    &command_pause,   &command_resume, &command_kill,
    &command_backfill, &command_reload, &command_upgrade, &command_import,
};

static int print_help(void) {
    puts(
        "Usage: hbcron COMMAND [FLAGS]\n\nThe cron daemon that never fails silently.\n\nCommands:");
    struct table table = { .column_count = 2 };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        table_cell(&table, COLOUR_NONE, "  %s %s", commands[i]->name,
                   commands[i]->arguments ? commands[i]->arguments : "");
        table_cell(&table, COLOUR_NONE, "%s", commands[i]->summary);
    }
    table_print(&table);
    puts("\nFlags of every command:");
    flags_print_help(NULL);
    puts("\n'hbcron COMMAND --help' has a command's own flags, and 'hbcron --version' the\n"
         "version. The manual is hbcron(8).");
    return EXIT_SUCCESS;
}

static int print_command_help(const struct command *command) {
    printf("Usage: hbcron %s [FLAGS]%s%s\n\n  %s\n\nFlags:\n", command->name,
           command->arguments ? " " : "", command->arguments ? command->arguments : "",
           command->summary);
    flags_print_help(command);
    return EXIT_SUCCESS;
}

/* Says so if there is none. */
static const struct command *find_command(const char *name) {
    struct suggestion suggestion = { .typed = name };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        suggestion_offer(&suggestion, commands[i]->name);
    }
    const struct invocation none = { 0 };
    if (*name == '-')
        (void) cli_misuse(&none, "a command must come before %s", name);
    else if (suggestion.best)
        (void) cli_misuse(&none, "unknown command '%s'; did you mean '%s'?", name, suggestion.best);
    else
        (void) cli_misuse(&none, "unknown command '%s'", name);
    return NULL;
}

static int dispatch(int argc, char **argv) {
    CLEANUP(invocation_free)
    struct invocation invocation = {
        .argv = argv,
        .sources.check_cluster = database_check_url,
    };
    if (argc < 2)
        return cli_misuse(&invocation, "a command is needed, such as status, check or daemon");
    if (strcmp(argv[1], "--version") == 0)
        return puts("hbcron " VERSION) < 0;
    bool wants_help = text_lookup(argv[1], (const char *[]){ "--help", "-h", "help" }, 3) >= 0;
    if (wants_help && argc == 2)
        return print_help();
    invocation.command = find_command(argv[wants_help ? 2 : 1]);
    if (!invocation.command)
        return EXIT_USAGE;
    int r = wants_help ? 1 : flags_parse(&invocation, argc - 1, argv + 1);
    if (r < 0)
        return EXIT_USAGE;
    return r > 0 ? print_command_help(invocation.command) : invocation.command->run(&invocation);
}

/* Otherwise the ledger could become descriptor 1, and be written over with the log. */
static void fill_standard_descriptors(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    fill_standard_descriptors();
    json_setup();
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail("cannot write the output: %s", strerror(errno));
    return status;
}
