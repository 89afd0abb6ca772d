// The way from one of the program's roots to the memory that it keeps alive.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "ledger/fields.h"
#include "ledger/ids.h"

namespace tfmemprof {

// Blocks that one line leaves under so many stacks, one or two under each, are taken for one pile with one holder.
inline constexpr size_t kFewestScatteredStacks = 10;

// The comments say what a link's name is.
enum class LinkKind : uint8_t {
    kReference,  // None: native code holds it, or it is a dict's key.
    kGlobal,     // The variable.
    kLocal,      // The variable.
    kAttribute,  // The attribute.
    kItem,       // The index, or the key in double quotes. None for any other key, and in a set.
    kClosure,    // The free variable.
    kBase,       // None. From a view to its base.
    kTraceback,  // None. From an exception to a frame.
    kCache,      // The cached function. From its cache to a key or a result.
    kThread,     // The running thread. None for the way from a threading.local to one thread's values.
    kGenerator,  // The function of a suspended generator or coroutine that none of the user's names leads to.
    kModule,     // A library's module, whose global follows. For atexit, a callback follows.
};

inline std::string_view name_of(LinkKind kind) {
    constexpr std::array<std::string_view, 12> kNames{"reference", "global",  "frame local", "attribute",
                                                      "item",      "closure", "view's base", "traceback",
                                                      "cache",     "thread",  "generator",   "module"};
    return kNames[index_of(kind) < kNames.size() ? index_of(kind) : 0];
}

// A time in microseconds. A holder that was observed since then has an exact and current count. Empty if none has.
inline constexpr std::string_view kExactCountsFromProperty = "exact_counts_from";

struct HolderLink {
    LinkKind kind{};
    StringId name{};
    // These three are of the object that it leads to. They are 0 where there is no such thing.
    StringId type{};
    uint64_t length = 0;
    uint64_t bound = 0;  // A deque's maxlen, or a cache's or a queue's maxsize.
    // The first line of the function that the local, closure, cache or generator belongs to.
    FrameId function{};
    TFMEMPROF_FIELDS(kind, name, type, length, bound, function)
};

struct HolderPath {
    std::vector<HolderLink> links;  // From the root to one of the tensors, arrays or sampled objects.
    uint32_t to_container = 0;      // So many of them lead to the container, where the memory spreads out.
    StringId array{};               // "float32 [32,768]", if they end at an array.
    TFMEMPROF_FIELDS(links, to_container, array)
};

}  // namespace tfmemprof
