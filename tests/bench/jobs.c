#include "bench/jobs.h"

#include "bench/stamps.h"
#include "bench/system.h"

#include <time.h>

enum {
    JOBS_PER_FILE = 100,
};

struct line {
    struct short_text name;
    char second[4], schedule[64]; /* the latter has the five classic fields */
    char command[512];
};

static const char *const areas[] = { "billing", "search", "db",      "mail",    "crm",
                                     "web",     "etl",    "reports", "storage", "identity" };
static const char *const tasks[] = { "backup", "sync",   "cleanup", "rotate-keys", "export",
                                     "vacuum", "digest", "reindex", "renew",       "reconcile" };

uint64_t scramble(uint64_t seed) {
    return hash_bytes(HASH_START, &seed, sizeof seed) >> 8;
}

static unsigned pick(uint64_t *state, unsigned bound) {
    *state = scramble(*state);
    return (unsigned) (*state % bound);
}

struct short_text idle_job_name(size_t number) {
    struct short_text name;
    uint64_t state = number;
    const char *area = areas[pick(&state, COUNT_OF(areas))];
    snprintf(name.text, sizeof name.text, "%s-%s-%zu", area, tasks[pick(&state, COUNT_OF(tasks))],
             number);
    return name;
}

/* Any but the hour in which the section began, and its neighbours. */
static unsigned far_hour(uint64_t *state) {
    static time_t began;
    if (!began)
        began = time(NULL);
    return (unsigned) (began / 3600 + 2 + pick(state, 21)) % 24;
}

static void idle_schedule(uint64_t *state, char *text, size_t size) {
    unsigned minute = pick(state, 60), hour = far_hour(state), day = 1 + pick(state, 28);
    switch (pick(state, 8)) {
    case 0:
        snprintf(text, size, "%u %u * * %u", minute, hour, day % 7);
        break;
    case 1:
        snprintf(text, size, "%u %u %u * *", minute, hour, day);
        break;
    case 2:
        snprintf(text, size, "%u %u * * 1-5", minute, hour);
        break;
    case 3:
        snprintf(text, size, "%u %u,%u * * *", minute, hour, far_hour(state));
        break;
    case 4:
        snprintf(text, size, "*/%u %u * * *", 5 * (1 + day % 4), hour);
        break;
    case 5:
        snprintf(text, size, "%u %u %u 1,4,7,10 *", minute, hour, day);
        break;
    default:
        snprintf(text, size, "%u %u * * *", minute, hour);
    }
}

/* The programs exist, as real jobs' do, and do no harm. */
static struct line idle_line(size_t number) {
    static const char *const programs[] = { "/bin/true", "/bin/echo", "/usr/bin/env true" };
    struct line line = { .name = idle_job_name(number), .second = "0" };
    uint64_t state = ~number;
    idle_schedule(&state, line.schedule, sizeof line.schedule);
    const char *program = programs[pick(&state, COUNT_OF(programs))];
    const char *area = areas[pick(&state, COUNT_OF(areas))];
    snprintf(line.command, sizeof line.command, "%s %s --config /etc/%s/tenant-%u.conf%s", program,
             tasks[number % COUNT_OF(tasks)], area, pick(&state, 100000),
             number % 3 ? "" : " >/dev/null 2>&1");
    return line;
}

/* cron's minute is made to begin at `due_at`: see runner.c. */
static struct line due_line(enum contender who, const struct workload *workload, size_t number) {
    struct line line = { .second = "*", .schedule = "* * * * *" };
    snprintf(line.name.text, sizeof line.name.text, "due-%zu", number);
    COPY_TEXT(line.command, stamp_command(number));
    if (workload->due_at && who != CRON) {
        unsigned of_day = (unsigned) (workload->due_at % 86400);
        snprintf(line.second, sizeof line.second, "%u", of_day % 60);
        snprintf(line.schedule, sizeof line.schedule, "%u %u * * *", of_day / 60 % 60,
                 of_day / 3600);
    }
    return line;
}

static void write_section(FILE *file, const struct line *line, const struct workload *workload,
                          bool is_due) {
    fprintf(file, "[%s]\nschedule = %s%s%s\ncommand = %s\n", line->name.text,
            is_due ? line->second : "", is_due ? " " : "", line->schedule, line->command);
    if (workload->no_shell)
        fputs("shell = none\n", file);
    if (workload->user)
        fprintf(file, "user = %s\n", workload->user);
    fprintf(file, "%s\n", is_due && workload->keys ? workload->keys : "");
}

static void write_file(const char *path, enum contender who, const struct workload *workload,
                       size_t first, size_t most) {
    FILE *file = file_create(path);
    size_t idle = workload->idle_count;
    for (size_t i = first; i < first + most && i < idle + workload->due_count; i++) {
        struct line line = i < idle ? idle_line(i) : due_line(who, workload, i - idle);
        if (who == HBCRON)
            write_section(file, &line, workload, i >= idle);
        else if (who == CRON)
            fprintf(file, "%s %s %s\n", line.schedule, workload->user ? workload->user : "root",
                    line.command);
        else
            fprintf(file, "%s %s\t%s\n", line.second, line.schedule, line.command);
    }
    file_close(file);
}

void jobs_write(enum contender who, const struct workload *workload) {
    size_t count = workload->idle_count + workload->due_count;
    if (who != HBCRON && who != CRON) {
        write_file(xasprintf("%s.list", contender_names[who]), who, workload, 0, count);
        return;
    }
    const char *folder = who == CRON ? "../cron.d" : "etc/jobs.d";
    run_line("sh -c 'mkdir -p %s etc && rm -f %s/* && touch etc/hbcron.conf'", folder, folder);
    for (size_t first = 0; first < count; first += JOBS_PER_FILE) {
        CLEANUP(freep)
        char *path = xasprintf("%s/from-%zu%s", folder, first, who == CRON ? "" : ".ini");
        write_file(path, who, workload, first, JOBS_PER_FILE);
    }
    if (who == HBCRON && workload->more_jobs) {
        FILE *file = file_create("etc/jobs.d/more.ini");
        fputs(workload->more_jobs, file);
        file_close(file);
    }
}

void jobs_write_crontab(const char *path, size_t count) {
    FILE *file = file_create(path);
    for (size_t i = 0; i < count; i++) {
        struct line line = idle_line(i);
        fprintf(file, "%s %s\n", line.schedule, line.command);
    }
    file_close(file);
}
