// The simulated GPU: its cards, and the values that Python has from it.

#include "bindings/bindings.h"
#include "probe/attachment.h"
#include "simulator/installed_cards.h"

namespace tfmemprof {

void bind_simulation(nb::module_& module) {
    module.def("card_sizes", [] {
        std::vector<std::pair<std::string, Bytes>> sizes;
        sizes.reserve(simulator::kCardModels.size());
        for (const simulator::CardModel& model : simulator::kCardModels)
            sizes.emplace_back(model.key, model.total_mib * kMiB);
        return sizes;
    });
    module.def("compute_capability", [](const std::string& key) {
        const simulator::CardModel* model = simulator::find_card_model(key);
        return model != nullptr ? std::optional(model->major) : std::nullopt;
    });
    nb::enum_<Doubt>(module, "Uncertainty")
        .value("SHAPE", Doubt::kShape)
        .value("BRANCH", Doubt::kBranch)
        .value("SKIPPED_BATCHES", Doubt::kSkippedBatches)
        .value("SKIPPED_EPOCHS", Doubt::kSkippedEpochs)
        .value("SKIPPED_PROGRAM", Doubt::kSkippedProgram);
    module.def("is_simulated", is_simulated);
    module.def("is_made_up", [](nb::handle tensor) {
        return is_made_up(word_of(tensor.ptr()), Py_TYPE(tensor.ptr())->tp_basicsize);
    });
    module.def("record_uncertainty", record_uncertainty);
    module.def("decides_memory",
               [](const std::string& op_type, size_t index) { return decides_memory(op_type, index); });
}

}  // namespace tfmemprof
