/* Preloaded into the server, it makes the system call fail that a test has counted down to. See faults.rs. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum { NONE, ERROR, KILL, FULL };
static struct { int fault, steps_left; } *plan;

__attribute__((constructor)) static void map_plan(void) {
    int file = open(getenv("FAULT_PLAN"), O_RDWR);
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

/* A full disk stays full, and refuses only the calls that need room. */
static int fails(int needs_room) {
    int fault = plan ? plan->fault : NONE;
    if (fault == NONE || (fault == FULL && !needs_room)) return 0;
    int left = __atomic_sub_fetch(&plan->steps_left, 1, __ATOMIC_SEQ_CST);
    if (left > 0 || (left < 0 && fault != FULL)) return 0;
    if (fault == KILL) kill(getpid(), SIGKILL);
    errno = fault == FULL ? ENOSPC : EIO;
    return 1;
}

static int is_file(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

#define STEP(type, name, parameters, arguments, failure) \
    type name parameters { return failure ? -1 : REAL(name) arguments; }

STEP(ssize_t, write, (int fd, const void *data, size_t size), (fd, data, size), is_file(fd) && fails(1))
STEP(ssize_t, pwrite64, (int fd, const void *data, size_t size, off64_t at), (fd, data, size, at), fails(1))
STEP(int, mkdir, (const char *path, mode_t mode), (path, mode), access(path, F_OK) && fails(1))
STEP(int, fsync, (int fd), (fd), fails(0))
STEP(int, fdatasync, (int fd), (fd), fails(0))
STEP(int, rename, (const char *from, const char *to), (from, to), fails(0))
STEP(int, link, (const char *from, const char *to), (from, to), fails(0))
STEP(int, unlink, (const char *path), (path), fails(0))

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return flags & O_CREAT && fails(0) ? -1 : REAL(open64)(path, flags, mode);
}
