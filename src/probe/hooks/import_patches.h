// Leads the calls that all loaded objects make to some functions through hooks, and back.
#pragma once

#include <mutex>
#include <string_view>
#include <vector>

#include "probe/word.h"

namespace tfmemprof {

struct ImportHook {
    std::string_view name;
    void* real = nullptr;
    void* hook = nullptr;
    bool is_for_python_only = false;  // For the interpreter and ctypes.
};

// What a call to this name ends in. Null if nothing defines it.
void* definition_of(const char* name);

// Its runtime cannot be entered from within the C library, so no import may be patched then.
bool is_sanitizer_loaded();

// Only a slot that holds the real function is taken. So one that is not bound yet, that is bound to another malloc or
// that another tool has taken stays as it is. Not thread-safe.
class ImportPatches {
public:
    struct Census {
        size_t objects = 0;
        uint64_t unloads = 0;
        bool operator==(const Census&) const = default;
    };

    // Objects that hold one of the `spared` addresses are left alone.
    ImportPatches(std::vector<ImportHook> hooks, std::vector<Word> spared);

    // It counts objects that the loader is still at work on, which must not be touched.
    static Census take_census();
    // A census that `apply` accepts. Releases `lock` while it waits for the loader.
    Census wait_for_census(std::unique_lock<std::mutex>& lock) const;
    bool knows(Census census) const { return census == Census{slots_.size(), unloads_}; }

    // For a census that it knows, or that was taken before a wait for the loader. False if that is out of date.
    bool apply(Census census, bool hooked);
    // How often the interpreter's `free` has been hooked, and whether it was at the last `apply`.
    uint64_t times_hooked() const { return times_hooked_; }
    bool has_interpreter() const { return has_interpreter_; }

private:
    struct Slot {
        Word at = 0;
        const ImportHook* of = nullptr;
        bool is_interpreters_free = false;
    };

    std::vector<ImportHook> hooks_;
    std::vector<Word> spared_;
    Word in_interpreter_ = word_of(definition_of("PyObject_Malloc"));
    std::vector<std::vector<Slot>> slots_;  // In the loader's order, which only an unload changes.
    uint64_t unloads_ = 0;
    uint64_t times_hooked_ = 0;
    bool has_interpreter_ = false;

    class Pass;
};

}  // namespace tfmemprof
