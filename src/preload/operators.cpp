// tcmalloc and jemalloc bring a `new` of their own that never calls malloc. The library that is
// preloaded beside them has these operators too, which lead back through our malloc.
#include <dlfcn.h>

#include <cstdlib>
#include <new>

namespace {

// After a failure, the next allocator's operator runs the new-handler and throws.
template <class... Arguments>
void* or_next(void* block, const char* symbol, Arguments... arguments) {
    return block != nullptr ? block
                            : reinterpret_cast<void* (*)(Arguments...)>(::dlsym(RTLD_NEXT, symbol))(arguments...);
}

void* aligned(size_t size, std::align_val_t alignment) {
    void* block = nullptr;
    return ::posix_memalign(&block, static_cast<size_t>(alignment), size) == 0 ? block : nullptr;
}

}  // namespace

#pragma GCC visibility push(default)

void* operator new(size_t size) {
    return or_next(std::malloc(size), "_Znwm", size);
}
void* operator new(size_t size, std::align_val_t alignment) {
    return or_next(aligned(size, alignment), "_ZnwmSt11align_val_t", size, alignment);
}
void operator delete(void* block) noexcept {
    std::free(block);
}
void operator delete(void* block, size_t) noexcept {
    std::free(block);
}
void operator delete(void* block, std::align_val_t) noexcept {
    std::free(block);
}
void operator delete(void* block, size_t, std::align_val_t) noexcept {
    std::free(block);
}

void* operator new[](size_t size) {
    return or_next(std::malloc(size), "_Znam", size);
}
void* operator new[](size_t size, std::align_val_t alignment) {
    return or_next(aligned(size, alignment), "_ZnamSt11align_val_t", size, alignment);
}
void operator delete[](void* block) noexcept {
    std::free(block);
}
void operator delete[](void* block, size_t) noexcept {
    std::free(block);
}
void operator delete[](void* block, std::align_val_t) noexcept {
    std::free(block);
}
void operator delete[](void* block, size_t, std::align_val_t) noexcept {
    std::free(block);
}

#pragma GCC visibility pop
