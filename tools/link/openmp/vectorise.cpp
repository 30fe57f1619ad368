#include "tools/link/openmp/passes.h"
namespace davit {
void vectorise_loops(llvm::Module &, const Target &) {}
} // namespace davit
