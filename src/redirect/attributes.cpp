// The calls that change a file's size, mode or times. Owners and extended attributes are left to the seccomp filter.
#include <sys/time.h>
#include <utime.h>

#include "redirect/calls.h"
#include "redirect/view.h"

using namespace tfmemprof::redirect;

namespace {

// Without a path, it is about the descriptor. `change` gets a path that is safe to change, and must not follow it.
template <class Change>
int change_own(int folder, const char* path, int flags, const Change& change) {
    Path opened;
    const bool is_open = path == nullptr || *path == '\0';
    if (is_open && !path_of_descriptor(folder, opened)) return fail(EBADF);
    Place place(is_open ? AT_FDCWD : folder, is_open ? opened.c_str() : path, (flags & AT_SYMLINK_NOFOLLOW) == 0);
    if (!place.own_content()) return -1;
    if (!place.exists()) return is_open ? 0 : fail(ENOENT);
    const bool is_ours = place.kind() == Place::Kind::kOwn;
    return is_ours && place.type() != S_IFLNK ? change(place.path()) : 0;
}

}  // namespace

TFMEMPROF_HOOK(int, truncate, const char* path, off_t size) {
    Place place(path);
    return place.prepare_to_open(O_WRONLY) ? kernel(SYS_truncate, place.path(), size) : -1;
}
TFMEMPROF_ALIAS(truncate64, truncate);

TFMEMPROF_HOOK(int, fchmodat, int folder, const char* path, mode_t mode, int flags) {
    if (!settings().is_active) return TFMEMPROF_NEXT(fchmodat)(folder, path, mode, flags);
    return change_own(folder, path, flags,
                      [&](const char* own) { return kernel_on_own_file(SYS_fchmodat, AT_FDCWD, own, mode); });
}

TFMEMPROF_HOOK(int, chmod, const char* path, mode_t mode) {
    return hook_fchmodat(AT_FDCWD, path, mode, 0);
}

TFMEMPROF_HOOK(int, fchmod, int file, mode_t mode) {
    return settings().is_active ? hook_fchmodat(file, nullptr, mode, 0) : kernel(SYS_fchmod, file, mode);
}

TFMEMPROF_HOOK(int, utimensat, int folder, const char* path, const timespec* times, int flags) {
    if (!settings().is_active) return kernel(SYS_utimensat, folder, path, times, flags);
    return change_own(folder, path, flags,
                      [&](const char* own) { return kernel_on_own_file(SYS_utimensat, AT_FDCWD, own, times); });
}

TFMEMPROF_HOOK(int, futimens, int file, const timespec* times) {
    return hook_utimensat(file, nullptr, times, 0);
}

TFMEMPROF_HOOK(int, utimes, const char* path, const timeval* times) {
    if (times == nullptr) return hook_utimensat(AT_FDCWD, path, nullptr, 0);
    const std::array<timespec, 2> exact{
        {{times[0].tv_sec, times[0].tv_usec * 1000}, {times[1].tv_sec, times[1].tv_usec * 1000}}};
    return hook_utimensat(AT_FDCWD, path, exact.data(), 0);
}

TFMEMPROF_HOOK(int, utime, const char* path, const utimbuf* times) {
    if (times == nullptr) return hook_utimes(path, nullptr);
    const std::array<timeval, 2> both{{{times->actime, 0}, {times->modtime, 0}}};
    return hook_utimes(path, both.data());
}
