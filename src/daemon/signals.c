#include "daemon/signals.h"

#include "base/memory.h"

#include <signal.h>
#include <string.h>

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

int signals_new_loop(sd_event_signal_handler_t handler, void *context, sd_event **ret,
                     struct cause *cause) {
    int r = sd_event_new(ret);
    for (size_t i = 0; i < COUNT_OF(watched) && r >= 0; i++)
        r = sd_event_add_signal(*ret, NULL, watched[i], handler, context);
    return r < 0 ? cause_set(cause, r, "cannot make the event loop: %s", strerror(-r)) : 0;
}
