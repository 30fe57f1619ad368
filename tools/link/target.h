// The device that one run of davit-link builds for.
#pragma once

#include "common/support/status.h"

#include <llvm/Target/TargetMachine.h>

#include <memory>
#include <string>

namespace davit {

enum class Architecture : uint8_t { Spirv64, Nvptx64, Amdgcn };

/// The address spaces that mean the same on all three architectures, until SPIR-V is legalised.
inline constexpr unsigned kFlatSpace = 0;
inline constexpr unsigned kGlobalSpace = 1;
inline constexpr unsigned kGroupSpace = 3;

struct Target {
  Architecture architecture = Architecture::Spirv64;
  std::string family;     ///< "spirv64", "nvptx64" or "amdgcn", as in the names of Davit's files.
  std::string arch;       ///< As --offload-arch= spells it: "spirv64", "sm_90", "gfx90a:xnack+".
  std::string processor;  ///< "sm_90", "gfx90a"; empty for SPIR-V.
  unsigned warp_size = 0; ///< 0 for SPIR-V, where only the driver knows.
  std::string library_folder; ///< lib/davit, which holds davit-link and the bitcode libraries.
  std::string dump_prefix;    ///< Where to save the IR of each step, if anywhere.
  std::unique_ptr<llvm::TargetMachine> machine;

  bool is_spirv() const { return architecture == Architecture::Spirv64; }
};

Result<Target> make_target(const std::string &arch, std::string library_folder);

} // namespace davit
