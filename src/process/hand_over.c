/* Children across an exec. They stay ours, and an exit meanwhile waits as a zombie, so only the
 * table has to cross. The reader is a later release: add keys, but change none. */
#include "process/children.h"

#include <curl/curl.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

static json_t *describe_descriptor(int fd) {
    (void) fcntl(fd, F_SETFD,
                 0); /* harmless if exec fails: children close all they are not given */
    return json_integer(fd);
}

/* -1 if it is not open. */
static int take_descriptor(const json_t *number) {
    int fd = json_is_integer(number) ? (int) json_integer_value(number) : -1;
    return fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 ? -1 : fd;
}

static json_t *describe_tag(const struct child_tag *tag) {
    char id[SD_ID128_STRING_MAX];
    return json_pack("{s:s, s:i, s:o, s:b}", "run_id", sd_id128_to_string(tag->run_id, id), "role",
                     (int) tag->role, "job", json_text(tag->job), "logs_output", tag->logs_output);
}

static int read_tag(const json_t *object, struct child_tag *tag) {
    const char *id = json_get_text(object, "run_id"), *job = json_get_text(object, "job");
    const int64_t role = json_get_integer(object, "role");
    if (!id || !job || role < CHILD_STEP || role > CHILD_MAIL)
        return -EINVAL;
    *tag = (struct child_tag){
        .role = (enum child_role) role,
        .logs_output = json_get_boolean(object, "logs_output"),
    };
    COPY_TEXT(tag->job, job);
    return sd_id128_from_string(id, &tag->run_id);
}

static json_t *describe_output(const struct output *output) {
    json_t *object = describe_tag(&output->tag);
    json_put(object, "fd", describe_descriptor(output->fd));
    json_put(object, "stderr", json_boolean(output->stream == STREAM_STDERR));
    json_put(object, "attached", json_boolean(output->holder));
    if (output->unfinished.size > 0) { /* percent-encoded, since it need not be text */
        char *encoded =
            must(curl_easy_escape(NULL, output->unfinished.data, (int) output->unfinished.size));
        json_put_text(object, "unfinished", encoded);
        curl_free(encoded);
    }
    return object;
}

static int take_output(struct processes *processes, const json_t *object) {
    struct output model = {
        .fd = take_descriptor(json_object_get(object, "fd")),
        .stream = json_get_boolean(object, "stderr") ? STREAM_STDERR : STREAM_STDOUT,
    };
    if (model.fd < 0 || read_tag(object, &model.tag) < 0)
        return -EINVAL;
    struct child *child = child_by_tag(processes, &model.tag);
    if (child && json_get_boolean(object, "attached") && !child->outputs[model.stream])
        model.holder = &child->outputs[model.stream];
    const char *encoded = json_get_text(object, "unfinished");
    if (encoded) {
        int size;
        char *bytes = must(curl_easy_unescape(NULL, encoded, 0, &size));
        buffer_add(&model.unfinished, bytes, (size_t) size);
        curl_free(bytes);
    }
    return outputs_adopt(&processes->outputs, &model);
}

static json_t *describe_exit(const struct child_exit *exit) {
    json_t *object = json_object();
    json_put_integer(object, "exit_code", exit->exit_code);
    json_put_integer(object, "signal", exit->signal);
    json_put(object, "timed_out", json_boolean(exit->timed_out));
    json_put(object, "stopped", json_boolean(exit->stopped));
    json_put_integer(object, "duration_us", exit->duration_us);
    json_put_integer(object, "cpu_us", exit->cpu_us);
    json_put_integer(object, "max_rss_kb", exit->max_rss_kb);
    json_put_text(object, "error", exit->error);
    return object;
}

static struct child_exit read_exit(const json_t *object) {
    struct child_exit exit = {
        .exit_code = (int32_t) json_get_integer(object, "exit_code"),
        .signal = (int32_t) json_get_integer(object, "signal"),
        .timed_out = json_get_boolean(object, "timed_out"),
        .stopped = json_get_boolean(object, "stopped"),
        .duration_us = json_get_integer(object, "duration_us"),
        .cpu_us = json_get_integer(object, "cpu_us"),
        .max_rss_kb = json_get_integer(object, "max_rss_kb"),
    };
    const char *error = json_get_text(object, "error");
    COPY_TEXT(exit.error, error ? error : "");
    return exit;
}

static json_t *describe_process(pid_t pid, int64_t started_us) {
    return json_pack("{s:i, s:I}", "pid", pid, "started_us", (json_int_t) started_us);
}

static struct task read_process(const json_t *object) {
    return (struct task){
        .pid = (pid_t) json_get_integer(object, "pid"),
        .started_us = json_get_integer(object, "started_us"),
    };
}

