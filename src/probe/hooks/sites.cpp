#include "probe/hooks/sites.h"

#include "probe/abi/runtime_abi.h"

namespace tfmemprof {

Origin Sites::origin_of(const Request& request, Caller caller) {
    const std::string_view name = request.note.op;
    Origin origin{.place = caller.place,
                  .function = caller.function,
                  .purpose = request.note.purpose,
                  .is_workspace = request.is_workspace};
    const bool has_kernel = request.kernel != nullptr;
    const bool is_compiled =
        has_kernel && KernelAbi::classify(request.kernel->kernel) == KernelAbi::Kind::kCompiledFunction;
    if (is_function_name(name)) {
        // The function as a whole allocates: it is compiled, or its constants are being made.
        if (!is_set(origin.function)) origin.function = locked_.interner.text(name);
    } else if (is_set(caller.function)) {
        origin.node = locked_.interner.text(name);
        const std::string_view type = has_kernel ? request.kernel_abi->type(request.kernel->kernel) : "";
        // Whichever end of a transfer runs last allocates the copy, and that differs from run to run.
        if (has_kernel) origin.op = locked_.interner.text(type == "_Send" ? "_Recv" : type);
    } else {
        origin.op = locked_.interner.text(name);
    }
    if (is_compiled) origin.op = locked_.interner.text("XlaLaunch");
    return origin;
}

SiteId Sites::find(const Request& request, const ThreadState& thread) {
    if (request.is_new_handle(thread)) return find_handle(request, thread);
    if (request.is_workspace && request.kernel == nullptr && is_set(locked_.compiled_call.function))
        return find_by_name(request, locked_.compiled_call);
    const Caller* call = locked_.calls.find(request.note.step);
    return find_by_name(request, call != nullptr ? *call : Caller{.place = locked_.places.current(thread)});
}

SiteId Sites::find_by_name(const Request& request, Caller caller) {
    const Annotation& note = request.note;
    const uint64_t key =
        mix(mix(request.traits(), note.op), (index_of(caller.place) << 32U) | index_of(caller.function));
    const auto found = sites_.find(key);
    return found != sites_.end() ? found->second : add(key, request, origin_of(request, caller));
}

SiteId Sites::find_handle(const Request& request, const ThreadState& thread) {
    Origin origin = origin_of(
        request, {.place = is_set(thread.variable_place) ? thread.variable_place : locked_.places.current(thread)});
    origin.node = thread.variable.saved_name;
    origin.variable_shape = thread.variable.shape;
    origin.variable_dtype = thread.variable.dtype;
    return add(mix(request.traits(), Hash{}(origin)), request, origin);
}

SiteId Sites::add(uint64_t key, const Request& request, const Origin& origin) {
    const Annotation& note = request.note;
    const Catalog& catalog = locked_.ledger.catalog();
    Site site{.allocator = request.allocator,
              .requested = request.requested,
              .granted = request.granted(),
              .pooled = request.granted_by_pool != 0};
    site.origin = locked_.interner.intern(origin);
    if (site.requested >= kMiB && !request.is_workspace && catalog[catalog[site.origin].op] == "XlaLaunch")
        locked_.has_new_compiled_buffer = true;
    const std::string shape = note.shape();
    // A kernel may allocate something else while the note still describes its output.
    const bool fits =
        note.describes_tensor() && tensor_bytes(note.dtype, shape).value_or(site.requested) == site.requested;
    site.dtype = fits ? locked_.interner.text(dtype_name(note.dtype)) : StringId{};
    const SiteId id = locked_.interner.site(site, fits ? std::string_view(shape) : "");
    // A catch-all site stands for endless sizes, which would fill the cache.
    constexpr size_t kMostCached = 200'000;
    if (sites_.size() >= kMostCached) sites_ = {};
    if (catalog[id].requested == site.requested) sites_[key] = id;
    return id;
}

}  // namespace tfmemprof
