// The files as a dry run sees them where it can have no overlay.
//
// The library is preloaded by a link in the scratch folder. `files` there stands for the root. Before a folder is first
// changed, it gets a counterpart under `files` with a stub for each entry: a marked symbolic link to the real one. From
// then on the kernel lists, removes and renames in the counterpart. A stub gives way to a copy when it is written to.
//
// Without the file `view-lock` there, every path means what it says.
// Nothing here protects the real files: Landlock does.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>

#include "redirect/path.h"

namespace tfmemprof::redirect {

struct Settings {
    Settings();

    bool is_active = false;
    Path library, scratch, files;
};

const Settings& settings();

// These give false, with errno, where the kernel does.
bool read_link(const char* link, Path& target);
bool path_of_descriptor(int descriptor, Path& path);

// The program's name for a path that the kernel gave.
std::string_view name_of(std::string_view path);

// Where a path of the program's leads.
class Place {
public:
    enum class Kind : uint8_t {
        kUntouched,  // The kernel gets the program's own words.
        kOutside,    // In /proc, /sys or the scratch folder.
        kReal,
        kOwn,
    };

    Place(int folder, const char* path, bool follows);
    explicit Place(const char* path, bool follows = true) : Place(AT_FDCWD, path, follows) {}

    // False, with errno, if the way there is broken.
    explicit operator bool() const;

    // For the kernel, with the program's folder descriptor.
    const char* path() const { return kind_ == Kind::kUntouched ? given_ : actual_.c_str(); }
    const Path& name() const { return name_; }
    Kind kind() const { return kind_; }
    bool is_in_view() const { return kind_ == Kind::kReal || kind_ == Kind::kOwn; }
    bool exists() const { return exists_; }
    mode_t type() const;

    // After each of these, `path` may be changed in that way. They give false, with errno, on failure.
    bool own_entry();                       // Made, removed or renamed.
    bool own_new_entry();                   // Made, or found to exist.
    bool own_content(bool is_kept = true);  // A file written, a folder filled.
    bool own_tree();                        // A folder renamed with all that it holds.
    bool prepare_to_open(int flags);

private:
    bool walk(Path& rest, bool follows);
    bool look(Path& target);

    const char* given_;
    Path name_, actual_;
    Kind kind_ = Kind::kUntouched;
    bool exists_ = true;
    int error_ = 0;
};

// A marked link's target begins so.
inline constexpr std::string_view kStub = "/.//.//.";

bool copy_bytes(int from, int to);

}  // namespace tfmemprof::redirect
