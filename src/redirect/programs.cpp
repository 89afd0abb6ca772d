// The calls that run or load a file, which the dry run may have written.
#include <alloca.h>

#include <cstdlib>

#include "redirect/calls.h"
#include "redirect/view.h"

using namespace tfmemprof::redirect;

namespace {

// The program's own words where they lead to the same file, since a script and a library find their folder by them.
[[gnu::noinline]] const char* loadable(const char* path, Path& room) {
    if (path == nullptr || std::strchr(path, '/') == nullptr) return path;
    const Place place(path);
    if (!place.is_in_view()) return path;
    struct stat meant{};
    struct stat given{};
    const bool exists = place && kernel(SYS_stat, place.path(), &meant) == 0;
    if (kernel(SYS_stat, path, &given) != 0 ? !exists : given.st_dev == meant.st_dev && given.st_ino == meant.st_ino)
        return path;
    place.name().view() == place.path() ? room.assign(place.name()) : room.assign(settings().files, place.name());
    return room.c_str();
}

// A program that is given an environment of its own still needs this library.
template <class Start>
int start_with_us(const char* path, char* const* environment, const Start& start) {
    if (!settings().is_active) return start(path, environment);
    constexpr std::string_view kName = "LD_PRELOAD=";
    size_t count = 0;
    while (environment != nullptr && environment[count] != nullptr) ++count;
    auto** entries = static_cast<char**>(alloca((count + 2) * sizeof(char*)));
    Path preload(kName);
    char** end = entries;
    for (size_t index = 0; index < count; ++index) {
        if (std::string_view(environment[index]).starts_with(kName)) {
            preload.assign(environment[index]);
        } else {
            *end++ = environment[index];
        }
    }
    if (preload.view().find(settings().library) == std::string_view::npos) {
        if (preload.view() != kName) preload.append(":");
        preload.append(settings().library);
    }
    end[0] = preload.data();
    end[1] = nullptr;
    Path room;
    return start(loadable(path, room), entries);
}

// A name without a slash is searched for in PATH, which may lead to the dry run's own files.
const char* found_in_path(const char* name, Path& room) {
    const char* folders = settings().is_active && std::strchr(name, '/') == nullptr ? std::getenv("PATH") : nullptr;
    for (std::string_view left = folders == nullptr ? "" : folders; !left.empty();) {
        const std::string_view folder(left.data(), std::min(left.find(':'), left.size()));
        left = after(left, folder.size() + 1);
        room.assign(folder.empty() ? "." : folder, "/", name);
        const Place place(room.c_str());
        if (place && place.type() == S_IFREG && kernel(SYS_access, place.path(), X_OK) == 0) return room.c_str();
    }
    return name;
}

}  // namespace

TFMEMPROF_HOOK(int, execve, const char* path, char* const* arguments, char* const* environment) {
    return start_with_us(path, environment,
                         [&](const char* file, char* const* all) { return kernel(SYS_execve, file, arguments, all); });
}

TFMEMPROF_HOOK(int, execv, const char* path, char* const* arguments) {
    return hook_execve(path, arguments, environ);
}

TFMEMPROF_HOOK(int, execvpe, const char* name, char* const* arguments, char* const* environment) {
    Path room;
    return start_with_us(found_in_path(name, room), environment, [&](const char* file, char* const* all) {
        return TFMEMPROF_NEXT(execvpe)(file, arguments, all);
    });
}

TFMEMPROF_HOOK(int, execvp, const char* name, char* const* arguments) {
    return hook_execvpe(name, arguments, environ);
}

TFMEMPROF_HOOK(int, posix_spawn, pid_t* child, const char* path, void* actions, void* options, char* const* arguments,
               char* const* environment) {
    return start_with_us(path, environment, [&](const char* file, char* const* all) {
        return TFMEMPROF_NEXT(posix_spawn)(child, file, actions, options, arguments, all);
    });
}

TFMEMPROF_HOOK(int, posix_spawnp, pid_t* child, const char* name, void* actions, void* options, char* const* arguments,
               char* const* environment) {
    Path room;
    return start_with_us(found_in_path(name, room), environment, [&](const char* file, char* const* all) {
        return TFMEMPROF_NEXT(posix_spawnp)(child, file, actions, options, arguments, all);
    });
}

// The child opens it inside the C library.
TFMEMPROF_HOOK(int, posix_spawn_file_actions_addopen, void* actions, int number, const char* path, int flags,
               mode_t mode) {
    Place place(path);
    const char* file = place.prepare_to_open(flags) ? place.path() : path;
    return TFMEMPROF_NEXT(posix_spawn_file_actions_addopen)(actions, number, file, flags, mode);
}

// Must end in a jump: the loader searches the folders of the library that its return address lies in.
TFMEMPROF_HOOK(void*, dlopen, const char* path, int flags) {
    static thread_local Path room;
    return TFMEMPROF_NEXT(dlopen)(loadable(path, room), flags);
}
