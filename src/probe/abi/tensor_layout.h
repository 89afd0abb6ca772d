// A Tensor is a shape, which also holds the dtype, and then its buffer. Whoever reads one checks these first.
#pragma once

#include <cstddef>

namespace tfmemprof {

constexpr size_t kDtypeInTensor = 13;
constexpr size_t kRankInTensor = 14;
constexpr size_t kRepresentationInTensor = 15;
constexpr size_t kElementsInTensor = 16;
constexpr size_t kBufferInTensor = 24;
constexpr size_t kReferencesInBuffer = 8;
constexpr size_t kDataInBuffer = 16;

}  // namespace tfmemprof
