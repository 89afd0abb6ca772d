// Finds the name of a dataset in the object behind its variant.
#include <algorithm>
#include <array>

#include "probe/abi/library.h"
#include "probe/attachment.h"

namespace tfmemprof {
namespace {

// A protobuf's string field is a pointer, with flags in its low bits, to a std::string.
std::string string_field(Word pointer) {
    constexpr size_t kLongest = 200;
    std::array<Word, 2> text{};
    if (!try_read(pointer & ~Word{3}, text.data(), sizeof text) || text[1] > kLongest) return {};
    std::string name(text[1], '\0');
    return try_read(text[0], name.data(), name.size()) ? name : std::string();
}

bool is_numbered(std::string_view name) {
    const size_t colon = name.rfind(':');
    return colon != std::string_view::npos && name.substr(0, colon).find("Dataset") != std::string_view::npos &&
           colon + 1 < name.size() && name.find_first_not_of("0123456789", colon + 1) == std::string_view::npos;
}

}  // namespace

std::string dataset_name(Word variant) {
    static size_t name_at = 0;
    static int attempts = 8;
    // The variant holds a vptr and then the dataset's address.
    std::array<Word, 2> wrapper{};
    std::array<Word, 24> dataset{};
    if (!try_read(variant, wrapper.data(), sizeof wrapper) || !try_read(wrapper[1], dataset.data(), sizeof dataset))
        return {};
    if (name_at == 0 && attempts > 0) {
        --attempts;
        const auto* found =
            std::find_if(dataset.begin(), dataset.end(), [](Word word) { return is_numbered(string_field(word)); });
        name_at = static_cast<size_t>(found - dataset.begin()) % dataset.size();
    }
    return name_at == 0 ? std::string() : string_field(dataset[name_at]);
}

}  // namespace tfmemprof
