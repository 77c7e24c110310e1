/* A number of seats, given out in order of arrival: a `lock` has one, `max_running` many. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

struct ticket {
    struct gate *gate; /* NULL unless it is seated or in line */
    bool is_seated;
    TAILQ_ENTRY(ticket) link;
};

struct gate {
    uint32_t seats, taken;
    TAILQ_HEAD(, ticket) line;
};

void gate_init(struct gate *gate, uint32_t seats);
bool gate_has_room(const struct gate *gate);
/* Seats the ticket, or puts it in line, unless it is there already. Yields whether it is seated.
 * `by_force` is for a run that exists, room or not. */
bool gate_enter(struct gate *gate, struct ticket *ticket, bool by_force);
void gate_leave(struct ticket *ticket);
/* Seats the first in line if there is room, and yields it; else NULL. */
struct ticket *gate_admit(struct gate *gate);
