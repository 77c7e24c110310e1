/* The queue's policy, on a simulated clock. */
#include "base/words.h"
#include "heartbeat/queue.h"
#include "heartbeat/samples.h"

#include <stdlib.h>
#include <string.h>

static struct outbox outbox;
static struct queue queue;
static struct backlog jobs[2];
static json_t *saved; /* rows by serial, as the ledger would hold them */
static int64_t now_us;

static const struct reply accepted = { .status = 200, .was_sent = true };
static const struct reply unreachable = { .error = "refused" };
static const struct reply unanswered = { .error = "timeout", .was_sent = true };

static void save(UNUSED void *context, int64_t serial, UNUSED const char *job, const char *row) {
    char key[24];
    snprintf(key, sizeof key, "%jd", (intmax_t) serial);
    if (row)
        json_put_text(saved, key, row);
    else if (json_object_del(saved, key) != 0)
        ck_abort_msg("row %s was dropped twice", key);
}

static void drop(void *context, int64_t serial) {
    save(context, serial, NULL, NULL);
}

static void set_up(void) {
    saved = json_object();
    now_us = HOUR_US;
    outbox_init(&outbox, &(struct heartbeat_callbacks){ save, drop, NULL });
    queue_init(&queue, &outbox, 1);
    backlog_init(&jobs[0], "a");
    backlog_init(&jobs[1], "b");
}

static size_t add(struct backlog *job, enum sample sample, uint16_t run) {
    CLEANUP(json_decrefp) json_t *row = sample_row(sample, run);
    struct ping *ping = ping_new(row);
    ping->waiting_since_us = now_us;
    if (sample != START)
        backlog_end_run(job, ping->run_id);
    outbox_save(&outbox, job->job, ping);
    outbox_count(&outbox, ping);
    outbox.released_serial = ping->serial;
    return queue_add(&queue, job, ping, now_us);
}

/* Waits as long as the queue asks. */
static struct ping *begin(void) {
    if (queue_ready_us(&queue) > now_us) {
        ck_assert_ptr_null(queue_begin(&queue, queue_ready_us(&queue) - 1));
        now_us = queue_ready_us(&queue);
    }
    return must(queue_begin(&queue, now_us));
}

static void fail_with(const struct reply *reply) {
    (void) begin();
    ck_assert_int_eq(queue_finish(&queue, reply, VERDICT_RETRY, now_us), VERDICT_RETRY);
}

/* Delivers the next ping, and describes it: "bad3+2" is run 3's failure with two outcomes folded
 * in, and "!1" says that it must end run 1. */
static char *deliver(void) {
    static const char *const kinds[] = { "start", "ok", "bad" };
    const struct ping *ping = begin();
    ck_assert_str_eq(json_get_text(saved, textf("%jd", (intmax_t) ping->serial)), ping->row);
    CLEANUP(json_decrefp) json_t *row = row_parse(ping->row);
    struct folded folded = message_of_row(row).folded;
    char *text = textf("%s%jd%s%s", kinds[ping->kind], (intmax_t) ping->queued_us,
                       folded.count ? textf("+%jd", (intmax_t) folded.count) : "",
                       folded.open_run.bytes[0] ? textf("!%d", folded.open_run.bytes[0]) : "");
    (void) queue_finish(&queue, &accepted, VERDICT_DELIVERED, now_us);
    return text;
}

static char *drain(void) {
    struct buffer heard = { 0 };
    while (queue.length > 0)
        buffer_printf(&heard, "%s%s", heard.size > 0 ? " " : "", deliver());
    ck_assert_uint_eq(json_object_size(saved) + outbox.depth + outbox.bytes, 0);
    ck_assert(queue_ready_us(&queue) == NEVER);
    return keep(buffer_take(&heard));
}

/* Events are a kind and a run; runs from 20 on are a second job's. */
static void play(const char *script) {
    CLEANUP(strings_free) struct strings words = { 0 };
    ck_assert_int_eq(words_split(script, &words), 0);
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i], *digits = strpbrk(word, "0123456789");
        uint16_t run = digits ? (uint16_t) strtoul(digits, NULL, 10) : 0;
        if (digits)
            (void) add(&jobs[run >= 20],
                       *word == 's'   ? START
                       : *word == 'o' ? SUCCESS
                       : *word == 'm' ? MISSED
                                      : EXIT_3,
                       run);
        else if (strcmp(word, "sent") == 0)
            (void) deliver();
        else if (strcmp(word, "later") == 0)
            now_us += PING_LATE_US + 1;
        else
            fail_with(strcmp(word, "down") == 0 ? &unreachable : &unanswered);
    }
}

