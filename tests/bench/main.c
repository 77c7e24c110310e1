/* Chooses sections and peers by ONLY and PEERS, and runs each section in a process of its own. */
#include "base/json.h"
#include "base/words.h"
#include "bench/report.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct section {
    const char *name, *title;
    void (*run)(void);
} sections[] = {
    { "lateness", "Start lateness", section_lateness },
    { "burst", "1,000 jobs due at once", section_burst },
    { "user", "The burst as another user", section_user },
    { "strain", "The burst under strain", section_strain },
    { "startup", "Start-up and idle memory", section_startup },
    { "wakeups", "Wake-ups while nothing is due", section_wakeups },
    { "scale", "100,000 jobs", section_scale },
    { "pings", "CPU for a monitored run", section_pings },
    { "commands", "Commands and endpoints", section_commands },
    { "next", "Rare schedules", section_next },
    { "ledger", "A large ledger", section_ledger },
    { "recovery", "After downtime, a crash and an outage", section_recovery },
    { "output", "A job that prints 1 GB", section_output },
    { "cluster", "Three hosts and a database", section_cluster },
    { "cluster-load", "The load on the database", section_cluster_load },
};

const char *const contender_names[] = { "hbcron", "floor", "robfig", "node-cron", "cron" };
struct bench bench;

/* The words of a variable, each of which must be among `names`. */
static struct strings choice(const char *variable, const char *const *names, size_t count) {
    const char *text = getenv(variable);
    struct strings words = { 0 };
    bool is_known = words_split(text ? text : "", &words) == 0;
    for (size_t i = 0; i < words.count; i++)
        is_known &= text_lookup(words.items[i], names, count) >= 0;
    if (is_known)
        return words;
    struct buffer known = { 0 };
    for (size_t i = 0; i < count; i++)
        buffer_printf(&known, " %s", names[i]);
    errx(EXIT_FAILURE, "%s takes any of:%s", variable, known.data);
}

static void choose_peers(void) {
    struct strings peers = choice("PEERS", contender_names, CONTENDER_COUNT);
    for (enum contender who = 0; who < CONTENDER_COUNT; who++) {
        const char *name = contender_names[who];
        if (who != HBCRON && !strings_contain(&peers, name))
            printf("Left out: %s, which is not in PEERS.\n", name);
        else if (access(name, X_OK) < 0)
            printf("Left out: %s, which is not installed%s.\n", name,
                   who == CRON ? " or has no mount namespace (that takes root)" : "");
        else
            bench.takes_part[who] = true;
    }
}

static void describe_machine(void) {
    struct utsname system;
    struct sysinfo state;
    if (uname(&system) < 0 || sysinfo(&state) < 0)
        err(EXIT_FAILURE, "cannot describe this machine");
    printf("hbcron " VERSION " on Linux %.*s (%s), %d cores, %.0f GiB, load %.1f; %d rounds.\n",
           (int) strcspn(system.release, "-"), system.release, system.machine, get_nprocs(),
           (double) state.totalram * state.mem_unit / (1 << 30),
           (double) state.loads[0] / (1 << SI_LOAD_SHIFT), bench.rounds);
}

/* Whatever is measured gets the same small environment, with no proxy in it. */
static void reset_environment(void) {
    const char *path = getenv("PATH"), *tls = getenv("OPENSSL_CONF");
    CLEANUP(freep) char *kept_path = xstrdup(path ? path : "/usr/bin:/bin");
    CLEANUP(freep) char *kept_tls = tls ? xstrdup(tls) : NULL;
    if (clearenv() != 0 || setenv("PATH", kept_path, 1) < 0 || setenv("HOME", bench.home, 1) < 0 ||
        setenv("TZ", "UTC", 1) < 0 || (kept_tls && setenv("OPENSSL_CONF", kept_tls, 1) < 0))
        err(EXIT_FAILURE, "cannot set the environment");
}

static bool run_section(const struct section *section) {
    printf("\n### %s (`%s`)\n", section->title, section->name);
    pid_t pid = fork();
    if (pid < 0)
        err(EXIT_FAILURE, "fork");
    if (pid == 0) {
        if (mkdir(section->name, 0755) < 0 || chdir(section->name) < 0)
            err(EXIT_FAILURE, "%s", section->name);
        section->run();
        report_print();
        exit(EXIT_SUCCESS);
    }
    /* As PID 1 of a namespace we also inherit orphans, and get no signal from the terminal. */
    int status;
    while (wait(&status) != pid)
        continue;
    if (WIFSIGNALED(status))
        errx(EXIT_FAILURE, "%s: %s", section->name, strsignal(WTERMSIG(status)));
    if (status != 0)
        puts("\nThis section FAILED.");
    return status == 0;
}

int main(void) {
    setlinebuf(stdout);
    json_setup();
    const char *names[COUNT_OF(sections)], *rounds_text = getenv("ROUNDS");
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        names[i] = sections[i].name;
    struct strings only = choice("ONLY", names, COUNT_OF(names));
    int64_t rounds;
    if (!rounds_text || text_to_integer(rounds_text, 1, 100, &rounds) < 0)
        errx(EXIT_FAILURE, "ROUNDS takes a number from 1 to 100");
    bench = (struct bench){ .home = must(getcwd(NULL, 0)),
                            .rounds = (int) rounds,
                            .fewer_rounds = (int) (rounds + 1) / 2 };

    describe_machine();
    choose_peers();
    reset_environment();
    report_begin();
    bool is_whole = true;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (only.count == 0 || strings_contain(&only, names[i]))
            is_whole &= run_section(&sections[i]);
    report_end();
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
