// Sets what the GPU driver has given the process against TensorFlow's pools, card by card.
#pragma once

#include <string>
#include <vector>

#include "ledger/ids.h"

namespace tfmemprof {

// For each card, TensorFlow's devices on it.
using Cards = std::vector<std::vector<std::string>>;

std::vector<Bytes> card_pools(const Cards& cards);
// `readings` has the driver's bytes for each of `cards`, or 0 where there is none. `pools` is from just before them.
// Returns false, and records nothing, if a pool has changed since.
bool record_gpu_readings(const Cards& cards, const std::vector<Bytes>& pools, const std::vector<Bytes>& readings);

}  // namespace tfmemprof
