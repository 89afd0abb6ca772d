// All that the rest asks of TensorFlow's insides. `hooks/` and `abi/` answer it, or else `no_hooks.cpp`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ledger/ids.h"
#include "ledger/observations.h"
#include "probe/word.h"

namespace tfmemprof {

// Runs no op and creates nothing in TensorFlow. On an unknown layout it falls back to sampling.
// `late` says that TensorFlow has allocated already. Needs the GIL; later calls do nothing.
void attach(bool late);
// Enough for the heap sampler, in a process that has no TensorFlow. `attach` may follow. Needs the GIL.
void attach_to_python();
// Takes the hooks out or puts them back, so that a benchmark can compare within one process.
void set_hooked(bool hooked);
// The exported vtables in which a hook is in place.
std::vector<std::string> hooked_classes();
// The devices besides the CPU, such as "/GPU:0", and the first device on each card, by the card's number.
void set_accelerators(const std::vector<std::string>& devices, const std::map<std::string, std::string>& cards);

// The heap is sampled from the first start until each has had its stop. False if it cannot be, and then no stop is due.
// These three need the GIL.
bool start_heap_sampler();
void stop_heap_sampler();
void keep_heap_sampler_out(const std::string& reason);
// Hooks the libraries that were loaded since, and notices what other tools have done to the hooks.
void tend_heap_sampler();

// From now on, native code's changes to SIGBUS are noticed at once, as with the preloaded library. Needs the GIL.
void start_signal_patches();
// Patches the libraries that were loaded since.
void update_signal_patches() noexcept;

// Each is 0 where there is none.
struct PoolSize {
    Bytes pool = 0;
    Bytes limit = 0;
};

// These three ask allocators, so never call them under the recorder's lock.
PoolSize pool_size(const std::string& device);
// Of the device's largest pool: one minus the largest gap's share of the free bytes. 0 without a pool.
float pool_fragmentation(const std::string& device);
// Enters every pool's size in the ledger, and returns them.
std::vector<std::pair<AllocatorId, Bytes>> note_pools();

struct DataBuffer {
    Word data = 0;
    Bytes size = 0;
};
// What an EagerTensor of `size` bytes holds, or its variable does; empty if that is not plain data. None while the
// layout is unknown: it is sought in a few tensors, and in a few more after each retry. Both need the GIL.
std::optional<DataBuffer> eager_tensor_buffer(Word object, size_t size);
void retry_eager_layout();

// Whether the process has the stand-in GPU driver, and we follow its values.
bool is_simulated();
// Whether only a real card would know the value of this EagerTensor. Needs the GIL.
bool is_made_up(Word object, size_t size);
// At the Python line that is running. Does nothing unless the GPU is simulated.
void record_uncertainty(Doubt uncertainty);
// Whether the value of this input can decide a size or a branch.
bool decides_memory(std::string_view op_type, size_t input_index);

// The name that TensorFlow has given a dataset stage, such as "MapDataset:2", which Python is never told.
// `variant` is the data of the stage's tensor. Empty if no name is found there. Every read is checked. Needs the GIL.
std::string dataset_name(Word variant);
// What XLA has compiled, each as a serialised xla.HloProto with its buffer assignment. Throws std::runtime_error if
// this build does not export the list. It ends the list's tracing, so do not call it while TensorFlow's profiler runs.
std::vector<std::string> compiled_modules();

}  // namespace tfmemprof
