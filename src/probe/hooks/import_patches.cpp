#include "probe/hooks/import_patches.h"

#include <dlfcn.h>

#include <bitset>
#include <exception>
#include <string>

#include "probe/hooks/loaded_code.h"
#include "system/loaded_object.h"

namespace tfmemprof {
namespace {

// Until `visit` returns false. An exception must not pass through the loader, which holds a lock.
template <class Visit>
void for_each_object(const Visit& visit) {
    std::pair<const Visit*, std::exception_ptr> walk{&visit, nullptr};
    const auto step = [](dl_phdr_info* info, size_t, void* context) noexcept {
        auto& [visitor, error] = *static_cast<decltype(walk)*>(context);
        try {
            return (*visitor)(*info) ? 0 : 1;
        } catch (...) {
            error = std::current_exception();
            return 1;
        }
    };
    ::dl_iterate_phdr(step, &walk);
    if (walk.second) std::rethrow_exception(walk.second);
}

bool is_stub(void* function) {
    Dl_info info{};
    void* symbol = nullptr;
    return ::dladdr1(function, &info, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr &&
           static_cast<const Elf64_Sym*>(symbol)->st_shndx == SHN_UNDEF;
}

void* held_at(Word slot) {
    return __atomic_load_n(reinterpret_cast<void**>(slot), __ATOMIC_RELAXED);
}

}  // namespace

// An executable at a fixed address, such as Debian's Python, gives out a stub that jumps through its own slot.
void* definition_of(const char* name) {
    void* found = ::dlsym(RTLD_DEFAULT, name);
    if (found == nullptr || !is_stub(found)) return found;
    std::vector<std::pair<std::string, Code>> libraries;
    find_code([&](std::string_view path, Code code) {
        if (!path.empty()) libraries.emplace_back(path, code);
        return false;
    });
    for (const auto& [path, code] : libraries) {
        void* library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
        if (library == nullptr) continue;
        found = ::dlsym(library, name);
        ::dlclose(library);
        if (code.holds(word_of(found))) return found;
    }
    return nullptr;
}

bool is_sanitizer_loaded() {
    return ::dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") != nullptr;
}

// One walk over the loaded objects.
class ImportPatches::Pass {
public:
    Pass(ImportPatches& patches, bool hooked) : patches_(patches), hooked_(hooked) {}

    void visit(const dl_phdr_info& info, size_t position) const {
        const os::LoadedObject object(info);
        if (position == patches_.slots_.size()) patches_.slots_.push_back(slots_of(object, info.dlpi_name));
        for (const Slot& slot : patches_.slots_[position]) set(object, slot);
    }

private:
    std::vector<Slot> slots_of(const os::LoadedObject& object, std::string_view path) const {
        std::vector<Slot> slots;
        path.remove_prefix(path.rfind('/') + 1);
        // Memray allocates under a lock that it also takes when we allocate under ours.
        if (path.starts_with("_memray.") ||
            std::ranges::any_of(patches_.spared_, [&](Word address) { return object.holds(address); }))
            return slots;
        const bool is_interpreter = object.holds(patches_.in_interpreter_);
        const bool is_python = is_interpreter || path.starts_with("_ctypes.");
        // TensorFlow has some hundred thousand imports, and two letters rule out nearly all.
        std::bitset<1U << 16U> beginnings;
        const auto beginning_of = [](const char* name) { return read_at<uint16_t>(word_of(name)); };
        for (const ImportHook& hook : patches_.hooks_) beginnings.set(beginning_of(hook.name.data()));
        object.for_each_import([&](const char* name, Word at) {
            if (name[0] == '\0' || !beginnings[beginning_of(name)]) return;
            const auto hook = std::ranges::find(patches_.hooks_, std::string_view(name), &ImportHook::name);
            if (hook == patches_.hooks_.end() || (hook->is_for_python_only && !is_python)) return;
            if (at % sizeof(Word) == 0 && object.holds(at, PF_W))
                slots.push_back({at, &*hook, is_interpreter && hook->name == "free"});
        });
        return slots;
    }

    void set(const os::LoadedObject& object, const Slot& slot) const {
        void* from = hooked_ ? slot.of->real : slot.of->hook;
        void* to = hooked_ ? slot.of->hook : slot.of->real;
        const bool is_due = held_at(slot.at) == from;
        // The slot may be a variable, which its library is setting just now.
        if (is_due) {
            object.change(slot.at, [&](void** word) {
                __atomic_compare_exchange_n(word, &from, to, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
            });
        }
        if (!slot.is_interpreters_free || held_at(slot.at) != slot.of->hook) return;
        patches_.has_interpreter_ = true;
        patches_.times_hooked_ += is_due ? 1 : 0;
    }

    ImportPatches& patches_;
    bool hooked_;
};

ImportPatches::ImportPatches(std::vector<ImportHook> hooks, std::vector<Word> spared)
    : hooks_(std::move(hooks)), spared_(std::move(spared)) {}

ImportPatches::Census ImportPatches::take_census() {
    Census census;
    for_each_object([&](const dl_phdr_info& info) {
        census = {.objects = census.objects + 1, .unloads = info.dlpi_subs};
        return true;
    });
    return census;
}

ImportPatches::Census ImportPatches::wait_for_census(std::unique_lock<std::mutex>& lock) const {
    const Census census = take_census();
    if (knows(census)) return census;
    // A library's constructor may be waiting for us. dladdr takes the lock that dlopen holds from start to end.
    lock.unlock();
    Dl_info info{};
    ::dladdr(reinterpret_cast<void*>(&definition_of), &info);
    lock.lock();
    return census;
}

bool ImportPatches::apply(Census census, bool hooked) {
    const Pass pass(*this, hooked);
    size_t position = 0;
    for_each_object([&](const dl_phdr_info& info) {
        if (info.dlpi_subs != census.unloads) return false;
        if (position == 0) has_interpreter_ = false;
        if (std::exchange(unloads_, census.unloads) != census.unloads) slots_.clear();
        pass.visit(info, position);
        return ++position < std::max(census.objects, slots_.size());
    });
    return position > 0;
}

}  // namespace tfmemprof
