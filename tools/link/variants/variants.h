// Gives a kernel a second variant, which assumes what only the runtime can check at a launch, and
// moves work from every thread to the host. See common/abi/launch_facts.h.
#pragma once

#include "tools/link/ir/call_graph.h"
#include "tools/link/openmp/program.h"

namespace davit {

/// variants.cpp: runs before LLVM's optimiser, and leaves no marker of a loop.
void specialise_kernels(Program &program);
/// variants.cpp: runs after it.
void use_launch_facts(Program &program);

/// private_captures.cpp: makes captures of the members of firstprivate objects. It replaces the
/// kernel's function.
void inline_private_captures(const Program &program, Kernel &kernel);

// loop_facts.cpp

/// Records how many iterations the kernel's loops have, where the captures tell. Gives the obstacle
/// to a single pass through its `distribute` loop, if there is one.
const char *find_loop_facts(Kernel &kernel);
void assume_single_pass(Kernel &kernel);

// arrays.cpp

/// Which of a kernel's pointer captures it reads and writes through.
class ArrayUses {
public:
  explicit ArrayUses(llvm::Module &module);
  ~ArrayUses();

  /// Empty if nothing would be gained by knowing that they do not overlap.
  std::vector<ArrayUse> of(llvm::Function &kernel) const;
  /// Why an array that it only reads through its capture might still change; null if none can.
  const char *obstacle_to_read_only(llvm::Function &kernel) const;
  /// Tells LLVM that they do not. `copy` is a copy of `kernel`.
  void assume_disjoint(llvm::Function &kernel, llvm::Function &copy, bool marks_read_only) const;

private:
  struct Summaries;
  std::unique_ptr<Summaries> summaries_;
};

/// alignment.cpp: assumes that an array is aligned, if the kernel's accesses can then be merged.
bool assume_alignment(Kernel &kernel);

/// divisions.cpp: multiplies in place of dividing by what the captures tell. Says if there was any.
bool multiply_by_reciprocals(Kernel &kernel, const Target &target);

} // namespace davit
