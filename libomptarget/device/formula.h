// Works out the formulas of an image: see common/abi/formula.h.
#pragma once

#include "common/abi/formula.h"

#include <absl/container/inlined_vector.h>

#include <span>

namespace davit {

/// The value of each step.
using FormulaValues = absl::InlinedVector<uint64_t, 64>;

FormulaValues evaluate(const Formula &formula, std::span<const uint64_t> captures);

} // namespace davit
