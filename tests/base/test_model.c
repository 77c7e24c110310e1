#include "model/event.h"
#include "support/instance.h"

#define EXITED(code) .exit_code = (code), .attempt = 1

static const struct {
    struct run_record run;
    const char *summary, *fields;
    int status;
} endings[] = {
    { { .result = RESULT_SUCCESS, EXITED(0), .duration_us = 1250000 },
      "success: exit code 0, after 1.2s",
      "result=success exit_code=0 duration_ms=1250 attempt=1",
      0 },
    { { .result = RESULT_SUCCESS, EXITED(24) }, "success: exit code 24", "exit_code=24", 0 },
    { { .result = RESULT_FAILURE, .exit_code = 3, .attempt = 2, .steps_done = 1, .step_count = 3 },
      "failure: exit code 3, in step 2 of 3, on attempt 2",
      "step=2 attempt=2",
      3 },
    { { .result = RESULT_FAILURE, EXITED(-1), .signal = SIGSEGV },
      "failure: signal SIGSEGV",
      "signal=11",
      139 },
    { { .result = RESULT_FAILURE, EXITED(-1), .detail = "no such user" },
      "failure: no such user",
      "detail='no such user'",
      1 },
    { { .result = RESULT_TIMEOUT, EXITED(0) }, "timeout: exit code 0", "result=timeout", 1 },
    { { .result = RESULT_MISSED, .reason = REASON_OVERLAP, .missed_count = 1 },
      "missed: 1970-01-01T00:00:00Z (overlap: ",
      "result=missed reason=overlap count=1",
      1 },
    { { .result = RESULT_MISSED,
        .reason = REASON_DOWNTIME,
        .missed_count = 1000,
        .last_missed = 60,
        .count_is_lower_bound = true },
      "missed: at least 1000 occurrences from 1970-01-01T00:00:00Z to 1970-01-01T00:01:00Z "
      "(downtime: ",
      "count=1000 count_is_lower_bound last_scheduled=1970-01-01T00:01:00Z",
      1 },
};

START_TEST(a_result_in_words_fields_and_status) {
    const struct run_record *run = &endings[_i].run;
    const char *summary = keep(run_summary(run));
    ck_assert_msg(text_starts_with(summary, endings[_i].summary), "%s", summary);
    CLEANUP(json_decrefp) json_t *object = json_object();
    run_put_json(run, object);
    ASSERT_MATCHES(object, endings[_i].fields);
    ck_assert_int_eq(object_matches(object, "exit_code"),
                     run->result != RESULT_MISSED && run->exit_code >= 0);
    ck_assert_int_eq(run_exit_status(run), endings[_i].status);
}
END_TEST

static const struct {
    struct run_record run;
    const char *fields;
    enum event_kind kind;
    bool begins_run;
} events[] = {
    { { .attempt = 1, .job = "a", .id.bytes = { 0xab }, .timezone = "UTC" },
      "event=run.started level=info msg=started job=a timezone=UTC trigger=schedule "
      "run_id=ab000000-0000-0000-0000-000000000000 scheduled=1970-01-01T00:00:00Z",
      EVENT_STARTED,
      true },
    { { .attempt = 1, .steps_done = 1, .step_count = 2 },
      "msg='started step 2 of 2'",
      EVENT_STARTED,
      false },
    { { .attempt = 2, .trigger = TRIGGER_MANUAL },
      "msg='started, attempt 2 (manual)'",
      EVENT_STARTED,
      false },
    { { .result = RESULT_FAILURE, EXITED(1), .due_us = MINUTE_US },
      "event=run.retrying level=warning msg~'again at 1970-01-01T00:01:00Z'",
      EVENT_RETRYING,
      false },
    { { .result = RESULT_SUCCESS, EXITED(0) },
      "event=run.finished level=info",
      EVENT_FINISHED,
      false },
    { { .result = RESULT_KILLED, EXITED(0) },
      "event=run.finished level=error",
      EVENT_FINISHED,
      false },
    { { .result = RESULT_MISSED, .reason = REASON_OVERLAP },
      "event=run.missed level=warning",
      EVENT_MISSED,
      false },
};

START_TEST(an_event_as_the_log_has_it) {
    struct event event = { .kind = events[_i].kind, .run = &events[_i].run };
    CLEANUP(json_decrefp) json_t *entry = event_to_json(&event);
    ASSERT_MATCHES(entry, events[_i].fields);
    ck_assert_int_eq(event_begins_run(&event), events[_i].begins_run);
}
END_TEST

static struct job *job_of_two_steps(void) {
    CLEANUP(schedule_unrefp) struct schedule *schedule = NULL;
    struct cause cause;
    ck_assert_int_eq(schedule_parse("@daily", &schedule, &cause), 0);
    CLEANUP(job_options_unrefp) struct job_options *options = job_options_new();
    CLEANUP(strings_free) struct strings steps = { 0 };
    strings_add(&steps, xstrdup("dump"));
    strings_add(&steps, xstrdup("upload"));
    return job_new("backup", schedule, options, &steps);
}

START_TEST(a_job_owns_what_it_was_made_of) {
    CLEANUP(job_unrefp) struct job *job = job_of_two_steps();
    job_unref(job_ref(job));
    ck_assert_str_eq(job->name, "backup");
    ck_assert_str_eq(job_step(job, 0), "dump");
    ck_assert_str_eq(job_step(job, 1), "upload");
    ck_assert_str_eq(schedule_text(job->schedule), "@daily");
}
END_TEST

START_TEST(retry_delays_double_up_to_an_hour) {
    CLEANUP(job_unrefp) struct job *job = job_of_two_steps();
    ck_assert_int_eq(job_retry_delay_us(job, 1), 10 * SECOND_US);
    ck_assert_int_eq(job_retry_delay_us(job, 3), 40 * SECOND_US);
    ck_assert_int_eq(job_retry_delay_us(job, UINT32_MAX), HOUR_US);
}
END_TEST

START_TEST(names_stay_text_in_a_url) {
    ck_assert_str_eq(keep(job_fill_url("http://h/{node}/{job}?{x}", "a.b", "n /{job}")),
                     "http://h/n%20%2F%7Bjob%7D/a.b?{x}");
}
END_TEST

START_TEST(exit_codes_are_a_set) {
    struct exit_codes codes = { 0 };
    exit_codes_add(&codes, 0);
    exit_codes_add(&codes, 255);
    for (int32_t code = -1; code <= 256; code++)
        ck_assert_int_eq(exit_codes_contain(&codes, code), code == 0 || code == 255);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("model");
    TCase *tcase = tcase_create("model");
    ADD_TABLE_TEST(tcase, a_result_in_words_fields_and_status, endings);
    ADD_TABLE_TEST(tcase, an_event_as_the_log_has_it, events);
    tcase_add_test(tcase, a_job_owns_what_it_was_made_of);
    tcase_add_test(tcase, retry_delays_double_up_to_an_hour);
    tcase_add_test(tcase, names_stay_text_in_a_url);
    tcase_add_test(tcase, exit_codes_are_a_set);
    suite_add_tcase(suite, tcase);
    return suite;
}
