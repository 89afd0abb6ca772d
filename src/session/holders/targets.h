// The objects that a search is after: tensors and arrays by their sizes, and any other by a heap sample that is the
// object itself or a block that it points to.
#pragma once

#include <array>
#include <span>
#include <unordered_set>
#include <vector>

#include "probe/attachment.h"
#include "probe/python/arrays.h"
#include "session/holders/native_state.h"
#include "session/holders/suspects.h"

namespace tfmemprof {

class Targets {
public:
    struct Sample {
        const Suspect* suspect = nullptr;
        const SampledBlock* block = nullptr;
    };

    // Either type may be null.
    Targets(PyTypeObject* tensor, PyTypeObject* array, const std::vector<Suspect>& suspects);

    bool is_tensor(PyObject* object) const { return Py_TYPE(object) == tensor_; }
    bool is_array(PyObject* object) const {
        // Most objects are too small to be one, which is quicker to see.
        return array_ != nullptr && Py_TYPE(object)->tp_basicsize >= array_->tp_basicsize &&
               PyObject_TypeCheck(object, array_);
    }

    // 0 unless it is a tensor or an array of a suspect's size.
    Bytes wanted_size_of(PyObject* object);
    // Whether a tensor or an array of this size can be the suspect's.
    bool belongs_to(const Suspect& suspect, PyObject* object, Bytes size) const;
    // Whether the data of a tensor or an array is at one of the suspect's known addresses.
    bool has_address_of(const Suspect& suspect, PyObject* object) const;
    // The same for any other suspect on that allocator.
    bool has_address_of_other(const Suspect& suspect, PyObject* object) const;
    // Whether this one object, or its base, is most of a large suspect.
    bool is_most_of_a_suspect(PyObject* object);

    // The samples that are the object's, and that no other has claimed. Good until the next call.
    std::span<const Sample> samples_of(PyObject* object) {
        return unclaimed_.empty() ? std::span<const Sample>() : find_samples(object);
    }
    void claim(const Sample& sample) { unclaimed_.erase(sample.block->address); }

    bool has_skipped_native_state() const { return native_state_.has_skipped_some(); }
    bool are_tensors_unreadable() const { return are_tensors_unreadable_; }

private:
    static constexpr size_t kFilterBits = size_t{1} << 18U;
    static constexpr size_t kMostSamplesOfObject = 16;

    static size_t bit_of(Word address) { return (address >> 4U) % kFilterBits; }
    std::span<const Sample> find_samples(PyObject* object);
    bool match(Word address);
    std::optional<DataBuffer> buffer_of(PyObject* object) const;

    PyTypeObject* tensor_;
    PyTypeObject* array_;
    const std::vector<Suspect>& suspects_;
    std::unordered_set<Bytes> sizes_;
    FlatMap<uint64_t, Sample> unclaimed_;  // By address.
    std::vector<bool> filter_ = std::vector<bool>(kFilterBits);
    std::array<Sample, kMostSamplesOfObject> matches_;
    size_t match_count_ = 0;
    NativeState native_state_;
    bool has_native_samples_ = false;
    bool are_tensors_unreadable_ = false;
};

}  // namespace tfmemprof
