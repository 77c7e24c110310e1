/* The real daemon under a long, rough load. What it holds must not grow. */
#include "soak/soak.h"

#include "support/instance.h"
#include "support/receiver.h"

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    ROUNDS_MIN = 12,
    SAMPLES_PER_SECOND = 5,
};

static const struct kind plain = { "plain", RECORD_COMMAND, "", RESULT_SUCCESS, false };
static const struct kind kinds[] = {
    { "watched", RECORD_COMMAND, "", RESULT_SUCCESS, true },
    { "crash", RECORD_COMMAND "; ulimit -c 0; kill -SEGV $$", "on_failure = cat >/dev/null",
      RESULT_FAILURE, true },
    { "hang", RECORD_COMMAND "; setsid sleep 600 & sleep 600", "timeout = 500ms", RESULT_TIMEOUT,
      true },
    { "slow", RECORD_COMMAND "; sleep 1.5", "", RESULT_SUCCESS, true },
    { "orphan", RECORD_COMMAND "; sleep 0.2 &", "", RESULT_SUCCESS, false },
    { "chatty", RECORD_COMMAND "; seq 5; echo oh >&2", "", RESULT_SUCCESS, false },
    { "retry", "test $HBCRON_ATTEMPT = 2 && " RECORD_COMMAND, "retries = 1\nretry_delay = 50ms",
      RESULT_SUCCESS, false },
};

const struct kind *kind_of(size_t job) {
    return job % 100 < COUNT_OF(kinds) ? &kinds[job % 100] : &plain;
}

/* Every definition changes, but no schedule. Beside them a job comes, goes bad and goes. */
static void write_jobs(const struct soak *soak, const char *url, int64_t edition) {
    CLEANUP(buffer_free) struct buffer text = { 0 };
    for (size_t job = 0; job < soak->job_count; job++) {
        const struct kind *kind = kind_of(job);
        buffer_printf(&text,
                      "[" JOB_NAME_FORMAT "]\nschedule = " SOAK_SCHEDULE "\ncommand = %s\n%s\n"
                      "description = edition %" PRId64 "\n",
                      job, kind->command, kind->keys, edition);
        if (kind->is_watched)
            buffer_printf(&text, "heartbeat = %s/{job}/%s\n", url, kind->name);
    }
    scratch_write("jobs.d/load.ini", "%s", text.data);
    static const char *const guests[] = { "[guest]\nschedule = @manual\ncommand = true\n",
                                          "[guest]\nschedule = never\n", "" };
    scratch_write("jobs.d/guest.ini", "%s", guests[edition % 3]);
}

/* The monitor has one kind of outage in each round. */
static void set_outage(struct receiver *monitor, size_t round, bool begins) {
    static const struct scripted troubles[] = { { .status = 503 },
                                                { .reset = true },
                                                { .stall = true } };
    size_t which = round % (COUNT_OF(troubles) + 1);
    if (which == COUNT_OF(troubles))
        (begins ? receiver_down : receiver_up)(monitor);
    else if (begins)
        receiver_script(monitor, troubles[which]);
    else
        receiver_forget_script(monitor);
}

static int64_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

static int64_t count_descriptors(pid_t pid) {
    glob_t found;
    ck_assert_int_eq(glob(textf("/proc/%d/fd/*", pid), GLOB_NOSORT, NULL, &found), 0);
    int64_t count = (int64_t) found.gl_pathc;
    globfree(&found);
    return count;
}

enum measure {
    MEMORY,
    DESCRIPTORS,
    LEDGER,
    CHILDREN,
    MEASURES
};
struct sample {
    int64_t of[MEASURES];
};

static struct sample take_sample(pid_t pid) {
    const char *memory = strstr(scratch_read(textf("/proc/%d/status", pid)), "RssAnon:");
    ck_assert_msg(memory, "the daemon has ended");
    struct sample sample = { {
        [MEMORY] = strtol(memory + strlen("RssAnon:"), NULL, 10),
        [DESCRIPTORS] = count_descriptors(pid),
        [LEDGER] = (size_of("state/ledger.db") + size_of("state/ledger.db-wal")) / 1024,
    } };
    for (char *at = scratch_read(textf("/proc/%d/task/%d/children", pid, pid)); *at != '\0'; at++)
        sample.of[CHILDREN] += *at == ' '; /* zombies included */
    return sample;
}

/* A leak raises the least that is ever held; the work at hand does not. */
static struct sample least_of(const struct sample *samples, size_t count) {
    struct sample least = samples[0];
    for (size_t i = 1; i < count; i++)
        for (enum measure m = 0; m < MEASURES; m++)
            least.of[m] = MIN(least.of[m], samples[i].of[m]);
    return least;
}

