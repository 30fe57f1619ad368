// The ways in which the environment can vary the simulated machine.
#pragma once

#include "test/drivers/hsa_sim/runtime.h"

namespace davit::sim {

struct Model {
  /// The GPUs call themselves parts of the processor, as an MI300A does.
  bool is_apu = number_from("HSA_SIM_APU") != 0;
  /// The host can address the GPUs' memory.
  bool has_large_bar = is_apu || number_from("HSA_SIM_LARGE_BAR") != 0;
  /// As RDNA GPUs do.
  bool lacks_xnack = number_from("HSA_SIM_NO_XNACK") != 0;
  /// Copy engines miss their dependencies: always, where ROCm before 6.3 does so now and then.
  bool starts_copies_early = number_from("HSA_SIM_EARLY_COPIES") != 0;
  /// The steady counter's rate, which ROCr reports. Without it, 25 MHz, and ROCr is too old to say.
  uint64_t clock_megahertz = number_from("HSA_SIM_CLOCK_MHZ");
  /// The most threads in the first dimension that ROCr reports, in place of its own figure.
  uint64_t reported_grid = number_from("HSA_SIM_MAX_GRID");
};

inline const Model &model() { return immortal<Model>(); }

} // namespace davit::sim
