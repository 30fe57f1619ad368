// AMDGPU target IDs, such as "gfx90a:sramecc+:xnack-", and what follows from the processor's name.
#pragma once

#include "common/support/status.h"

#include <optional>
#include <string>
#include <string_view>

namespace davit::amdgpu {

struct TargetId {
  std::string processor;
  /// Unset in code that runs either way, and for a GPU without the feature.
  std::optional<bool> sramecc;
  std::optional<bool> xnack;

  /// Takes the ID with or without a triple before it.
  static TargetId parse(std::string_view text);
  bool is_generic() const { return processor.ends_with("-generic"); }
};

/// Fails, with the remedy, unless code built for `code` runs on `gpu`.
Status check_compatible(const TargetId &code, const TargetId &gpu);

/// Whether kernel arguments belong in the GPU's memory. `forced` is the user's "0" or "1", if any.
bool wants_arguments_on_device(std::string_view processor, std::string_view forced);

/// How many waves of a kernel the vector registers of one SIMD can hold.
uint32_t waves_by_registers(std::string_view processor, uint32_t wave_size, uint32_t registers);

} // namespace davit::amdgpu