static void show(const char *title, struct sample sample) {
    printf("%-28s %6" PRId64 " KiB of memory %4" PRId64 " descriptors %6" PRId64
           " KiB of ledger %3" PRId64 " children\n",
           title, sample.of[MEMORY], sample.of[DESCRIPTORS], sample.of[LEDGER],
           sample.of[CHILDREN]);
    (void) fflush(stdout);
}

static struct sample run_round(const struct soak *soak, struct started *daemon,
                               struct receiver *monitor, size_t round) {
    struct sample samples[ROUND_SECONDS * SAMPLES_PER_SECOND];
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        if (i == 0 || i == COUNT_OF(samples) / 3)
            set_outage(monitor, round, i == 0);
        if (i % 11 == 0) { /* so that reloads meet every part of a second */
            write_jobs(soak, receiver_url(monitor), (int64_t) (round * COUNT_OF(samples) + i));
            started_signal(daemon, SIGHUP);
        }
        (void) usleep(SECOND_US / SAMPLES_PER_SECOND);
        samples[i] = take_sample(daemon->pid);
    }
    return least_of(samples, COUNT_OF(samples));
}

/* The first half is for warming up: the ledger keeps 20 bad runs of each job, which come slowly. */
static void check_flat(const struct soak *soak, const struct sample *rounds, size_t count) {
    int64_t idle_connections = 0; /* which libcurl may or may not hold */
    for (size_t job = 0; job < soak->job_count; job++)
        idle_connections += kind_of(job)->is_watched;
    struct sample early = least_of(rounds + count / 2, count / 4);
    struct sample late = least_of(rounds + count - count / 4, count / 4);
    show("third quarter", early);
    show("last quarter", late);
    ck_assert_int_le(late.of[MEMORY], early.of[MEMORY] + early.of[MEMORY] / 10);
    ck_assert_int_le(late.of[DESCRIPTORS], early.of[DESCRIPTORS] + idle_connections);
    ck_assert_int_le(late.of[LEDGER], early.of[LEDGER] + early.of[LEDGER] / 10);
    ck_assert_int_eq(late.of[CHILDREN], 0);
}

static void check_pings(struct receiver *monitor) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!kinds[i].is_watched)
            continue;
        size_t all = receiver_count(monitor, textf("/%s", kinds[i].name));
        size_t failures = receiver_count(monitor, textf("/%s/fail", kinds[i].name));
        size_t successes =
            all - failures - receiver_count(monitor, textf("/%s/start", kinds[i].name));
        printf("%-8s %6zu pings of success, %6zu of failure\n", kinds[i].name, successes, failures);
        ck_assert(kinds[i].result == RESULT_SUCCESS ? successes > 0
                                                    : successes == 0 && failures > 0);
    }
}

static int64_t number_from(const char *variable) {
    const char *text = getenv(variable);
    int64_t number;
    ck_assert_msg(text && text_to_integer(text, 100, INT32_MAX, &number) == 0,
                  "%s must be 100 or more", variable);
    return number;
}

static int64_t now(void) {
    return clock_wall_us() / SECOND_US;
}

START_TEST(nothing_grows_and_nothing_is_lost) {
    struct soak soak = { .job_count = (size_t) number_from("SOAK_JOBS"), .began = now() };
    struct receiver *monitor = receiver_start();
    scratch_write("hbcron.conf", "[defaults]\ntimezone = UTC\nkeep_runs = 10\n");
    write_jobs(&soak, receiver_url(monitor), 0);
    struct started *daemon = instance_start("daemon")->process;
    soak.log_file = daemon->out_file;
    soak.owed_from = now() + 1;

    CLEANUP(freep) struct sample *rounds = NULL;
    size_t count = 0;
    int64_t runs = 0, wanted = number_from("SOAK_RUNS"), end = now() + number_from("SOAK_SECONDS");
    while ((runs < wanted && now() < end) || count < ROUNDS_MIN) {
        struct sample least = run_round(&soak, daemon, monitor, count);
        *APPEND(rounds, count) = least;
        int64_t before = runs;
        runs = size_of("starts") / (int64_t) RECORD_BYTES;
        show(textf("round %3zu, %7" PRId64 " runs", count, runs), least);
        ck_assert_msg(runs > before, "no job ran in a whole round");
    }
    soak.owed_through = now() - 2 * ROUND_SECONDS;
    started_signal(daemon, SIGTERM);
    WAIT_UNTIL(started_has_ended(daemon));
    ck_assert_int_eq(daemon->status, 0);
    soak.ended = now();

    audit(&soak);
    check_pings(monitor);
    check_flat(&soak, rounds, count);
    ck_assert_msg(runs >= wanted, "all held, but the time was up after %" PRId64 " runs", runs);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("soak");
    TCase *tcase = tcase_create("soak");
    tcase_set_timeout(tcase, 0);
    tcase_add_test(tcase, nothing_grows_and_nothing_is_lost);
    suite_add_tcase(suite, tcase);
    return suite;
}
