// Takes the place of `hooks/`, `abi/` and the readers of CPython's private layouts where those cannot be built.
// All is sampled then.
#include "probe/attachment.h"
#include "probe/python/frames.h"
#include "probe/python/internals.h"
#include "probe/recorder.h"

namespace tfmemprof {

void attach(bool) {
    Recorder::instance().fall_back("this build of tfmemprof has no probe, which needs Linux on x86-64");
}
void attach_to_python() {}
void set_hooked(bool) {}
std::vector<std::string> hooked_classes() {
    return {};
}
void set_accelerators(const std::vector<std::string>&, const std::map<std::string, std::string>&) {}
bool start_heap_sampler() {
    return false;
}
void stop_heap_sampler() {}
void keep_heap_sampler_out(const std::string& reason) {
    note_capability_off(Capability::kHeap, reason);
}
void tend_heap_sampler() {}
void start_signal_patches() {}
void update_signal_patches() noexcept {}
PoolSize pool_size(const std::string&) {
    return {};
}
float pool_fragmentation(const std::string&) {
    return 0;
}
std::vector<std::pair<AllocatorId, Bytes>> note_pools() {
    return {};
}
bool try_read(Word, void*, size_t) {
    return false;
}
std::optional<DataBuffer> eager_tensor_buffer(Word, size_t) {
    return {};
}
void retry_eager_layout() {}
bool is_simulated() {
    return false;
}
bool is_made_up(Word, size_t) {
    return false;
}
void record_uncertainty(Doubt) {}
bool decides_memory(std::string_view, size_t) {
    return true;
}
std::string dataset_name(Word) {  // NOLINT(modernize-use-string-view)
    return {};
}
std::vector<std::string> compiled_modules() {
    return {};
}

// No thread has frames that we can read.
namespace python {

uint64_t stack_hash() {
    return 0;
}
uint64_t stack_hash(const Modules&) {
    return 0;
}
LayerId module_of(const RawFrame&, const Modules&) {
    return {};
}
std::vector<RawFrame> frames() {
    return {};
}
uint32_t depth() {
    return 0;
}
SourceLine line_of(const RawFrame&, LineCursor&) {
    return {};
}
std::vector<FrameView> frames_of(PyThreadState*) {
    return {};
}
std::optional<FrameView> frame_in(PyObject*) {
    return {};
}
void for_each_local(const FrameView&, const NamedVisit&) {}
PyObject* name_of_free_variable(PyCodeObject*, size_t) {
    return nullptr;
}
PyObject* instance_dict(PyObject*) {
    return nullptr;
}
void for_each_inline_attribute(PyObject*, const NamedVisit&) {}
Word block_of(PyObject*) {
    return 0;
}
Word block_of_inline_attributes(PyObject*) {
    return 0;
}
void locate_collector() {}
bool is_collecting() {
    return false;
}
void for_each_tracked(const std::function<bool(PyObject*)>&) {}

}  // namespace python
}  // namespace tfmemprof
