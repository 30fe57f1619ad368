// What the stages need to know of the device that one run of davit-link builds for.
#pragma once

#include "common/support/status.h"
#include "tools/link/ir/switches.h"

#include <llvm/IR/Intrinsics.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>
#include <string>

namespace davit {

enum class Architecture : uint8_t { Spirv64, Nvptx64, Amdgcn };

struct Target {
  Architecture architecture = Architecture::Spirv64;
  std::string family;     ///< "spirv64", "nvptx64" or "amdgcn", as in the names of Davit's files.
  std::string arch;       ///< As --offload-arch= spells it: "spirv64", "sm_90", "gfx90a:xnack+".
  std::string processor;  ///< "sm_90", "gfx90a"; empty for SPIR-V.
  unsigned warp_size = 0; ///< 0 for SPIR-V, where only the driver knows.
  std::unique_ptr<llvm::TargetMachine> machine;

  /// A thread that spins does not hold up the others of its group.
  bool threads_progress_independently = false;
  /// A driver may run the code on a CPU, which turns each stretch between barriers into a loop over
  /// the group. So barriers must be few, and in the kernel itself.
  bool may_be_cpu = false;
  /// A driver optimises the code for a processor that is not known here.
  bool is_portable = false;
  /// What a thread's variables may take of the hardware's stack along one chain of calls.
  uint64_t native_stack_bytes = 0;
  /// What a kernel's variables may take of group memory, on every device.
  uint64_t group_memory_bytes = 24 << 10;
  /// The limit on threads that Clang gives a kernel without a constant thread_limit.
  uint32_t clang_thread_bound = 256;
  /// What takes its place in a kernel that does not ask for threads; 0 for the most.
  uint32_t default_thread_bound = 0;
  /// How the names of the intrinsics for barriers start.
  llvm::StringRef barrier_intrinsic;
  /// Ends the calling thread, where something does.
  llvm::Intrinsic::ID stop_thread = llvm::Intrinsic::not_intrinsic;

  std::string library_folder; ///< lib/davit, which holds davit-link and the bitcode libraries.
  std::string dump_prefix;    ///< Where to save the IR of each stage, if anywhere.
  Switches switches;
};

} // namespace davit
