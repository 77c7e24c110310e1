/* The mail about a run. Only names that the configuration has checked go into its header. */
#include "engine/internal.h"

#include <string.h>

enum {
    MAIL_LINE_BYTES = 990, /* SMTP allows 998, and some servers refuse the whole mail past that */
};

static void add_folded(struct buffer *out, const char *text) {
    while (*text != '\0') {
        size_t size = strcspn(text, "\n");
        if (size > MAIL_LINE_BYTES)
            for (size = MAIL_LINE_BYTES; (text[size] & 0xc0) == 0x80;)
                size--;
        buffer_add(out, text, size);
        buffer_add_text(out, "\n");
        text += size + (text[size] == '\n');
    }
}

char *mail_compose(const struct event *event, const char *node_name) {
    const struct run_record *run = event->run;
    struct buffer mail = { 0 };
    buffer_printf(&mail,
                  "To: %s\n"
                  "Subject: [hbcron] %s on %s: %s\n"
                  "MIME-Version: 1.0\n"
                  "Content-Type: text/plain; charset=UTF-8\n"
                  "Content-Transfer-Encoding: 8bit\n"
                  "Auto-Submitted: auto-generated\n\n",
                  event->job->options->mail_to, run->job, node_name, result_names[run->result]);

    CLEANUP(freep) char *summary = run_summary(run);
    CLEANUP(buffer_free) struct buffer body = { 0 };
    text_add_clean(&body, summary, strlen(summary));
    buffer_printf(&body, "\n\nJob:       %s\nScheduled: %s\nRun:       %s\n", run->job,
                  time_format(run->scheduled, 0).text, SD_ID128_TO_UUID_STRING(run->id));
    if (event->output_size > 0) {
        buffer_add_text(&body, event->output_size < OUTPUT_TAIL_BYTES ? "\nOutput:\n\n"
                                                                      : "\nOutput, its end:\n\n");
        text_add_clean(&body, event->output, event->output_size);
    }
    add_folded(&mail, body.data);
    return buffer_take(&mail);
}
