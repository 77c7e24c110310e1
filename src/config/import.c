/* A crontab's sections, written out as INI. */
#include "config/crontab.h"
#include "config/crontab_place.h"
#include "config/files.h"
#include "config/jobs.h"

#include <string.h>

/* Comments stand directly above their job. */
static void begin_paragraph(struct load *load) {
    if (load->import_follows_job)
        (void) fputc('\n', load->import_to);
    load->import_follows_job = false;
}

static void write_comment(struct load *load, const char *line, bool is_faulty) {
    begin_paragraph(load);
    (void) fprintf(load->import_to, "%s%s\n", is_faulty ? "# NOT IMPORTED: " : "", line);
}

static bool write_job(struct load *load, const struct section *section) {
    CLEANUP(job_unrefp) struct job *job = jobs_build(load, section);
    if (!job)
        return false;
    begin_paragraph(load);
    (void) fprintf(load->import_to, "[%s]\n", section->name);
    for (size_t i = 0; i < section->entry_count; i++)
        (void) fprintf(load->import_to, "%-9s = %s\n", section->entries[i].key,
                       section->entries[i].value);
    load->import_follows_job = true;
    return true;
}

struct config *config_import(const char *path, bool is_system, const char *owner, FILE *out) {
    struct load load = load_begin(&(struct config_sources){ 0 }, NULL);
    load.import_to = out;
    CLEANUP(freep)
    char *text =
        strcmp(path, "-") == 0 ? files_read_input(&load) : files_read_text(&load, path, TRUST_ANY);
    if (text && owner && (is_system || crontab_is_system(path)))
        load_error(&load, 0, "a system crontab names each job's user, so --user cannot apply");
    else if (text)
        crontab_read(&load, text,
                     &(struct crontab_options){ is_system, owner, write_job, write_comment });
    return load_end(&load);
}