static const struct {
    const char *script, *heard;
} stories[] = {
    { "start1 ok1 start2 bad2 start3 ok3", "start1 ok1 start2 bad2 start3 ok3" },
    { "start1 down", "start1" },
    { "start1 down ok1", "ok1" },
    { "start1 ok1 down", "ok1" },
    { "start1 down ok1 start2 ok2 start3", "ok2+1 start3" },
    { "start1 down bad1 start2 ok2 start3 ok3 start4", "bad1 ok3+1 start4" },
    { "start1 down bad1 start2 ok2 start3 bad3 start4 ok4", "bad3+2 ok4" },
    { "start1 down ok1 start2 bad2", "bad2+1" },
    /* A miss for overlap must not end the watch on the run that caused it. */
    { "start1 down bad2", "bad2 start1" },
    { "start1 down start2 start3 ok1", "ok1 start3" },
    /* The monitor heard, or may have heard, run 1 start. */
    { "start1 sent ok1 down start2 ok2", "ok2+1!1" },
    { "start1 hang ok1 start2 ok2 start3 ok3", "ok3+2!1" },
    /* It never hears a miss start. */
    { "start1 sent miss2 down miss3", "bad3+1" },
    /* Each job of a shared URL keeps its own failure. */
    { "bad1 bad21 start22 ok22 down ok2 ok3", "bad1 bad21 ok22 ok3+1!2" },
    /* Once it is back, nothing is folded. */
    { "ok1 down sent later start2 ok2 start3 ok3", "start2 ok2 start3 ok3" },
    { "start1 bad1 start2 ok2 later start3 ok3", "bad1 ok3+1" },
};

START_TEST(orders_and_collapses) {
    play(stories[_i].script);
    ck_assert_str_eq(drain(), stories[_i].heard);
}
END_TEST

START_TEST(a_webhook_hears_everything) {
    queue.keeps_all = true;
    play("start1 down ok1 start2 bad2 later start3 ok3");
    ck_assert_str_eq(drain(), "start1 ok1 start2 bad2 start3 ok3");
}
END_TEST

START_TEST(waits_for_the_commit) {
    play("start1");
    outbox.released_serial--;
    ck_assert_ptr_null(queue_begin(&queue, now_us));
    outbox.released_serial++;
    ck_assert_ptr_nonnull(queue_begin(&queue, now_us));
    ck_assert_ptr_null(queue_begin(&queue, now_us));
}
END_TEST

START_TEST(leaves_the_ping_in_flight_alone) {
    play("bad1 down");
    const struct ping *flying = begin();
    play("bad2 ok3");
    ck_assert_ptr_eq(TAILQ_FIRST(&queue.pings), flying);
    (void) queue_finish(&queue, &accepted, VERDICT_DELIVERED, now_us);
    ck_assert_str_eq(drain(), "bad2 ok3");
}
END_TEST

START_TEST(backs_off_with_jitter) {
    static const int64_t seconds[] = { 1, 2, 4, 8, 16, 32, 60, 60, 60 };
    play("bad1");
    size_t shortened = 0;
    for (size_t i = 0; i < 100; i++) {
        fail_with(&unreachable);
        int64_t full_us = (i < COUNT_OF(seconds) ? seconds[i] : 60) * SECOND_US;
        int64_t wait_us = queue_ready_us(&queue) - now_us;
        ck_assert(wait_us <= full_us && wait_us >= full_us * 3 / 4);
        shortened += wait_us < full_us * 7 / 8;
    }
    ck_assert(shortened > 20 && shortened < 80);
    play("sent bad2 down");
    ck_assert_int_le(queue_ready_us(&queue) - now_us, SECOND_US);
}
END_TEST

START_TEST(honours_retry_after) {
    play("bad1");
    fail_with(&(struct reply){ .status = 429, .retry_after_us = 90 * SECOND_US });
    pace_forgive(&queue.pace, now_us);
    ck_assert_int_eq(queue_ready_us(&queue) - now_us, 90 * SECOND_US);
    fail_with(&(struct reply){ .status = 503, .retry_after_us = 400 * DAY_US });
    ck_assert_int_eq(queue_ready_us(&queue) - now_us, HOUR_US);
    pace_hurry(&queue.pace);
    ck_assert_int_le(queue_ready_us(&queue), now_us);
}
END_TEST

START_TEST(a_refusal_blocks_nothing) {
    play("bad1 bad2 ok3");
    (void) begin();
    ck_assert_int_eq(queue_finish(&queue, &accepted, VERDICT_REFUSED, now_us), VERDICT_REFUSED);
    for (int try = 1; try <= DOUBTFUL_MAX_TRIES; try++) {
        ck_assert_int_eq(begin()->queued_us, 2);
        ck_assert_int_eq(queue_finish(&queue, &accepted, VERDICT_DOUBTFUL, now_us),
                         try < DOUBTFUL_MAX_TRIES ? VERDICT_RETRY : VERDICT_REFUSED);
    }
    ck_assert_str_eq(drain(), "ok3");
}
END_TEST

