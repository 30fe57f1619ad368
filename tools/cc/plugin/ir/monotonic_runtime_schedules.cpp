// Keeps `schedule(monotonic: runtime)` monotonic, as ast/host_schedules.h needs. libomp takes
// the modifier from OMP_SCHEDULE instead. So where that is `dynamic`, the loop now names it itself.
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {
namespace {

// The third argument of __kmpc_dispatch_init. The chunk is the last.
constexpr unsigned kScheduleArgument = 2;
constexpr uint32_t kMonotonic = 1 << 29;
constexpr uint32_t kDynamic = 35;
constexpr uint32_t kRuntime = 37;

constexpr uint32_t kOmpSchedDynamic = 2;

void repair(CallBase &init) {
  Use &schedule = init.getArgOperandUse(kScheduleArgument);
  Use &chunk = init.getArgOperandUse(init.arg_size() - 1);
  IRBuilder<> builder(&init.getFunction()->front().front());
  if (schedule != builder.getInt32(kRuntime | kMonotonic))
    return;
  Type *integer = builder.getInt32Ty();
  Value *given_kind = builder.CreateAlloca(integer);
  Value *given_chunk = builder.CreateAlloca(integer);
  builder.SetInsertPoint(&init);
  builder.CreateCall(init.getModule()->getOrInsertFunction("omp_get_schedule", builder.getVoidTy(),
                                                           builder.getPtrTy(), builder.getPtrTy()),
                     {given_kind, given_chunk});
  Value *is_dynamic = builder.CreateICmpEQ(builder.CreateLoad(integer, given_kind),
                                           builder.getInt32(kOmpSchedDynamic));
  schedule = builder.CreateSelect(is_dynamic, builder.getInt32(kDynamic | kMonotonic), schedule);
  chunk = builder.CreateSelect(
      is_dynamic, builder.CreateSExt(builder.CreateLoad(integer, given_chunk), chunk->getType()),
      chunk);
}

} // namespace

void keep_runtime_schedules_monotonic(Module &module) {
  if (module.getTargetTriple().isGPU())
    return;
  for (const char *suffix : {"4", "4u", "8", "8u"})
    if (Function *entry = module.getFunction(std::string("__kmpc_dispatch_init_") + suffix))
      for (User *user : entry->users())
        if (auto *call = dyn_cast<CallBase>(user))
          repair(*call);
}

} // namespace davit::cc
