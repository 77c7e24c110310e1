/* Preloaded, it shifts one process's wall clock, with the timer that follows it. The shift is the
 * target of the link SHIFT_LINK, in microseconds. A change cancels the timer, as a real step does.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define MILLION INT64_C(1000000)

static const char *link_path;
static _Atomic int64_t shift_us;
static _Atomic int timer_fd = -1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards what follows */
static struct timespec deadline;                         /* by the shifted clock */
static bool is_cancelled;

static int64_t read_shift(void) {
    char text[32] = "";
    return readlink(link_path, text, sizeof text - 1) > 0 ? strtoll(text, NULL, 10) : shift_us;
}

static struct timespec moved(struct timespec time, int64_t by_us) {
    int64_t nanoseconds = time.tv_nsec + (by_us % MILLION + MILLION) * 1000;
    time.tv_sec += by_us / MILLION - 1 + nanoseconds / (1000 * MILLION);
    time.tv_nsec = nanoseconds % (1000 * MILLION);
    return time;
}

static int arm(struct timespec time) {
    return (int) syscall(SYS_timerfd_settime, timer_fd, TFD_TIMER_ABSTIME,
                         &(struct itimerspec){ .it_value = time }, NULL);
}

static void *follow_link(void *unused) {
    for (;; usleep(5000)) {
        int64_t fresh_us = read_shift();
        if (fresh_us == shift_us)
            continue;
        pthread_mutex_lock(&lock);
        shift_us = fresh_us;
        is_cancelled = arm((struct timespec){ .tv_sec = 1 }) == 0;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

__attribute__((constructor)) static void begin(void) {
    link_path = getenv("SHIFT_LINK");
    if (!link_path)
        abort();
    shift_us = read_shift();
    unsetenv("LD_PRELOAD"); /* jobs tell the true time */

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_create(&(pthread_t){ 0 }, NULL, follow_link, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Releases the lock. Like the kernel, it leaves the timer armed and tells of a step once. */
static int arm_and_tell(void) {
    int r = arm(moved(deadline, -shift_us));
    bool was_cancelled = is_cancelled;
    is_cancelled = false;
    pthread_mutex_unlock(&lock);
    if (was_cancelled)
        errno = ECANCELED;
    return was_cancelled ? -1 : r;
}

// NOLINTBEGIN(*-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *ret) {
    int r = (int) syscall(SYS_clock_gettime, clock, ret);
    if (r == 0 && clock == CLOCK_REALTIME)
        *ret = moved(*ret, shift_us);
    return r;
}

int timerfd_settime(int fd, int flags, const struct itimerspec *when, struct itimerspec *old) {
    if (!(flags & TFD_TIMER_CANCEL_ON_SET))
        return (int) syscall(SYS_timerfd_settime, fd, flags, when, old);
    pthread_mutex_lock(&lock);
    timer_fd = fd;
    deadline = when->it_value;
    return arm_and_tell();
}

ssize_t read(int fd, void *to, size_t size) {
    if (fd == timer_fd) {
        pthread_mutex_lock(&lock);
        if (is_cancelled)
            return arm_and_tell();
        pthread_mutex_unlock(&lock);
    }
    return syscall(SYS_read, fd, to, size);
}
// NOLINTEND(*-inconsistent-declaration-parameter-name)
