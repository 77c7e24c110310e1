/* The start of a shell line that runs the binary with little memory and processor time. The
 * stack's limit sizes those of threads, which count as data. */
#pragma once

#ifdef __SANITIZE_ADDRESS__ /* which reserves terabytes */
#define CAPPED(mib) "ulimit -t 100; exec $HBCRON"
#else
#define CAPPED(mib) "ulimit -t 30; ulimit -s 2048; ulimit -d $((" #mib " * 1024)); exec $HBCRON"
#endif
#define PLACES "--config hbcron.conf --state-dir state"
