// What the Python side asks of the simulation.
#include "probe/attachment.h"
#include "probe/simulation/op_table.h"
#include "probe/simulation/simulation.h"

namespace tfmemprof {

bool is_simulated() {
    return attached_simulation() != nullptr;
}

bool is_made_up(Word object, size_t size) {
    const Simulation* simulation = attached_simulation();
    if (simulation == nullptr || Recorder::instance().was_forked()) return false;
    const DataBuffer buffer = eager_tensor_buffer(object, size).value_or(DataBuffer{});
    if (buffer.size == 0) return false;
    const Range range{buffer.data, buffer.size};
    return simulation->driver.is_on_card(range.start) ? !simulation->contents.known(range)
                                                      : simulation->contents.is_made_up(range);
}

void record_uncertainty(Doubt uncertainty) {
    if (!is_simulated()) return;
    Recorder::instance().record([&](LockedState& locked) {
        locked.note_doubt(uncertainty, {.place = locked.places.current(this_thread_state)});
    });
}

bool decides_memory(std::string_view op_type, size_t input_index) {
    return ops::counts_on_card(op_type) || ops::decides_shape(op_type, input_index) ||
           ops::decides_branch(op_type, input_index);
}

}  // namespace tfmemprof
