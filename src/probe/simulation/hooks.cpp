// Lets the simulation hear of each block, copy and kernel, and of each call that the stand-in driver lacks.
#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <memory>

#include "probe/abi/runtime_abi.h"
#include "probe/simulation/simulated_kernel.h"
#include "simulator/installed_cards.h"
#include "system/redirected_calls.h"

namespace tfmemprof {
namespace {

Simulation* the_simulation = nullptr;
constinit thread_local SimulatedKernel* kernel_here = nullptr;
constinit std::atomic<bool> has_allocation_failed = false;
// One allocator may pass a free on to another.
constinit thread_local bool is_freeing = false;

template <class Method>
struct Original {
    Method* original = nullptr;
};

// A forked child has no card, and our lock may be held by a thread that is gone.
template <class Work>
void run_guarded(const Work& work) {
    Recorder& recorder = Recorder::instance();
    if (!recorder.was_forked() && !HostRunner::is_running()) recorder.guard([&] { work(*the_simulation); });
}

// Blocks are tracked to the end of the process, and all else only while it is recorded.
template <class Work>
void follow(const Work& work) {
    if (Recorder::instance().is_exact()) run_guarded(work);
}

void* on_block(const Original<void*(void*, size_t, size_t, const void*)>& target, void* self, size_t alignment,
               size_t bytes, const void* attributes) {
    void* block = target.original(self, alignment, bytes, attributes);
    if (block == nullptr) {
        if (bytes > 0) has_allocation_failed = true;
        return block;
    }
    run_guarded([&](Simulation& simulation) { simulation.contents.add_block({word_of(block), bytes}); });
    // A kernel may write a count straight to pinned memory, and what lay there before must not pass for it.
    constexpr size_t kLargestCount = 64;
    if (bytes <= kLargestCount && !the_simulation->driver.is_on_card(word_of(block))) std::memset(block, 0, bytes);
    return block;
}

void on_block_free(const Original<void(void*, void*, size_t, size_t)>& target, void* self, void* block,
                   size_t alignment, size_t bytes) {
    // When XLA runs out of memory, it frees the variables' donated buffers, and TensorFlow aborts as it frees them
    // again.
    bool is_double_free = false;
    run_guarded([&](Simulation& simulation) {
        is_double_free = !simulation.contents.remove_block(word_of(block)) && !is_freeing && has_allocation_failed &&
                         simulation.driver.is_on_card(word_of(block));
    });
    if (is_double_free) return;
    const bool was_freeing = std::exchange(is_freeing, true);
    target.original(self, block, alignment, bytes);
    is_freeing = was_freeing;
}

// Also within the card.
void on_copy_to_card(Word to, Word from, size_t size) {
    follow([&](Simulation& simulation) {
        std::optional<std::string> bytes = simulation.true_bytes({from, size});
        bytes ? simulation.contents.set_known(to, std::move(*bytes)) : simulation.contents.forget({to, size});
    });
}

void on_download(Word to, Word from, size_t size) {
    follow([&](Simulation& simulation) {
        if (const std::optional<std::string> bytes = simulation.contents.known({from, size})) {
            bytes->copy(reinterpret_cast<char*>(to), size);
            return simulation.contents.forget({to, size});
        }
        simulation.contents.set_made_up({to, size});
        if (kernel_here != nullptr) kernel_here->note_made_up(from, to, size);
    });
}

void on_overwrite(Word start, size_t size) {
    follow([&](Simulation& simulation) { simulation.contents.forget({start, size}); });
}

// The other hooks learn the layout when they can. Here no kernel may pass unseen.
bool learn_layout(Simulation& simulation, Kernel kernel) {
    KernelAbi& abi = simulation.probe.kernel_abi;
    const CApi& api = simulation.api;
    if (!abi.knows_names()) {
        const CApi::Text name = api.kernel_name(kernel.context);
        if (!abi.find_names(kernel, {.op = {name.data, name.size}, .step = api.step(kernel.context)})) return false;
    }
    if (!abi.knows_inputs() && api.input_count(kernel.context) > 0) {
        const Owned status(api.new_status(), api.delete_status);
        if (!api.is_reference_input(kernel.context, 0, status))
            abi.find_inputs(kernel, api.input_count(kernel.context));
    }
    return true;
}

// Null if it is not followed.
std::shared_ptr<SimulatedKernel> begin_kernel(Kernel kernel, bool& must_run) {
    std::shared_ptr<SimulatedKernel> run;
    follow([&](Simulation& simulation) {
        if (!learn_layout(simulation, kernel)) return;
        run = std::make_shared<SimulatedKernel>(simulation, kernel);
        must_run = run->begin();
    });
    return run;
}

void on_kernel(const Original<void(void*, Word, Word)>& target, void* device, Word object, Word context) {
    bool must_run = true;
    const auto run = begin_kernel({object, context}, must_run);
    if (!must_run) return;
    const uint64_t launches = the_simulation->driver.launches();
    SimulatedKernel* outer = std::exchange(kernel_here, run.get());
    target.original(device, object, context);
    kernel_here = outer;
    if (run) follow([&](Simulation& simulation) { run->finish(simulation.driver.launches() != launches); });
}

using Done = std::function<void()>;

void on_async_kernel(const Original<void(void*, Word, Word, Done*)>& target, void* device, Word object, Word context,
                     Done* done) {
    bool must_run = true;
    const auto run = begin_kernel({object, context}, must_run);
    if (!must_run) return (*done)();
    SimulatedKernel* outer = std::exchange(kernel_here, run.get());
    if (run) {
        // It may have launched from any thread.
        *done = [run, original = *done] {
            follow([&](Simulation&) { run->finish(true); });
            if (kernel_here == run.get()) kernel_here = nullptr;
            original();
        };
    }
    target.original(device, object, context, done);
    kernel_here = outer;
}

// TensorFlow looks each of NVIDIA's functions up when it first calls it, and fails that call if there is none.
void* look_up(void* library, const char* name) {
    if (library == the_simulation->library && ::dlsym(library, name) == nullptr) {
        follow([&](Simulation&) {
            warn(std::string("the simulated GPU does not model ") + name + ", so that call fails");
            Recorder::instance().record([&](LockedState& locked) {
                locked.note_doubt(Doubt::kUnmodelledCall, {.place = locked.places.current(this_thread_state),
                                                           .op = locked.interner.text(name)});
            });
        });
    }
    // As a tail call, so that the loader still sees who asks.
    return ::dlsym(library, name);
}

}  // namespace

void add_simulation_hooks(Probe& probe) {
    void* library = std::getenv(simulator::kCardsVariable) == nullptr ? nullptr : ::dlopen("libcuda.so.1", RTLD_LAZY);
    void* interface = library == nullptr ? nullptr : ::dlsym(library, "tfmemprof_simulator");
    if (interface == nullptr) return;
    the_simulation = new Simulation{.probe = probe,
                                    .library = library,
                                    .driver = *reinterpret_cast<const simulator::Interface* (*)()>(interface)()};

    const AllocatorAbi& allocators = probe.allocator_abi;
    for (const AllocatorClass& kind : allocators.classes()) {
        for (const AllocatorSlots::Allocate& method : allocators.slots().allocate) {
            if (!allocators.only_forwards(kind.vtable, method.slot))
                probe.patches.add<on_block>(kind.vtable[method.slot]);
        }
        for (const size_t slot : allocators.slots().free) {
            if (!allocators.only_forwards(kind.vtable, slot)) probe.patches.add<on_block_free>(kind.vtable[slot]);
        }
    }
    const DeviceSlots devices = derive_device_slots(probe.library);
    for (void** slot : devices.compute) probe.patches.add<on_kernel>(*slot);
    for (void** slot : devices.compute_async) probe.patches.add<on_async_kernel>(*slot);

    static constexpr simulator::Listener kListener{
        .on_copy_to_card = on_copy_to_card, .on_download = on_download, .on_overwrite = on_overwrite};
    the_simulation->driver.listen(&kListener);
    for (const void* in_library : {reinterpret_cast<const void*>(the_simulation->api.new_status),
                                   reinterpret_cast<const void*>(the_simulation->api.new_op)})
        os::redirect_calls_of(in_library, "dlsym", reinterpret_cast<void*>(look_up));
}

Simulation* attached_simulation() {
    return the_simulation;
}

}  // namespace tfmemprof
