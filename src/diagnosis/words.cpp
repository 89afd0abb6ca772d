#include "diagnosis/words.h"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

namespace tfmemprof::words {

// Not printf, whose decimal mark follows the program's locale.
std::string size(double bytes) {
    constexpr std::array kUnits{" B", " KiB", " MiB", " GiB", " TiB"};
    size_t unit = 0;
    for (; unit + 1 < kUnits.size() && std::abs(bytes) >= (unit == 0 ? 1024 : 1023.95); ++unit) bytes /= 1024;
    const double rounded = unit == 0 ? std::round(bytes) : std::round(bytes * 10) / 10;
    std::array<char, 320> digits{};
    char* end = std::to_chars(digits.data(), &digits.back(), rounded, std::chars_format::fixed, unit == 0 ? 0 : 1).ptr;
    return std::string(digits.data(), end) + kUnits.at(unit);
}

std::string number(uint64_t count) {
    std::string digits = std::to_string(count);
    for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
    return digits;
}

std::string counted(uint64_t count, std::string_view noun) {
    return number(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string cycles(uint64_t count, std::string_view cycle) {
    const std::string_view noun = cycle.substr(0, cycle.find(' '));
    if (count != 1 && noun.size() > 1 && noun.ends_with('y') && noun.find_last_of("aeiou") != noun.size() - 2)
        return counted(count, std::string(noun.substr(0, noun.size() - 1)) + "ie").append(cycle.substr(noun.size()));
    const bool is_sibilant =
        count != 1 && (noun.ends_with("tch") || noun.ends_with("sh") || noun.ends_with('s') || noun.ends_with('x'));
    return counted(count, std::string(noun) + (is_sibilant ? "e" : "")).append(cycle.substr(noun.size()));
}

std::string with_article(std::string_view noun) {
    return (noun.find_first_of("aeiouAEIOU") == 0 ? "an " : "a ") + std::string(noun);
}

std::string lower_first(std::string text) {
    if (!text.empty() && !text.starts_with("NumPy") && !text.starts_with("Python"))
        text[0] = static_cast<char>(std::tolower(text[0]));
    return text;
}

std::string listed(const std::vector<std::string>& items) {
    constexpr size_t kMostNamed = 10;
    std::string text;
    for (size_t at = 0; at < std::min(items.size(), kMostNamed); ++at) text += (at == 0 ? "" : ", ") + items[at];
    return items.size() > kMostNamed ? text + " and " + number(items.size() - kMostNamed) + " more" : text;
}

std::string smaller_batch(uint64_t before, uint64_t after) {
    return "Use a batch of " + number(after) + ", not " + number(before) + ". Fixed step counts stay as they are.";
}

std::string accumulation(uint64_t batches, uint64_t batch) {
    return "Accumulate the gradients of " + number(batches) + " batches of " + number(batch) +
           ". Batch statistics, random numbers and all else that depends on the batch size change.";
}

std::string percent(double share) {
    return std::to_string(std::llround(share * 100)) + "%";
}

std::string place(std::string_view file, uint32_t line, std::string_view directory) {
    const std::string folder = std::string(directory) + "/";
    if (folder.size() > 1 && file.starts_with(folder)) file.remove_prefix(folder.size());
    return std::string(file) + ":" + std::to_string(line);
}

std::string place(const Catalog& catalog, FrameId line) {
    if (!is_set(line)) return "a line that is not known";
    return place(catalog[catalog[line].file], catalog[line].line, catalog.property("directory"));
}

std::string tensor(const Row& row) {
    std::string text;
    for (const std::string_view part : {row.dtype, row.shape}) {
        if (!part.empty()) text.append(text.empty() ? "" : " ").append(part);
    }
    if (!row.op.empty()) text.append(text.empty() ? "from " : " from ").append(op(row.op));
    return text.empty() ? "of unknown shape" : text;
}

std::string refusal(const Catalog& catalog, const FailedAllocation& refusal, const Row& request) {
    const Allocator& allocator = catalog[catalog[refusal.site].allocator];
    const Origin& origin = catalog[catalog[refusal.site].origin];
    std::string what = request.bytes == refusal.requested ? tensor(request) : "XLA's buffer for the whole step";
    if (origin.is_workspace) {
        const bool is_xla = request.op.empty() || request.op == "XlaLaunch";
        what = "a workspace that " + (is_xla ? "XLA's autotuner" : op(request.op)) + " could not do without";
    }
    const Bytes in_use = refusal.in_use + refusal.given_back;
    // Small blocks may come from outside the pool, which alone has the limit.
    const std::string level = allocator.limit == 0 ? size(in_use) + " in use"
                              : in_use <= allocator.limit
                                  ? size(in_use) + " of " + size(allocator.limit) + " in use"
                                  : size(in_use) + " in use, and its pool limited to " + size(allocator.limit);
    return catalog[allocator.device] + " refused " + size(refusal.requested) + " (" + what + ", at " +
           place(catalog, request.who->running_line()) + ") with " + level + ".";
}

}  // namespace tfmemprof::words
