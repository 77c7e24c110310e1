#include "config/inspect.h"

#include "config/keys.h"

void config_add_problem(struct config *config, size_t number, bool is_error, const char *format,
                        ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *message = xvasprintf(format, arguments);
    va_end(arguments);
    CLEANUP(freep) char *named = xasprintf("%s: %s", config->jobs[number]->name, message);
    const struct origin *origin = &config->memory->origins[number];
    problem_add(config, config->memory->paths + origin->file_at, origin->line, is_error, named);
}

json_t *config_job_to_json(const struct config *config, size_t number) {
    const struct job *job = config->jobs[number];
    const struct origin *origin = &config->memory->origins[number];
    json_t *object = json_object(), *steps = json_array();
    json_put_text(object, "name", job->name);
    json_put_text(object, "file", config->memory->paths + origin->file_at);
    json_put_integer(object, "line", origin->line);
    json_put_text(object, "schedule", schedule_text(job->schedule));
    json_put(object, "command", json_text(job->step_count == 1 ? job_step(job, 0) : NULL));
    for (uint32_t step = 0; step < job->step_count; step++)
        json_array_append_new(steps, json_text(job_step(job, step)));
    json_put(object, "steps", steps);
    for (size_t i = KEY_FIRST_OPTION; i < job_keys.count; i++) {
        const struct key *key = &job_keys.keys[i];
        json_put(object, key->name, key->type->show(key, (char *) job->options + key->offset));
    }
    return object;
}
