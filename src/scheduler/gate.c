#include "scheduler/gate.h"

#include <stddef.h>

void gate_init(struct gate *gate, uint32_t seats) {
    *gate = (struct gate){ .seats = seats };
    TAILQ_INIT(&gate->line);
}

bool gate_has_room(const struct gate *gate) {
    return gate->taken < gate->seats;
}

static void seat(struct ticket *ticket) {
    ticket->is_seated = true;
    ticket->gate->taken++;
}

bool gate_enter(struct gate *gate, struct ticket *ticket, bool by_force) {
    if (ticket->gate)
        return ticket->is_seated;
    ticket->gate = gate;
    if (by_force || gate_has_room(gate))
        seat(ticket);
    else
        TAILQ_INSERT_TAIL(&gate->line, ticket, link);
    return ticket->is_seated;
}

void gate_leave(struct ticket *ticket) {
    if (ticket->is_seated)
        ticket->gate->taken--;
    else
        TAILQ_REMOVE(&ticket->gate->line, ticket, link);
    *ticket = (struct ticket){ 0 };
}

struct ticket *gate_admit(struct gate *gate) {
    struct ticket *first = TAILQ_FIRST(&gate->line);
    if (!first || !gate_has_room(gate))
        return NULL;
    TAILQ_REMOVE(&gate->line, first, link);
    seat(first);
    return first;
}
