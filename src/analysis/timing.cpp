#include "analysis/timing.h"

#include <algorithm>
#include <map>
#include <set>

namespace tfmemprof {
namespace {

std::vector<OpTime> op_times(Attributor& attributor, std::span<const Span> spans) {
    const Catalog& catalog = attributor.catalog();
    // A profile names the node alone. An allocation by it, or else a graph that has it, gives its function.
    std::map<StringId, Origin> origins;
    std::set<StringId> eager_ops;
    catalog.table<Graph>().for_each([&](GraphId, const Graph& graph) {
        for (const GraphNode& node : graph.nodes) origins[node.name] = {.function = graph.function, .node = node.name};
    });
    catalog.table<Origin>().for_each([&](OriginId, const Origin& origin) {
        if (is_set(origin.node)) origins[origin.node] = origin;
        if (!is_set(origin.function)) eager_ops.insert(origin.op);
    });
    std::map<std::tuple<StringId, StringId, StringId>, OpTime> sums;
    for (const Span& span : spans) {
        const std::string_view type = catalog[span.detail];
        if (span.kind != SpanKind::kOp || type.ends_with("PartitionedCall") || type.ends_with("While")) continue;
        OpTime& sum = sums[{span.device, span.name, span.detail}];
        sum = {.device = span.device,
               .name = span.name,
               .type = span.detail,
               .calls = sum.calls + 1,
               .total = sum.total + span.duration};
    }
    std::vector<OpTime> ops;
    for (auto& [key, op] : sums) {
        const auto origin = origins.find(op.name);
        // An eager op goes by its type, which may well be some node's name too.
        op.who = &attributor.of(origin == origins.end() || eager_ops.contains(op.name) ? Origin{} : origin->second);
        ops.push_back(op);
    }
    std::stable_sort(ops.begin(), ops.end(), [](const OpTime& a, const OpTime& b) { return a.total > b.total; });
    return ops;
}

// `name` may be "fused(MapDataset:4,BatchDatasetV2:5)".
std::vector<FrameId> lines_of_stage(const Catalog& catalog, std::string_view name) {
    std::vector<FrameId> lines;
    catalog.table<DatasetStage>().for_each([&](DatasetStageId, const DatasetStage& stage) {
        const std::string& own = catalog[stage.name];
        const size_t at = own.empty() ? std::string_view::npos : name.find(own);
        if (at == std::string_view::npos) return;
        const size_t end = at + own.size();
        const bool is_whole = (at == 0 || name[at - 1] == '(' || name[at - 1] == ',') &&
                              (end == name.size() || name[end] == ',' || name[end] == ')');
        const FrameId line = catalog.user_line(stage.place);
        if (is_whole && is_set(line) && std::find(lines.begin(), lines.end(), line) == lines.end())
            lines.push_back(line);
    });
    return lines;
}

// A parallel stage asks for its input on other threads, so inputs are subtracted by name and not by nesting.
std::vector<StageTime> stage_times(const Catalog& catalog, std::span<const Span> spans) {
    std::map<StringId, StageTime> sums;
    std::map<StringId, uint64_t> of_inputs;
    for (const Span& span : spans) {
        if (span.kind != SpanKind::kStage) continue;
        ++sums[span.name].calls;
        sums[span.name].total += span.duration;
        of_inputs[span.detail] += span.duration;
    }
    std::vector<StageTime> stages;
    for (auto& [name, stage] : sums) {
        stage.name = name;
        stage.own = stage.total - std::min(stage.total, of_inputs[name]);
        stage.lines = lines_of_stage(catalog, catalog[name]);
        stages.push_back(std::move(stage));
    }
    std::stable_sort(stages.begin(), stages.end(),
                     [](const StageTime& a, const StageTime& b) { return a.own > b.own; });
    return stages;
}

std::vector<StepTime> step_times(std::span<const Span> spans) {
    std::vector<StepTime> steps;
    std::vector<std::pair<uint64_t, uint64_t>> waits;
    uint64_t first = ~uint64_t{0};
    uint64_t last = 0;
    for (const Span& span : spans) {
        first = std::min(first, span.start);
        last = std::max(last, span.start + span.duration);
        if (span.kind == SpanKind::kStep) steps.push_back({.start = span.start, .duration = span.duration});
        if (span.kind == SpanKind::kStage && !is_set(span.detail))
            waits.emplace_back(span.start, span.start + span.duration);
    }
    if (steps.empty() && last > first) steps.push_back({.start = first, .duration = last - first});
    std::sort(steps.begin(), steps.end(), [](const StepTime& a, const StepTime& b) { return a.start < b.start; });
    std::sort(waits.begin(), waits.end());
    // Replicas wait side by side, and that time counts once.
    uint64_t covered = 0;
    auto step = steps.begin();
    for (const auto& [start, end] : waits) {
        const uint64_t from = std::max(start, covered);
        while (step != steps.end() && step->start + step->duration <= from) ++step;
        for (auto during = step; during != steps.end() && during->start < end && from < end; ++during) {
            const uint64_t until = std::min(end, during->start + during->duration);
            during->waiting += until - std::min(until, std::max(from, during->start));
        }
        covered = std::max(covered, end);
    }
    return steps;
}

}  // namespace

Timing timing_of(Attributor& attributor, std::span<const Span> spans) {
    return {.ops = op_times(attributor, spans),
            .stages = stage_times(attributor.catalog(), spans),
            .steps = step_times(spans)};
}

}  // namespace tfmemprof
