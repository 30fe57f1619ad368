// Destroys local statics when the image is unloaded, in the reverse order of their construction.
// Each call of __cxa_atexit has constant arguments and runs at most once, so it only takes a
// number:
//
//   __cxa_atexit(destroy, object, ...)   =>   number_of_this_call = ++count
//
// and the kernel of destructors starts by counting down, with a direct call for each number.
#include "common/formats/image.h"
#include "tools/link/front_end/front_end.h"
#include "tools/link/ir/calls.h"
#include "tools/link/ir/optimise.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {

void lower_static_destructors(Module &module, const Target &target) {
  if (!module.getFunction(kAtExit))
    return;
  // A function that no call can reach must not bring its statics' destructors along.
  run_passes(module, target, "globaldce");
  std::vector<CallInst *> calls = calls_to(module, kAtExit);
  erase_if(calls, [](CallInst *call) {
    return !isa<Function>(call->getArgOperand(0)->stripPointerCasts()) ||
           !isa<Constant>(call->getArgOperand(1)->stripPointerCasts());
  });
  if (calls.empty())
    return;

  Function *kernel = module.getFunction(kDestructorKernel);
  kernel = kernel ? kernel : add_empty_kernel(module, kDestructorKernel);
  IRBuilder<> builder(&kernel->front().front());
  const auto add_number = [&] {
    return new GlobalVariable(module, builder.getInt32Ty(), false, GlobalValue::InternalLinkage,
                              builder.getInt32(0), "davit.static_number", nullptr,
                              GlobalValue::NotThreadLocal, kGlobalSpace);
  };
  GlobalVariable *count = add_number();
  Value *last = builder.CreateLoad(builder.getInt32Ty(), count);
  const auto [body, step] = SplitBlockAndInsertSimpleForLoop(
      builder.CreateAdd(last, builder.getInt32(1)), builder.GetInsertPoint());
  builder.SetInsertPoint(body);
  // The loop makes at least one pass, whose number no call has.
  Value *due = builder.CreateSub(builder.CreateAdd(last, builder.getInt32(1)), step);

  for (CallInst *call : calls) {
    GlobalVariable *number = add_number();
    builder.SetInsertPoint(body);
    Value *is_due = builder.CreateICmpEQ(builder.CreateLoad(builder.getInt32Ty(), number), due);
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(is_due, body->getIterator(), false));
    auto *destroy = cast<Function>(call->getArgOperand(0)->stripPointerCasts());
    builder.CreateCall(destroy,
                       builder.CreateAddrSpaceCast(call->getArgOperand(1)->stripPointerCasts(),
                                                   destroy->getArg(0)->getType()));

    builder.SetInsertPoint(call);
    Instruction *earlier = builder.CreateAtomicRMW(AtomicRMWInst::Add, count, builder.getInt32(1),
                                                   {}, AtomicOrdering::Monotonic);
    builder.CreateStore(builder.CreateAdd(earlier, builder.getInt32(1)), number);
    replace(call, builder.getInt32(0));
  }
}

} // namespace davit
