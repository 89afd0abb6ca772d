#include "diagnosis/remedies/remedies.h"

#include <algorithm>

namespace tfmemprof {
namespace {

FrameId find_batch_line(const Replay& replay) {
    for (const Piece& piece : replay.pieces) {
        if (piece.kind->power > 0 && piece.is_live_in(replay.peak_column) && is_set(piece.who().running_line()))
            return piece.who().running_line();
    }
    return {};
}

}  // namespace

std::vector<Observation> RemedyContext::observed(ObservationKind kind) const {
    std::vector<Observation> found;
    std::ranges::copy_if(recording.process.observations, std::back_inserter(found),
                         [&](const Observation& seen) { return seen.kind == kind; });
    return found;
}

FrameId RemedyContext::line_of_call(std::string_view call) const {
    for (const Observation& seen : observed(ObservationKind::kCall)) {
        if (catalog[seen.subject] == call) return seen.line;
    }
    return {};
}

FrameId RemedyContext::line_of_first_layer() const {
    PlaceId first{};
    catalog.table<Layer>().for_each([&](LayerId, const Layer& layer) {
        if (layer.kind != LayerKind::kOptimizer && is_set(layer.constructed) &&
            (!is_set(first) || layer.constructed < first))
            first = layer.constructed;
    });
    return catalog.user_line(first);
}

bool RemedyContext::is_precondition_met(std::string_view name) const {
    return catalog.property("precondition." + std::string(name)) == "met";
}

bool RemedyContext::trains_with_fit() const {
    return is_set(line_of_call("fit"));
}

bool RemedyContext::is_batch_of_evaluation() const {
    const auto is_gradient_of_batch = [](const TensorKind& kind) { return kind.power > 0 && kind.row.who->backward; };
    return replay.step_of(replay.peak_column).evaluates && std::ranges::none_of(replay.kinds, is_gradient_of_batch);
}

bool RemedyContext::runs_in_graph() const {
    double in_graph = 0;
    double all = 0;
    for (const Piece& piece : replay.pieces) {
        if (piece.row().role != Role::kActivation) continue;
        all += piece.bytes;
        in_graph += !piece.kind->is_compiled && !piece.who().node.empty() ? piece.bytes : 0;
    }
    return in_graph * 2 > all;
}

std::vector<std::pair<FrameId, std::string>> RemedyContext::optimizers() const {
    std::vector<std::pair<FrameId, std::string>> found;
    catalog.table<Layer>().for_each([&](LayerId, const Layer& layer) {
        const std::pair made(catalog.user_line(layer.constructed), catalog[layer.class_name]);
        const bool is_wrapper = made.second.starts_with("LossScale");
        if (layer.kind == LayerKind::kOptimizer && !is_wrapper && std::ranges::count(found, made) == 0)
            found.push_back(made);
    });
    return found;
}

std::vector<Edit> RemedyContext::batch_edits(uint64_t batch) const {
    std::vector<Edit> edits;
    const Edit edit{.kind = EditKind::kBatch, .old_value = replay.batch, .new_value = batch};
    for (const Observation& seen : observed(ObservationKind::kBatchSize)) {
        if (catalog[seen.subject] == std::to_string(replay.batch)) edits.emplace_back(edit).line = seen.line;
    }
    // The program slices its own batches. The size is searched by name, starting in the file that runs a batch.
    if (edits.empty())
        edits.push_back({.kind = EditKind::kBatchVariable,
                         .line = find_batch_line(replay),
                         .old_value = replay.batch,
                         .new_value = batch});
    return edits;
}

Remedies find_remedies(const RemedyContext& context, std::span<const remedies::Finder> finders) {
    const double least = std::max(8.0 * kMiB, 0.03 * context.replay.peak());
    Remedies found;
    for (const remedies::Finder finder : finders) {
        for (Remedy& remedy : finder(context)) {
            if (remedy.saves >= least || remedy.needs_rehearsal) found.push_back(std::move(remedy));
        }
    }
    return found;
}

}  // namespace tfmemprof
