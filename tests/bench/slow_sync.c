/* For LD_PRELOAD: a disk whose sync takes 20 ms longer. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int slowly(long call, int fd) {
    (void) nanosleep(&(struct timespec){ .tv_nsec = 20000000 }, NULL);
    return (int) syscall(call, fd);
}

int fsync(int fd) {
    return slowly(SYS_fsync, fd);
}

int fdatasync(int fildes) {
    return slowly(SYS_fdatasync, fildes);
}
