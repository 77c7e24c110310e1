#include "cli/commands.h"
#include "cli/status_parts.h"
#include "cli/survey.h"

static int print(const struct invocation *invocation, const json_t *document) {
    CLEANUP(zone_unrefp) struct zone *zone = NULL;
    CLEANUP(past_close) struct past past = { 0 };
    struct cause cause;
    if (zone_load_system(&zone, &cause) < 0)
        return cli_fail("%s", cause.text);
    /* What the daemon said is worth showing even if the ledger cannot be read. */
    const char *name = invocation->argument_count > 0 ? invocation->arguments[0] : NULL;
    bool has_cluster = json_object_get(json_object_get(document, "daemon"), "hosts");
    int status =
        has_cluster ? past_open(&past, invocation, name) : cli_open_ledger(invocation, &past.store);
    return (name ? print_one_job : print_overview)(document, &past, zone) | status;
}

static int run(const struct invocation *invocation) {
    const char *name = invocation->argument_count > 0 ? invocation->arguments[0] : NULL;
    CLEANUP(json_decrefp) json_t *document = NULL;
    int status = survey(invocation, name, &document);
    if (status != 0)
        return status;
    if (!invocation->json)
        return print(invocation, document);
    cli_print_json(TAKE(document));
    return 0;
}

const struct command command_status = {
    .name = "status",
    .arguments = "[JOB]",
    .most_arguments = 1,
    .summary = "show how the jobs stand, or why one did or did not run",
    .has_json = true,
    .run = run,
};
