// Gives code that was made for x86-64 a GPU's layout, address spaces and attributes.
#include "tools/link/flang/flang.h"
#include "tools/link/flang/steps.h"

#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace davit::flang {
namespace {

bool has_same_layout(StructType *type, const DataLayout &host, const DataLayout &device) {
  return !type->isSized() || (host.getTypeAllocSize(type) == device.getTypeAllocSize(type) &&
                              host.getStructLayout(type)->getMemberOffsets() ==
                                  device.getStructLayout(type)->getMemberOffsets());
}

void move_to_space(GlobalVariable &old, unsigned space) {
  auto *variable =
      new GlobalVariable(*old.getParent(), old.getValueType(), old.isConstant(), old.getLinkage(),
                         old.hasInitializer() ? old.getInitializer() : nullptr, "", &old,
                         old.getThreadLocalMode(), space);
  variable->copyAttributesFrom(&old);
  variable->takeName(&old);
  old.replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(variable, old.getType()));
  old.eraseFromParent();
}

void move_to_stack_space(Function &function, unsigned space) {
  for (IntrinsicInst *call : all_of_kind<IntrinsicInst>(function)) {
    IRBuilder<> builder(call);
    if (call->isLifetimeStartOrEnd())
      call->eraseFromParent();
    else if (call->getIntrinsicID() == Intrinsic::stacksave)
      replace(call, builder.CreateAddrSpaceCast(builder.CreateStackSave(), call->getType()));
  }
  for (IntrinsicInst *call : all_of_kind<IntrinsicInst>(function))
    if (call->getIntrinsicID() == Intrinsic::stackrestore) {
      IRBuilder<> builder(call);
      replace(call, builder.CreateStackRestore(builder.CreateAddrSpaceCast(
                        call->getArgOperand(0)->stripPointerCasts(), builder.getPtrTy(space))));
    }
  for (AllocaInst *old : all_of_kind<AllocaInst>(function)) {
    IRBuilder<> builder(old);
    AllocaInst *variable = builder.Insert(
        new AllocaInst(old->getAllocatedType(), space, old->getArraySize(), old->getAlign()));
    variable->takeName(old);
    replace(old, builder.CreateAddrSpaceCast(variable, old->getType()));
  }
}

/// Flang leaves variables in the blocks of a region, which then would be made in each iteration.
void gather_variables(Function &function) {
  for (AllocaInst *variable : all_of_kind<AllocaInst>(function))
    if (isa<Constant>(variable->getArraySize()) && !variable->getParent()->isEntryBlock())
      variable->moveBefore(function.front().begin());
  after_variables(function);
}

void set_attributes(Function &function, const Target &target) {
  for (const StringRef name :
       {"target-cpu", "target-features", "tune-cpu", "prefer-vector-width",
        "instrument-function-entry-inlined", "instrument-function-exit-inlined"})
    function.removeFnAttr(name);
  function.setConvergent();
  function.setDoesNotThrow();
  if (function.hasFnAttribute(kIsKernel))
    function.setCallingConv(kernel_convention(target.machine->getTargetTriple()));
}

} // namespace

Status retarget(Module &module, const Target &target) {
  const DataLayout layout = target.machine->createDataLayout();
  for (StructType *type : module.getIdentifiedStructTypes())
    if (!has_same_layout(type, module.getDataLayout(), layout))
      return failure(
          "the derived type %s would have another layout on %s than on the host; put its "
          "members of 16 bytes first, and make its size a multiple of 16",
          type->getName().rsplit('T').second.str().c_str(), target.arch.c_str());
  module.setTargetTriple(target.machine->getTargetTriple());
  module.setDataLayout(layout);

  for (GlobalVariable &variable : make_early_inc_range(module.globals())) {
    variable.setComdat(nullptr);
    if (variable.getAddressSpace() != layout.getDefaultGlobalsAddressSpace())
      move_to_space(variable, layout.getDefaultGlobalsAddressSpace());
  }
  for (Function &function : module)
    if (!function.isIntrinsic())
      set_attributes(function, target);
  for (Function *function : defined_functions(module)) {
    gather_variables(*function);
    if (layout.getAllocaAddrSpace() != kFlatSpace)
      move_to_stack_space(*function, layout.getAllocaAddrSpace());
  }
  return {};
}

} // namespace davit::flang