static json_t *describe_child(const struct child *child) {
    json_t *object = describe_tag(&child->tag), *members = json_array();
    json_put_integer(object, "state", child->state);
    json_put(object, "leader", describe_process(child->leader, child->started_us));
    json_put(object, "unreaped", json_boolean(child->unreaped));
    json_put_integer(object, "deadline_us", child->deadline_us);
    json_put_integer(object, "grace_us", child->grace_us);
    json_put(object, "exit", describe_exit(&child->exit));
    for (size_t i = 0; i < child->members.count; i++) {
        const struct task *member = &child->members.items[i];
        (void) json_array_append_new(members, describe_process(member->pid, member->started_us));
    }
    json_put(object, "members", members);
    if (child->is_survivor)
        json_put(object, "old_session",
                 describe_process(child->old_session.leader, child->old_session.started_us));
    return object;
}

static int take_child(struct processes *processes, const json_t *object) {
    struct child_tag tag;
    const int64_t state = json_get_integer(object, "state");
    const struct task leader = read_process(json_object_get(object, "leader"));
    const json_t *exit = json_object_get(object, "exit");
    if (read_tag(object, &tag) < 0 || state < CHILD_RUNNING || state > CHILD_ENDED || !exit ||
        leader.pid < 0 || leader.pid == 1)
        return -EINVAL;
    struct child *child = child_add(processes, &tag);
    child->state = (enum child_state) state;
    child_set_leader(processes, child, leader.pid);
    child->started_us = leader.started_us;
    child->unreaped = leader.pid > 0 && json_get_boolean(object, "unreaped");
    child->deadline_us = json_get_integer(object, "deadline_us");
    child->grace_us = json_get_integer(object, "grace_us");
    child->exit = read_exit(exit);
    const json_t *members = json_object_get(object, "members");
    for (size_t i = 0; i < json_array_size(members); i++)
        *APPEND(child->members.items, child->members.count) =
            read_process(json_array_get(members, i));
    const json_t *old_session = json_object_get(object, "old_session");
    const struct task old = read_process(old_session);
    child->is_survivor = old_session;
    child->old_session = (struct session){ .leader = old.pid, .started_us = old.started_us };
    return 0;
}

json_t *processes_hand_over(struct processes *processes) {
    json_t *children = json_array(), *outputs = json_array(), *hidden = json_array();
    const struct child *child;
    TAILQ_FOREACH(child, &processes->children, link)
        (void) json_array_append_new(children, describe_child(child));
    const struct output *output;
    TAILQ_FOREACH(output, &processes->outputs.attached, link)
        (void) json_array_append_new(outputs, describe_output(output));
    TAILQ_FOREACH(output, &processes->outputs.leftovers, link)
        (void) json_array_append_new(outputs, describe_output(output));
    for (size_t i = 0; i < processes->hidden_variables.count; i++)
        (void) json_array_append_new(hidden, json_text(processes->hidden_variables.items[i]));
    return json_pack("{s:o, s:o, s:o, s:[oo], s:I}", "children", children, "outputs", outputs,
                     "hidden_variables", hidden, "reports",
                     describe_descriptor(processes->reports[0]),
                     describe_descriptor(processes->reports[1]), "given_limit",
                     (json_int_t) processes->origin.given_limit.rlim_cur);
}

/* What jobs start from, which the old program had changed before this one could note it. */
static int take_origin(struct processes *processes, const json_t *handed) {
    const json_t *reports = json_object_get(handed, "reports");
    const json_t *hidden = json_object_get(handed, "hidden_variables");
    const int ends[] = {
        take_descriptor(json_array_get(reports, 0)),
        take_descriptor(json_array_get(reports, 1)),
    };
    const rlim_t given = (rlim_t) json_get_integer(handed, "given_limit");
    if (ends[0] < 0 || ends[1] < 0 || given == 0)
        return -EINVAL;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        closep(&processes->reports[i]);
        processes->reports[i] = ends[i];
    }
    if (given <= processes->origin.given_limit.rlim_max)
        processes->origin.given_limit.rlim_cur = given;
    CLEANUP(strings_free) struct strings names = { 0 };
    for (size_t i = 0; json_is_string(json_array_get(hidden, i)); i++)
        strings_add(&names, xstrdup(json_string_value(json_array_get(hidden, i))));
    processes_hide_variables(processes, &names);
    return 0;
}

/* Goes on past a fault, to lose as little as it can. */
static int take_each(struct processes *processes, const json_t *array,
                     int (*take)(struct processes *, const json_t *), int error) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        int r = take(processes, json_array_get(array, i));
        error = r < 0 ? r : error;
    }
    return error;
}

int processes_take_over(struct processes *processes, const json_t *handed, struct cause *cause) {
    int r = take_origin(processes, handed);
    r = take_each(processes, json_object_get(handed, "children"), take_child, r);
    r = take_each(processes, json_object_get(handed, "outputs"), take_output, r);
    children_wake_by(processes, 0);
    return r < 0 ? cause_set(cause, r, "cannot take over every running job: %s", strerror(-r)) : 0;
}
