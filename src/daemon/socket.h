/* The control socket's place, and how processes find out who has the state folder.
 *
 * A client sends one JSON object on a line and reads such lines back until the connection ends. A
 * reply that has "size" is followed by that many raw bytes of a job's output. */
#pragma once

#include "base/cause.h"

#include <stdbool.h>
#include <sys/socket.h>

/* Each yields a descriptor. Only the holder of the lock may listen. */
int socket_listen(const char *state_dir, struct cause *cause);
/* -ECONNREFUSED if no daemon runs. */
int socket_connect(const char *state_dir, struct cause *cause);
void socket_remove(const char *state_dir);
/* The pid is 0 for one in another container, and the ids are -1 if they cannot be had. */
struct ucred socket_peer(int fd);

/* Yields the state folder's lock or, setting `*ret_is_daemon`, a connection to the daemon that has
 * it. Waits, and says so, while a command without a daemon holds it; -EINTR if a blocked INT or
 * TERM comes meanwhile. */
int socket_connect_or_lock(const char *state_dir, bool *ret_is_daemon, struct cause *cause);
