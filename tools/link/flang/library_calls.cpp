// Joins Flang's calls of its run-time library to deviceRTL/fortran/, and that to the host.
#include "tools/link/flang/library_calls.h"

#include "common/abi/fortran_abi.h"
#include "tools/link/flang/steps.h"

#include <llvm/Frontend/Offloading/Utility.h>

using namespace llvm;

namespace davit::flang {
namespace {

void list_host_runtime(Module &host) {
  using fortran::HostRuntime;
  LLVMContext &context = host.getContext();
  const auto functions = map_to_vector(HostRuntime::kSymbols, [&](const char *symbol) {
    return cast<Constant>(host.getOrInsertFunction(symbol, Type::getVoidTy(context)).getCallee());
  });
  Constant *values = ConstantStruct::getAnon(functions);
  auto *table = new GlobalVariable(host, values->getType(), /*isConstant=*/true,
                                   GlobalValue::InternalLinkage, values, HostRuntime::kEntry);
  offloading::emitOffloadingEntry(host, object::OFK_OpenMP, table, HostRuntime::kEntry,
                                  sizeof(HostRuntime), 0, 0);
}

/// In this order, since the result of one may be used only by those before it.
void erase_calls_without_use(Module &module, ArrayRef<StringRef> names) {
  for (const StringRef name : names)
    for (CallInst *call : calls_to(module, name))
      if (call->use_empty())
        call->eraseFromParent();
}

/// Flang's code does not check what malloc gives, and a device's heap is small.
void check_allocations(Module &module) {
  for (CallInst *call : calls_to(module, "malloc")) {
    if (!call->getType()->isPointerTy()) // The program itself calls it, for a c_ptr.
      continue;
    IRBuilder<> builder(call);
    replace(call, call_by_name(builder, kFortranLibraryPrefix + "allocate", call->getType(),
                               call->getArgOperand(0)));
  }
}

} // namespace

void connect_output(Module &host, Module &device) {
  if (calls_runtime(device, {"io", "Flush", "Stop", "Exit"}))
    list_host_runtime(host);
  list_derived_types(host, device);
}

void adapt_library_calls(Module &device) {
  // A GPU has no flags for floating-point exceptions. Code that reads them does not link.
  erase_calls_without_use(device,
                          {"feraiseexcept", "feclearexcept", "_FortranAferaiseexcept",
                           "_FortranAfeclearexcept", "fetestexcept", "_FortranAMapException"});
  // Only the host meets an error of an output statement, later, and it then ends the program.
  erase_calls_without_use(device, {"_FortranAioEnableHandlers", "_FortranAioGetIoMsg"});
  check_allocations(device);
  pass_complex_values_in_parts(device);
  name_what_may_be_missing(device);
}

} // namespace davit::flang
