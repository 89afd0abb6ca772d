// Keeps the heap sampler in for as long as it has a user. Under `run` it listens to the preloaded library. Elsewhere
// it patches the imports of every loaded object.
#include <Python.h>
#include <dlfcn.h>

#include <mutex>

#include "probe/attachment.h"
#include "probe/hooks/heap_sampler.h"
#include "probe/hooks/malloc_hooks.h"
#include "probe/python/heap.h"
#include "system/process.h"

namespace tfmemprof {
namespace {

// Never destroyed, like the recorder.
struct HeapUsers {
    HeapTap* tap = nullptr;
    // After the GIL, and before the loader's list and the recorder's lock. A fork takes it too: a child could never
    // load a library if we had been walking that list.
    std::mutex mutex;
    std::optional<ImportPatches> patches;  // None if the library is preloaded.
    int count = 0;
    bool is_paused = false;
    int process = 0;  // That of the latest user.
    bool is_listening = false;
    bool is_noted_as_on = false;

    bool is_wanted() const { return count > 0 && !is_paused; }

    void listen(bool listening) {
        if (std::exchange(is_listening, listening) != listening) set_heap_listeners(listening);
    }

    void note_capability(bool is_on) {
        if (is_on && is_noted_as_on) return;
        is_noted_as_on = is_on;
        note_capability_off(Capability::kHeap, is_on ? "" : "another tool, such as Memray, has taken over malloc");
    }
};
std::atomic<HeapUsers*> heap_users = nullptr;
bool is_heap_sampler_kept_out = false;

// False if libraries were unloaded meanwhile.
bool patch_imports(HeapUsers& users, ImportPatches& patches, std::unique_lock<std::mutex>& held) {
    const ImportPatches::Census census = patches.wait_for_census(held);
    const uint64_t times_hooked = patches.times_hooked();
    if (!patches.apply(census, users.is_wanted())) return false;
    // Someone had taken the hooks out, so any of the samples may have been freed.
    if (patches.times_hooked() != times_hooked) users.listen(false);
    return true;
}

// Samples are taken only while all the hooks are in, or their frees would be missed.
void settle_hooks(HeapUsers& users, bool has_new_user = false) {
    constexpr int kMostTries = 8;
    std::unique_lock held(users.mutex);
    if (!users.is_wanted()) users.listen(false);
    // In a forked child, a thread that is gone may hold the loader's list.
    if (users.patches && users.process == os::process_id()) {
        int tries = 1;
        while (!patch_imports(users, *users.patches, held) && tries < kMostTries) ++tries;
    }
    if (!users.is_wanted()) return;
    const bool is_in = !users.patches || users.patches->has_interpreter();
    if (has_new_user || is_in != users.is_listening) users.note_capability(is_in);
    users.listen(is_in);
}

void follow_loaded_objects() noexcept {
    Recorder& recorder = Recorder::instance();
    if (recorder.is_exact()) recorder.guard([] { settle_hooks(*heap_users); });
}

// Needs the GIL, which is also held wherever the users change.
void settle_python_hooks(HeapUsers& users) {
    if (!python::sample_objects(users.is_wanted() ? users.tap : nullptr)) return;
    const std::scoped_lock held(users.mutex);
    if (!users.is_listening) return;
    users.listen(false);
    users.listen(true);
}

template <class Change>
void change_users(const Change& change) {
    HeapUsers& users = *heap_users;
    const int before = users.count;
    {
        const std::scoped_lock held(users.mutex);
        change(users);
    }
    Recorder::instance().guard([&] {
        settle_python_hooks(users);
        settle_hooks(users, users.count > before);
    });
    // Removing the malloc hooks also removes the shared one on dlsym.
    update_signal_patches();
}

std::string_view obstacle_to_patching() {
    const char* refusal = std::getenv("TFMEMPROF_NO_HEAP");
    if (refusal != nullptr && *refusal != '\0' && std::string_view(refusal) != "0") return "TFMEMPROF_NO_HEAP is set";
    return is_sanitizer_loaded() ? "a sanitizer is preloaded" : "";
}

bool set_up_heap_users() {
    if (is_heap_sampler_kept_out || !Recorder::instance().is_exact()) return false;
    auto users = std::make_unique<HeapUsers>();
    users->tap = static_cast<HeapTap*>(::dlsym(RTLD_DEFAULT, HeapTap::kSymbol));
    if (users->tap == nullptr) {
        if (const std::string_view obstacle = obstacle_to_patching(); !obstacle.empty()) {
            keep_heap_sampler_out(std::string(obstacle));
            return false;
        }
        users->tap = &tap_of_malloc_hooks();
        users->patches = make_malloc_patches(follow_loaded_objects);
        Recorder::instance().with_lock(
            [](LockedState& locked) { locked.interner.set_property("heap_sampled_late", "1"); });
    }
    make_heap_sampler(*users->tap);
    heap_users = users.release();
    const auto unlock = [] { heap_users.load()->mutex.unlock(); };
    os::on_fork([] { heap_users.load()->mutex.lock(); }, unlock, unlock);
    return true;
}

}  // namespace

bool start_heap_sampler() {
    if (heap_users == nullptr && !set_up_heap_users()) return false;
    change_users([](HeapUsers& users) {
        ++users.count;
        users.process = os::process_id();
    });
    return true;
}

void stop_heap_sampler() {
    change_users([](HeapUsers& users) { --users.count; });
}

void keep_heap_sampler_out(const std::string& reason) {
    is_heap_sampler_kept_out = true;
    note_capability_off(Capability::kHeap, reason);
}

void pause_heap_sampler(bool paused) {
    if (heap_users != nullptr) change_users([&](HeapUsers& users) { users.is_paused = paused; });
}

void tend_heap_sampler() {
    const HeapUsers* users = heap_users;
    if (users == nullptr || !users->patches) return;
    follow_loaded_objects();
    const auto mend = [](void*) {
        Recorder::instance().guard([] { settle_python_hooks(*heap_users); });
        return 0;
    };
    if (python::have_allocators_changed() && Py_IsInitialized() != 0) Py_AddPendingCall(mend, nullptr);
}

}  // namespace tfmemprof
