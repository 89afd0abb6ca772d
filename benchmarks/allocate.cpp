// Allocates and frees through TensorFlow's CPU allocator, under a note as a kernel makes one. hook.py calls it.
#include "tensorflow/core/common_runtime/process_state.h"
#include "tensorflow/core/framework/tensor_shape.h"
#include "tsl/profiler/lib/scoped_memory_debug_annotation.h"

extern "C" void allocate_and_free(size_t pairs) {
    constexpr int kFloat32 = 1;
    static tsl::Allocator* const allocator = tensorflow::ProcessState::singleton()->GetCPUAllocator(0);
    const tensorflow::TensorShape shape({8});
    const tsl::profiler::ScopedMemoryDebugAnnotation note("AddV2", 1, "output", kFloat32,
                                                          [&shape] { return shape.DebugString(); });
    for (size_t pair = 0; pair < pairs; ++pair) allocator->DeallocateRaw(allocator->AllocateRaw(64, 8 * sizeof(float)));
}
