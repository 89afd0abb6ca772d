// Preloaded, this makes every file system refuse locks and reserved room, as some network ones do.
#include <cerrno>

extern "C" int flock(int, int) {
    errno = ENOLCK;
    return -1;
}

extern "C" int posix_fallocate(int, long, long) {
    return EOPNOTSUPP;
}
