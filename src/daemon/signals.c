#include "daemon/signals.h"

#include "base/memory.h"

#include <signal.h>

static const int watched[] = { SIGHUP, SIGINT, SIGTERM };

void signals_block(void) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        sigaddset(&set, watched[i]);
    (void) sigprocmask(SIG_BLOCK, &set, NULL);
    (void) signal(SIGPIPE, SIG_IGN);
    (void) signal(SIGXFSZ, SIG_IGN);
}

int signals_watch(sd_event *loop, sd_event_signal_handler_t handler, void *context) {
    int r = 0;
    for (size_t i = 0; i < COUNT_OF(watched) && r >= 0; i++)
        r = sd_event_add_signal(loop, NULL, watched[i], handler, context);
    return r;
}
