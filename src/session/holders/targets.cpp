#include "session/holders/targets.h"

#include <algorithm>

#include "probe/python/internals.h"

namespace tfmemprof {

Targets::Targets(PyTypeObject* tensor, PyTypeObject* array, const std::vector<Suspect>& suspects)
    : tensor_(tensor), array_(array), suspects_(suspects) {
    for (const Suspect& suspect : suspects) {
        sizes_.insert(suspect.sizes.begin(), suspect.sizes.end());
        for (const SampledBlock& block : suspect.samples) {
            unclaimed_[block.address] = {.suspect = &suspect, .block = &block};
            filter_[bit_of(block.address)] = true;
            has_native_samples_ |= !block.is_pythons && !suspect.is_minor;
        }
    }
    retry_eager_layout();
}

std::optional<DataBuffer> Targets::buffer_of(PyObject* object) const {
    if (is_tensor(object)) return eager_tensor_buffer(word_of(object), static_cast<size_t>(tensor_->tp_basicsize));
    return DataBuffer{.data = python::data_of_array(object), .size = python::bytes_of_array(object)};
}

Bytes Targets::wanted_size_of(PyObject* object) {
    if (sizes_.empty() || !(is_tensor(object) || is_array(object))) return 0;
    const auto buffer = buffer_of(object);
    if (is_tensor(object)) are_tensors_unreadable_ = !buffer;
    return buffer && sizes_.contains(buffer->size) ? buffer->size : 0;
}

bool Targets::belongs_to(const Suspect& suspect, PyObject* object, Bytes size) const {
    return suspect.sizes.contains(size) &&
           (size < Suspect::kSurelySampled ||
            suspect.large_blocks.contains(buffer_of(object).value_or(DataBuffer{}).data));
}

bool Targets::has_address_of(const Suspect& suspect, PyObject* object) const {
    return std::ranges::binary_search(suspect.addresses, uint64_t{buffer_of(object).value_or(DataBuffer{}).data});
}

bool Targets::has_address_of_other(const Suspect& suspect, PyObject* object) const {
    return std::ranges::any_of(suspects_, [&](const Suspect& other) {
        return &other != &suspect && other.allocator == suspect.allocator && has_address_of(other, object);
    });
}

bool Targets::is_most_of_a_suspect(PyObject* object) {
    if (is_array(object) && python::base_of_array(object) != nullptr) object = python::base_of_array(object);
    const auto is_most = [](const Suspect& suspect, Bytes bytes) {
        return suspect.is_large && suspect.is_mostly(bytes);
    };
    const Bytes size = wanted_size_of(object);
    return std::ranges::any_of(
               suspects_,
               [&](const Suspect& suspect) { return is_most(suspect, size) && belongs_to(suspect, object, size); }) ||
           std::ranges::any_of(samples_of(object),
                               [&](const Sample& sample) { return is_most(*sample.suspect, sample.block->weight); });
}

bool Targets::match(Word address) {
    if (!filter_[bit_of(address)] || match_count_ == matches_.size()) return false;
    const auto found = unclaimed_.find(address);
    if (found == unclaimed_.end()) return false;
    const auto known = std::span(matches_).first(match_count_);
    if (std::ranges::count(known, found->second.block, &Sample::block) == 0) matches_[match_count_++] = found->second;
    return true;
}

std::span<const Targets::Sample> Targets::find_samples(PyObject* object) {
    match_count_ = 0;
    match(python::block_of(object));
    match(python::block_of_inline_attributes(object));
    for (const Word word : python::native_fields_of(object)) match(word);
    if (has_native_samples_ && !is_tensor(object) && !is_array(object))
        native_state_.follow(object, [this](Word word) { return match(word); });
    return std::span(matches_).first(match_count_);
}

}  // namespace tfmemprof
