// A part's facts as words.
#include <cctype>

#include "diagnosis/explanation.h"
#include "ledger/shape.h"

namespace tfmemprof {
namespace {

std::string code(const std::string& name) {
    return "`" + name + "`";
}

std::string tensor_in_words(const Contents& contents) {
    const std::string shape = contents.shape.empty() ? "" : shape_text(contents.shape);
    const std::string layer = contents.layer.empty() ? "" : " in layer " + code(contents.layer);
    return words::tensor({.op = contents.op, .shape = shape, .dtype = contents.dtype}) + layer;
}

std::string named_holder(const Holding& holding) {
    if (holding.is_inside_tensorflow())
        return " " + code(std::string(words::public_path(holding.path))) + " keeps them.";
    if (holding.is_plain_name()) {
        const bool is_data = holding.element == "tensor" || holding.element == "array";
        return " " + code(holding.path) + (is_data ? "" : ", of type " + code(holding.element) + ",") + " holds it.";
    }
    const std::string counted =
        (holding.is_count_stale ? "at least " : "") +
        words::counted(holding.count, holding.element + (holding.element.ends_with('s') ? " object" : "")) +
        (holding.is_count_stale ? " when last counted" : "");
    const PathLink* cache = holding.link(LinkKind::kCache);
    std::string text = cache != nullptr ? " The cache of " + code(cache->name) + " holds them, " + counted
                                        : " " + code(holding.path) + " holds them, " +
                                              words::with_article(holding.container) + " of " + counted;
    if (!holding.owner.empty() && cache == nullptr) text += " inside the " + code(holding.owner) + " object";
    if (holding.bound > 0) text += ", and is bounded at " + words::number(holding.bound);
    text += '.';
    if (holding.link(LinkKind::kTraceback) != nullptr) {
        const PathLink* local = holding.link(LinkKind::kLocal);
        text += " It keeps exceptions, whose tracebacks keep the failed call's frames" +
                (local == nullptr ? "" : " and their local " + code(local->name)) + ".";
    } else if (holding.link(LinkKind::kBase) != nullptr) {
        text += " What it keeps are views, and each view keeps the whole of its array alive.";
    } else if (const PathLink* closure = holding.link(LinkKind::kClosure)) {
        text += " The way leads through a closure, which keeps its variable " + code(closure->name) + ".";
    } else if (const PathLink* entry = holding.entry(); entry != nullptr && entry->type != holding.element) {
        text += " The way leads through each " + code(entry->type) + " in it, and that one's " +
                code(holding.links[holding.to_container + 1].name) + ".";
    }
    return text;
}

std::string stage_holder(const Part& part) {
    const Holding& holding = part.holding;
    const std::string each = holding.element_bytes == 0 ? "" : " of " + words::size(holding.element_bytes);
    const std::string at = " at " + holding.line.place;
    switch (holding.stage) {
        case StageKind::kShuffle:
            return " The shuffle()" + at + " buffers up to " + words::counted(holding.bound, "element") + each + ".";
        case StageKind::kPrefetch:
            return " The prefetch()" + at + " buffers up to " + words::counted(holding.bound, "element") + each + ".";
        case StageKind::kCache: return " The cache()" + at + " keeps every element" + each + " in memory.";
        case StageKind::kInterleave:
            return " The interleave()" + at + " keeps " + words::counted(part.contents.count, "file") +
                   " open, each with a read buffer" + each + ".";
        case StageKind::kGroups:
            return " The group_by_window() or bucket_by_sequence_length()" + at +
                   " keeps each key's elements until its window is full.";
        case StageKind::kUnique: return " The unique()" + at + " keeps every distinct element that it has seen.";
        case StageKind::kReader: return " The reader" + at + " has a buffer" + each + " for each open file.";
        default: return " The dataset made" + at + " holds a copy of its arrays.";
    }
}

std::string counted_contents(const Contents& contents, std::string_view noun) {
    if (contents.count == 0) return std::string(noun) + "s";
    const bool is_estimate = contents.memory != Memory::kTensors && contents.each < 2 * kMiB;
    return (is_estimate ? "about " : "") + words::counted(contents.count, noun);
}

}  // namespace

std::string contents_in_words(const Part& part) {
    const Contents& contents = part.contents;
    const auto counted = [&](std::string_view noun) { return counted_contents(contents, noun); };
    const std::string each = contents.each == 0 ? "" : " of " + words::size(contents.each);
    const std::string for_op = contents.op.empty() ? "" : " for " + words::op(contents.op);
    std::string text;
    switch (contents.memory) {
        case Memory::kTensors:
            text = counted("tensor") + (contents.is_unsampled ? "" : " (" + tensor_in_words(contents) + ")");
            break;
        case Memory::kNumpy:
            text = counted("NumPy array") + each;
            if (!part.holding.array.empty())
                text += (contents.count == 1 ? " (" : " (such as ") + part.holding.array + ")";
            break;
        case Memory::kPython:
            text = contents.are_large ? "large Python objects, such as bytes," : "Python objects";
            break;
        case Memory::kMappings: text = counted("mapping") + each + " from mmap"; break;
        case Memory::kChildren: text = "the private pages of child processes"; break;
        case Memory::kStacks: text = "the stacks of threads"; break;
        case Memory::kOwnPool:
            return "Pages outside malloc, such as those of a library's own pool" +
                   (part.made_at ? ", which RSS gained while the main thread ran " + part.made_at.place : "") +
                   (part.call.name.empty() ? "" : " " + code(part.call.name)) +
                   (part.made_at ? " (an inferred line: any thread may have allocated them)," : ",");
        case Memory::kNative:
            text = contents.is_unsampled ? "blocks from malloc, such as NumPy arrays,"
                                         : counted("native block") + each + for_op;
            break;
    }
    text[0] = static_cast<char>(std::toupper(text[0]));
    if (part.made_at) text += " made at " + part.made_at.place;
    if (part.ran_at)
        return text + ", while " + (part.call.name.empty() ? "" : code(part.call.name) + " at ") + part.ran_at.place +
               " ran";
    if (!part.call.name.empty()) text += " by " + code(part.call.name);
    if ((part.call.name.empty() || part.call.functions.empty()) && part.call.is_foreign())
        text += " inside " + part.call.package;
    if (!part.call.callback.empty()) text += " in " + code(part.call.callback);
    return text;
}

std::string holder_in_words(const Part& part) {
    const Holding& holding = part.holding;
    const std::string started = holding.line ? " started at " + holding.line.place : "";
    switch (holding.by) {
        case HeldBy::kUnknown: return {};
        case HeldBy::kName: return named_holder(holding);
        case HeldBy::kStage: return stage_holder(part);
        case HeldBy::kGradientRegistry: return " TensorFlow's registry of custom gradients holds them.";
        case HeldBy::kPyFunctionRegistry: return " TensorFlow's registry of Python functions holds them.";
        case HeldBy::kGarbage:
            return " Nothing reaches them, but reference cycles keep them until a full garbage collection.";
        case HeldBy::kTape: return " The gradient tape from " + holding.line.place + " holds them.";
        case HeldBy::kThreads:
            return " " + words::counted(holding.count, "thread") + started + " are still running " +
                   code(holding.path) + ", and keep what they hold.";
        case HeldBy::kProcesses:
            return holding.count < 3
                       ? ""
                       : " " + words::number(holding.count) + " processes" + started + " are still running.";
        case HeldBy::kQueue:
            return " No name was found that holds them, so it is probably the tf.queue that " + holding.line.place +
                   " fills with enqueue().";
        case HeldBy::kMalloc: return " The program has freed them, but malloc keeps the memory.";
        case HeldBy::kPredict: return " predict() keeps every batch's output until it returns.";
        case HeldBy::kStep: return " They are among the values that one step keeps until it is done with them.";
    }
    return {};
}

std::string scale_in_words(const Part& part) {
    std::string text;
    if (part.batch > 0) text += " Their first dimension is the batch of " + words::number(part.batch) + ".";
    if (!part.weight_layer.empty()) text += " That is the shape of a weight of layer " + code(part.weight_layer) + ".";
    if (part.rows_at_once > 0) text += " The model was given " + words::number(part.rows_at_once) + " rows at once.";
    if (part.loop_rounds > 0)
        text += " A loop in the graph keeps them for each of about " + words::number(part.loop_rounds) + " time steps.";
    if (part.taped_calls > 0)
        text += " One tape keeps them for " + words::number(part.taped_calls) + " calls of that layer.";
    if (part.constant_bytes > 0)
        text += " A traced function has an array of " + words::size(part.constant_bytes) + " as a constant.";
    return text;
}

std::string share_of_peak(const Part& part) {
    return words::size(part.bytes) + " of the " + words::size(part.whole) +
           (part.device.empty() ? " that the process had gained at its peak" : " peak on " + part.device);
}

}  // namespace tfmemprof
