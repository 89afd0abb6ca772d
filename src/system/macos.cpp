#ifdef __APPLE__

#include <mach/mach.h>

#include "system/files.h"
#include "system/process.h"

namespace tfmemprof::os {

std::optional<KernelFigures> kernel_figures() {
    mach_task_basic_info info{};
    mach_msg_type_number_t count = MACH_TASK_BASIC_INFO_COUNT;
    if (::task_info(mach_task_self(), MACH_TASK_BASIC_INFO, reinterpret_cast<task_info_t>(&info), &count) !=
        KERN_SUCCESS)
        return std::nullopt;
    return KernelFigures{.resident = info.resident_size, .peak = info.resident_size_max};
}

std::optional<uint64_t> resident_bytes() {
    const std::optional<KernelFigures> figures = kernel_figures();
    return figures ? std::optional(figures->resident) : std::nullopt;
}

void die_with_parent(int) {}

// APFS copies on write, so no reservation there makes a store safe.
void reserve(int, uint64_t, uint64_t) {
    throw_errno(ENOTSUP);
}

}  // namespace tfmemprof::os

#endif