START_TEST(a_full_webhook_keeps_its_failures) {
    queue.keeps_all = true;
    size_t lost = add(jobs, EXIT_3, 1);
    for (int run = 2; run <= QUEUE_MAX_PINGS + 5; run++)
        lost += add(jobs, SUCCESS, (uint16_t) run);
    ck_assert_uint_eq(lost, 5);
    ck_assert_uint_eq(json_object_size(saved), QUEUE_MAX_PINGS);
    ck_assert_str_eq(deliver(), "bad1");
    ck_assert_str_eq(deliver(), "ok7");
}
END_TEST

START_TEST(a_full_outbox_collapses) {
    play("bad1 ok2 ok3");
    outbox.bytes += OUTBOX_MAX_BYTES;
    ck_assert_uint_eq(add(jobs, SUCCESS, 4), 0);
    outbox.bytes -= OUTBOX_MAX_BYTES;
    ck_assert_str_eq(drain(), "bad1 ok4+2!2");
}
END_TEST

START_TEST(a_dead_webhook_leaves_room_for_others) {
    queue.keeps_all = true;
    play("ok1 ok2");
    outbox.bytes += OUTBOX_BEHIND_MAX_BYTES;
    ck_assert_uint_eq(add(jobs, SUCCESS, 3), 0);
    play("down");
    ck_assert_uint_eq(add(jobs, SUCCESS, 4), 2);
    outbox.bytes -= OUTBOX_BEHIND_MAX_BYTES;
    ck_assert_str_eq(drain(), "ok3 ok4");
}
END_TEST

/* What a monitor that allows five pings a minute has heard. */
struct listener {
    int64_t times_us[5], count;
    int64_t outcomes, bad_outcomes, last_run;
};

static void listen_to(struct listener *listener, const struct ping *ping) {
    int64_t *fifth_last_us = &listener->times_us[listener->count++ % 5];
    ck_assert_int_ge(now_us - *fifth_last_us, MINUTE_US);
    *fifth_last_us = now_us;
    ck_assert_int_gt(ping->queued_us, listener->last_run);
    ck_assert(ping->kind == PING_FAILURE || ping->folded.bad_count == 0);
    if (ping->kind != PING_START) {
        listener->outcomes += 1 + ping->folded.count;
        listener->bad_outcomes += (ping->kind == PING_FAILURE) + ping->folded.bad_count;
        listener->last_run = ping->queued_us;
    }
    (void) queue_finish(&queue, &accepted, VERDICT_DELIVERED, now_us);
}

/* A job that runs every other second, through random outages. */
START_TEST(accounts_for_every_outcome) {
    enum {
        RUNS = 1500,
    };
    unsigned seed = (unsigned) _i;
    struct listener listener = { 0 };
    int64_t failures = 0;
    bool is_down = false;
    queue.pace.rate = (struct rate){ 5, MINUTE_US };
    for (int tick = 0; tick < 2 * RUNS || queue.length > 0; tick++, now_us += SECOND_US) {
        enum sample sample = tick % 2 == 0 ? START : rand_r(&seed) % 50 == 0 ? EXIT_3 : SUCCESS;
        if (tick < 2 * RUNS) {
            failures += sample == EXIT_3;
            (void) add(jobs, sample, (uint16_t) (1 + tick / 2));
        }
        is_down ^= rand_r(&seed) % 200 == 0;
        for (const struct ping *ping; (ping = queue_begin(&queue, now_us));)
            if (is_down)
                (void) queue_finish(&queue, &unreachable, VERDICT_RETRY, now_us);
            else
                listen_to(&listener, ping);
        ck_assert_uint_le(json_object_size(saved), 3);
    }
    ck_assert_int_eq(listener.outcomes, RUNS);
    ck_assert_int_eq(listener.bad_outcomes, failures);
    ck_assert_int_eq(listener.last_run, RUNS);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("queue");
    TCase *tcase = tcase_create("queue");
    tcase_add_checked_fixture(tcase, set_up, NULL);
    ADD_TABLE_TEST(tcase, orders_and_collapses, stories);
    tcase_add_test(tcase, a_webhook_hears_everything);
    tcase_add_test(tcase, waits_for_the_commit);
    tcase_add_test(tcase, leaves_the_ping_in_flight_alone);
    tcase_add_test(tcase, backs_off_with_jitter);
    tcase_add_test(tcase, honours_retry_after);
    tcase_add_test(tcase, a_refusal_blocks_nothing);
    tcase_add_test(tcase, a_full_webhook_keeps_its_failures);
    tcase_add_test(tcase, a_full_outbox_collapses);
    tcase_add_test(tcase, a_dead_webhook_leaves_room_for_others);
    tcase_add_loop_test(tcase, accounts_for_every_outcome, 1, 9);
    suite_add_tcase(suite, tcase);
    return suite;
}
