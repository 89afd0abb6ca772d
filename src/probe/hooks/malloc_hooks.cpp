#include "probe/hooks/malloc_hooks.h"

#include <gnu/libc-version.h>
#include <sys/auxv.h>

#include <cerrno>
#include <cstdarg>

#include "preload/countdown.h"
#include "preload/mapping_calls.h"
#include "probe/hooks/loaded_code.h"
#include "probe/hooks/symbol_lookup.h"

namespace tfmemprof {
namespace malloc_hooks {
namespace {

constinit HeapTap tap{};
// The loader may have to allocate it, but never through a hook.
constinit thread_local Countdown countdown;

template <size_t kSize>
struct Name {
    std::array<char, kSize> letters{};
    constexpr Name(const char (&text)[kSize]) {  // NOLINT(modernize-avoid-c-arrays)
        std::ranges::copy(text, letters.begin());
    }
};

// Set before its hook is in any slot.
template <Name kName>
constinit void* real = nullptr;

template <Name kName, class Result, class... Arguments>
Result call_real(Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(real<kName>)(arguments...);
}

// The program keeps its errno.
struct Tell {
    template <class Result, class... Parameters>
    [[gnu::noinline]] static Result call(const std::atomic<Result (*)(Parameters...) noexcept>& slot,
                                         std::type_identity_t<Parameters>... arguments) {
        const auto listener = slot.load(std::memory_order_acquire);
        if (listener == nullptr) return Result();
        const int error = errno;
        if constexpr (std::is_void_v<Result>) {
            listener(arguments...);
            errno = error;
        } else {
            const Result result = listener(arguments...);
            errno = error;
            return result;
        }
    }
};

void freeing(void* block) {
    if (tap.may_be_sampled(block)) [[unlikely]]
        Tell::call(tap.on_free, block);
}

[[gnu::always_inline]] inline void* allocated(void* block, size_t size) {
    if (block == nullptr) return block;
    // A sample at this address was freed through a pointer that we could not reach.
    freeing(block);
    if (const uint64_t weight = countdown.runs_out(size) ? countdown.picks(size, tap.mean) : 0; weight > 0) [[unlikely]]
        Tell::call(tap.on_sample, block, size, weight, __builtin_return_address(0));
    return block;
}

// An operator's exception passes through.
template <Name kName, class... Rest>
void* allocate(size_t size, Rest... rest) {
    return allocated(call_real<kName, void*>(size, rest...), size);
}

template <Name kName>
void* allocate_aligned(size_t alignment, size_t size) {
    return allocated(call_real<kName, void*>(alignment, size), size);
}

void* allocate_zeroed(size_t count, size_t size) {
    return allocated(call_real<"calloc", void*>(count, size), count * size);
}

int allocate_into(void** block, size_t alignment, size_t size) {
    const int error = call_real<"posix_memalign", int>(block, alignment, size);
    if (error == 0) allocated(*block, size);
    return error;
}

void* reallocate(void* block, size_t size) {
    freeing(block);
    return allocated(call_real<"realloc", void*>(block, size), size);
}

template <Name kName, class... Rest>
void release(void* block, Rest... rest) {
    freeing(block);
    call_real<kName, void>(block, rest...);
}

template <Name kName>
void* map(void* at, size_t size, int protection, int flags, int file, off_t offset) {
    void* start = call_real<kName, void*>(at, size, protection, flags, file, offset);
    return tell_of_mmap<Tell>(tap, start, size, protection, flags, file, __builtin_return_address(0));
}

int unmap(void* start, size_t size) {
    Tell::call(tap.on_unmap, start, size, __builtin_return_address(0));
    return call_real<"munmap", int>(start, size);
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
void* remap(void* start, size_t size, size_t new_size, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void* wanted = (flags & ~MREMAP_MAYMOVE) != 0 ? va_arg(rest, void*) : nullptr;
    va_end(rest);
    return remap_and_tell<Tell>(tap, reinterpret_cast<decltype(&remap)>(real<"mremap">), start, size, new_size, flags,
                                wanted, __builtin_return_address(0));
}

struct HookList {
    std::vector<ImportHook> hooks;
    Code allocator = code_around(word_of(definition_of("malloc")));

    template <Name kName, class Function>
    void add(Function* hook) {
        const std::string_view name = kName.letters.data();
        real<kName> = definition_of(name.data());
        // The C++ library's operators call malloc. Those of tcmalloc and jemalloc do not.
        if (real<kName> == nullptr || (name.starts_with("_Z") && !allocator.holds(word_of(real<kName>)))) return;
        hooks.push_back({name, real<kName>, reinterpret_cast<void*>(hook)});
    }

    // An alignment, a size and a reference to `nothrow` are each passed as a word.
    template <class... Rest>
    struct Taking {
        template <Name... kNames>
        static void add_new(HookList& list) {
            (list.add<kNames>(&allocate<kNames, Rest...>), ...);
        }
        template <Name... kNames>
        static void add_delete(HookList& list) {
            (list.add<kNames>(&release<kNames, Rest...>), ...);
        }
    };
};

HookList list_hooks() {
    HookList list;
    using Plain = HookList::Taking<>;
    using OneMore = HookList::Taking<Word>;
    using TwoMore = HookList::Taking<Word, Word>;
    Plain::add_new<"malloc", "_Znwm", "_Znam">(list);
    OneMore::add_new<"_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t", "_ZnwmSt11align_val_t", "_ZnamSt11align_val_t">(
        list);
    TwoMore::add_new<"_ZnwmSt11align_val_tRKSt9nothrow_t", "_ZnamSt11align_val_tRKSt9nothrow_t">(list);
    Plain::add_delete<"free", "_ZdlPv", "_ZdaPv">(list);
    OneMore::add_delete<"_ZdlPvm", "_ZdaPvm", "_ZdlPvRKSt9nothrow_t", "_ZdaPvRKSt9nothrow_t", "_ZdlPvSt11align_val_t",
                        "_ZdaPvSt11align_val_t">(list);
    TwoMore::add_delete<"_ZdlPvmSt11align_val_t", "_ZdaPvmSt11align_val_t", "_ZdlPvSt11align_val_tRKSt9nothrow_t",
                        "_ZdaPvSt11align_val_tRKSt9nothrow_t">(list);
    list.add<"calloc">(&allocate_zeroed);
    list.add<"realloc">(&reallocate);
    list.add<"memalign">(&allocate_aligned<"memalign">);
    list.add<"aligned_alloc">(&allocate_aligned<"aligned_alloc">);
    list.add<"posix_memalign">(&allocate_into);
    list.add<"mmap">(&map<"mmap">);
    list.add<"mmap64">(&map<"mmap64">);
    list.add<"munmap">(&unmap);
    list.add<"mremap">(&remap);
    return list;
}

}  // namespace
}  // namespace malloc_hooks

HeapTap& tap_of_malloc_hooks() {
    return malloc_hooks::tap;
}

ImportPatches make_malloc_patches(void (*before_look_up)() noexcept) {
    const malloc_hooks::HookList list = malloc_hooks::list_hooks();
    std::vector<Word> spared{::getauxval(AT_BASE), reinterpret_cast<Word>(&make_malloc_patches)};
    // Another malloc calls itself under its own locks. The C library's calls are those of strdup and the like.
    const bool is_apart = !list.allocator.holds(word_of(::gnu_get_libc_version())) &&
                          !list.allocator.holds(word_of(definition_of("PyObject_Malloc")));
    if (is_apart) spared.push_back(list.allocator.start);
    return {add_lookup_hook(HookSet::kMalloc, list.hooks, before_look_up), spared};
}

}  // namespace tfmemprof
