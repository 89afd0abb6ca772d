// Finding a path in the view.
#include "redirect/view.h"

#include "redirect/calls.h"

namespace tfmemprof::redirect {
namespace {

constexpr int kMostLinks = 40;

// Before there are threads.
[[gnu::constructor]] void read_settings() {
    settings();
}

}  // namespace

Settings::Settings() {
    Dl_info self{};
    if (::dladdr(reinterpret_cast<void*>(&read_settings), &self) == 0) return;
    library.assign(self.dli_fname);
    scratch.assign(parent_of(library));
    files.assign(scratch, "/files");
    is_active = kernel(SYS_access, Path(scratch, "/view-lock").c_str(), F_OK) == 0;
}

const Settings& settings() {
    static const Settings kSettings;
    return kSettings;
}

bool read_link(const char* link, Path& target) {
    const int size = kernel(SYS_readlink, link, target.data(), Path::kRoom);
    target.cut(size < 0 ? 0 : static_cast<size_t>(size));
    return size >= 0;
}

bool path_of_descriptor(int descriptor, Path& path) {
    if (descriptor != AT_FDCWD) return read_link(Path("/proc/self/fd/", descriptor).c_str(), path);
    const int size = kernel(SYS_getcwd, path.data(), Path::kRoom);
    path.cut(size <= 0 ? 0 : static_cast<size_t>(size - 1));
    return size > 0;
}

std::string_view name_of(std::string_view path) {
    const std::string_view files = settings().files;
    if (!settings().is_active || !is_within(path, files)) return path;
    return path == files ? "/" : after(path, files.size());
}

Place::Place(int folder, const char* path, bool follows) : given_(path) {
    if (!settings().is_active || path == nullptr || *path == '\0') return;
    const int before = errno;
    Path rest;
    if (*path == '/' || (path_of_descriptor(folder, actual_) && actual_.view().starts_with('/'))) {
        *path == '/' ? rest.assign(name_of(path)) : rest.assign(name_of(actual_), "/", path);
        const bool wants_folder = rest.view().ends_with('/') || rest.view().ends_with("/.");
        for (int turns = 0; !walk(rest, follows || wants_folder) && error_ == 0;) {
            if (!name_.view().empty() && ++turns > kMostLinks) error_ = ELOOP;
        }
        if (wants_folder && error_ == 0 && exists_ && is_in_view() && type() != S_IFDIR) error_ = ENOTDIR;
    }
    errno = before;
}

Place::operator bool() const {
    return error_ == 0 || fail(error_) == 0;
}

mode_t Place::type() const {
    struct stat status{};
    return kernel(SYS_lstat, path(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

// Gets past a stub. Returns whether the entry is a symbolic link of the program's.
bool Place::look(Path& target) {
    bool is_link = read_link(actual_.c_str(), target);
    if (kind_ == Kind::kOwn) {
        const int error = errno;
        const bool is_stub = is_link && target.view().starts_with(kStub);
        // A folder that cannot be listed, as /home may be, has got no stubs.
        const bool is_unlisted = !is_link && error == ENOENT &&
                                 kernel(SYS_access, Path(parent_of(name_)).c_str(), R_OK) != 0 && errno == EACCES &&
                                 kernel(SYS_access, name_.c_str(), F_OK) == 0;
        errno = error;
        if (is_stub || is_unlisted) {
            kind_ = Kind::kReal;
            actual_.assign(is_stub ? after(target, kStub.size()) : name_.view());
            is_link = read_link(actual_.c_str(), target);
        }
    }
    exists_ = is_link || errno == EINVAL;
    if (!exists_ && errno != ENOENT) error_ = errno;
    return is_link;
}

// Returns false where it must begin again with a new `rest`: after a link, which stays in `name_`, or after "..".
bool Place::walk(Path& rest, bool follows) {
    Path target;
    name_.cut(0);
    actual_.assign(settings().files);
    kind_ = Kind::kOwn;
    look(target);
    for (std::string_view left = rest; error_ == 0;) {
        left = after(left, left.find_first_not_of('/'));
        if (left.empty()) break;
        const std::string_view part(left.data(), std::min(left.find('/'), left.size()));
        left = after(left, part.size());
        if (!exists_) error_ = ENOENT;
        if (part == "." || !exists_) continue;
        if (part == "..") {
            rest.assign(Path(parent_of(name_), "/", left).view());
            name_.cut(0);
            return false;
        }
        for (Path* path : {&name_, &actual_}) {
            path->append("/");
            path->append(part);
        }
        if (name_.view() == "/proc" || name_.view() == "/sys" || name_.view() == settings().scratch.view()) {
            kind_ = Kind::kOutside;
            actual_.assign(name_, left);
            break;
        }
        if (look(target) && (follows || !left.empty())) {
            const bool is_absolute = target.view().starts_with('/');
            rest.assign(Path(is_absolute ? "" : parent_of(name_), "/", name_of(target), left).view());
            return false;
        }
    }
    return true;
}

}  // namespace tfmemprof::redirect
