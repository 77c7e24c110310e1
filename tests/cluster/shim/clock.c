/* Preloaded, it moves one process's wall clock by SKEW seconds, with the timer that follows it. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

static long skew;

__attribute__((constructor)) static void begin(void) {
    skew = strtol(getenv("SKEW"), NULL, 10);
    unsetenv("LD_PRELOAD"); /* jobs tell the true time */
}

int clock_gettime(clockid_t clock, struct timespec *ret) {
    int r = (int) syscall(SYS_clock_gettime, clock, ret);
    if (r == 0 && clock == CLOCK_REALTIME)
        ret->tv_sec += skew;
    return r;
}

int timerfd_settime(int fd, int flags, const struct itimerspec *when, struct itimerspec *old) {
    struct itimerspec moved = *when;
    if (flags & TFD_TIMER_CANCEL_ON_SET)
        moved.it_value.tv_sec -= skew;
    return (int) syscall(SYS_timerfd_settime, fd, flags, &moved, old);
}
