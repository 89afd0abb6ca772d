// Making a part of the view the dry run's own, before it is changed.
#include <dirent.h>
#include <sys/file.h>

#include <cstdio>
#include <ctime>

#include "redirect/calls.h"
#include "redirect/view.h"

namespace tfmemprof::redirect {
namespace {

// Against the job's other threads and processes. Readers need none, as each change is one rename.
class Lock {
public:
    Lock() : file_(kernel(SYS_open, Path(settings().scratch, "/view-lock").c_str(), O_RDWR | O_CLOEXEC)) {
        while (::flock(file_, LOCK_EX) != 0 && errno == EINTR) {
        }
    }
    // A fork may have the descriptor too.
    ~Lock() { ::flock(file_, LOCK_UN); }

private:
    Descriptor file_;
};

// Stops at the first entry for which `visit` gives false. A folder that cannot be listed has none.
template <class Visit>
bool for_each_entry(const char* path, const Visit& visit) {
    const Descriptor folder(kernel(SYS_open, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder < 0) return errno == EACCES;
    alignas(dirent64) std::array<char, 4096> entries;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (const int size = kernel(SYS_getdents64, int{folder}, entries.data(), entries.size())) {
        if (size < 0) return false;
        for (int offset = 0; offset < size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + offset);
            offset += entry->d_reclen;
            const std::string_view name = entry->d_name;
            if (name != "." && name != ".." && !visit(name)) return false;
        }
    }
    return true;
}

bool fill_with_stubs(const Path& draft, std::string_view real) {
    return kernel(SYS_mkdir, draft.c_str(), S_IRWXU) == 0 && for_each_entry(Path(real).c_str(), [&](auto name) {
               const Path target(kStub, real, "/", name);
               return after(target, kStub.size()) == settings().scratch.view() ||
                      kernel(SYS_symlink, target.c_str(), Path(draft, "/", name).c_str()) == 0;
           });
}

bool copy_file(const Path& draft, const char* real, bool is_kept) {
    const Descriptor copy(kernel(SYS_open, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR));
    if (copy < 0 || !is_kept) return copy >= 0;
    const Descriptor original(kernel(SYS_open, real, O_RDONLY | O_CLOEXEC));
    return original >= 0 && copy_bytes(original, copy);
}

// Puts a file's copy or a folder's counterpart in the place of its stub. Its parent is the dry run's own.
bool replace_stub(std::string_view name, bool is_kept) {
    const Lock lock;
    const Place place(Path(name).c_str(), false);
    if (place.kind() != Place::Kind::kReal) return static_cast<bool>(place);
    struct stat status{};
    if (kernel(SYS_lstat, place.path(), &status) != 0) return false;
    const bool is_folder = S_ISDIR(status.st_mode);
    timespec now{};
    ::clock_gettime(CLOCK_MONOTONIC, &now);
    const Path draft(settings().scratch, "/draft-", now.tv_sec, "-", now.tv_nsec);
    if (is_folder ? !fill_with_stubs(draft, name.empty() ? "" : place.path())
                  : !copy_file(draft, place.path(), is_kept))
        return false;
    const std::array times{status.st_atim, status.st_mtim};
    kernel_on_own_file(SYS_fchmodat, AT_FDCWD, draft.c_str(), (status.st_mode & ALLPERMS) | (is_folder ? S_IRWXU : 0));
    kernel_on_own_file(SYS_utimensat, AT_FDCWD, draft.c_str(), times.data());
    const Path own(settings().files, name);
    if (kernel(SYS_renameat2, AT_FDCWD, draft.c_str(), AT_FDCWD, own.c_str(), RENAME_EXCHANGE) == 0)
        return kernel(SYS_unlink, draft.c_str()) == 0;
    // NFS cannot exchange, and an unlisted folder has no stub.
    if (is_folder) kernel(SYS_unlink, own.c_str());
    return kernel(SYS_rename, draft.c_str(), own.c_str()) == 0;
}

bool own_folders_down_to(std::string_view name) {
    if (Place(Path(name).c_str()).kind() == Place::Kind::kOwn) return true;
    for (size_t end = 0; end <= name.size(); ++end) {
        if ((end == name.size() || name[end] == '/') && !replace_stub({name.data(), end}, true)) return false;
    }
    return true;
}

}  // namespace

bool copy_bytes(int from, int to) {
    constexpr size_t kPiece = size_t{1} << 30U;
    // The first shares the blocks where the file system can, but stays within one.
    while (kernel(SYS_copy_file_range, from, nullptr, to, nullptr, kPiece, 0L) > 0) {
    }
    int count = 0;
    while ((count = kernel(SYS_sendfile, to, from, nullptr, kPiece)) > 0) {
    }
    return count == 0;
}

bool Place::own_entry() {
    if (!*this || kind_ != Kind::kReal) return static_cast<bool>(*this);
    const std::string_view parent = parent_of(name_);
    if (kernel(SYS_access, Place(Path(parent).c_str()).path(), W_OK) != 0 || !own_folders_down_to(parent)) return false;
    actual_.assign(settings().files, name_);
    return true;
}

bool Place::own_new_entry() {
    return exists_ ? static_cast<bool>(*this) : own_entry();
}

bool Place::own_content(bool is_kept) {
    if (!*this || kind_ != Kind::kReal || !exists_) return static_cast<bool>(*this);
    if (const mode_t found = type(); found != S_IFREG && found != S_IFDIR) return true;
    if (!own_folders_down_to(parent_of(name_)) || !replace_stub(name_, is_kept)) return false;
    kind_ = Kind::kOwn;
    actual_.assign(settings().files, name_);
    return true;
}

// Only files are ever away from their real path, so a folder's descriptor always tells its name.
bool Place::own_tree() {
    if (!is_in_view() || type() != S_IFDIR) return true;
    return own_content() &&
           for_each_entry(path(), [&](auto entry) { return Place(Path(name_, "/", entry).c_str(), false).own_tree(); });
}

bool Place::prepare_to_open(int flags) {
    if (!*this || !is_in_view() || (flags & O_PATH) != 0) return static_cast<bool>(*this);
    if (!exists_) return (flags & O_CREAT) == 0 || own_entry();
    if ((flags & O_TMPFILE) == O_TMPFILE) return own_content();
    const bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0;
    const bool must_be_new = (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0;
    if (!writes || must_be_new || kind_ == Kind::kOwn || type() != S_IFREG) return true;
    return kernel(SYS_access, path(), W_OK) == 0 && own_content((flags & O_TRUNC) == 0);
}

}  // namespace tfmemprof::redirect
