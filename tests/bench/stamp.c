/* The job. It is static and skips the C library's start-up, so that it reads the clock first and
 * costs every scheduler next to nothing. */
#include "bench/stamp.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
__asm__(".text\n.globl _start\n_start: mov %rsp, %rdi\ncall begin");
#elif defined(__aarch64__)
__asm__(".text\n.globl _start\n_start: mov x0, sp\nbl begin");
#else
#error "write an entry point that passes the stack pointer to begin"
#endif

/* The stack holds argc, then argv. */
__attribute__((used)) static void begin(char *const *stack) {
    struct stamp stamp = { 0 };
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &stamp.time);
    for (const char *digit = stack[3]; *digit; digit++)
        stamp.job = stamp.job * 10 + (*digit - '0');
    long fd = syscall(SYS_openat, AT_FDCWD, stack[2], O_WRONLY | O_APPEND);
    syscall(SYS_exit, syscall(SYS_write, fd, &stamp, sizeof stamp) != sizeof stamp);
}
