// Calls of Flang's run-time library and of the C library.
#include "tools/link/flang/steps.h"

namespace davit::flang {

void connect_output(llvm::Module &, llvm::Module &) {}

void adapt_library_calls(llvm::Module &) {}

} // namespace davit::flang
