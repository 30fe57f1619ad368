// Takes `byval` from the parameters that ast/object_parameters.h has marked. davit-link lets a
// callee make its own copies, so the calls can stay as they are.
#include "tools/cc/plugin/ir_repairs.h"
#include "tools/cc/plugin/parameter_marks.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {
namespace {

bool is_mark(const User *user) {
  const auto *call = dyn_cast<IntrinsicInst>(user);
  StringRef text;
  return call && call->getIntrinsicID() == Intrinsic::var_annotation &&
         getConstantStringInfo(call->getArgOperand(1), text) && text == kInPlaceMark;
}

/// As by a thunk or an inherited constructor, which have no parameters to mark.
bool is_only_passed_on(const Argument &parameter) {
  const auto *call = parameter.hasOneUse() ? dyn_cast<CallBase>(parameter.user_back()) : nullptr;
  const auto leaves_original_alone = [](const Instruction &earlier) {
    const auto *store = dyn_cast<StoreInst>(&earlier);
    return store ? isa<AllocaInst>(store->getPointerOperand()) : !earlier.mayWriteToMemory();
  };
  return call && call->getParent()->isEntryBlock() &&
         std::all_of(call->getParent()->begin(), call->getIterator(), leaves_original_alone) &&
         call->isArgOperand(&*parameter.use_begin()) &&
         call->isByValArgument(call->getArgOperandNo(&*parameter.use_begin()));
}

} // namespace

void pass_objects_in_place(Module &module) {
  if (!module.getTargetTriple().isNVPTX())
    return;
  for (Function &function : module)
    for (Argument &parameter : function.args()) {
      SmallVector<User *> marks;
      copy_if(parameter.users(), std::back_inserter(marks), is_mark);
      if (!marks.empty() || is_only_passed_on(parameter))
        parameter.removeAttr(Attribute::ByVal);
      for (User *mark : marks)
        cast<Instruction>(mark)->eraseFromParent();
    }
}

} // namespace davit::cc
