// Most atomic instructions of most AMD GPUs silently do nothing outside the GPU's own memory, so
// LLVM makes a compare-exchange loop unless it is promised such memory. Here a kernel checks:
//
//   atomicrmw or p, v    =>    if (p lies in the allocation of the parameter that it comes from)
//                                atomicrmw or p, v, with the promise
//                              else
//                                atomicrmw or p, v
#include "common/abi/amdgpu_arguments.h"
#include "tools/link/targets/amdgcn/amdgcn.h"

#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

using namespace llvm;

namespace davit {
namespace {

constexpr const char *kNotRemote = "amdgpu.no.remote.memory";
constexpr const char *kNotFineGrained = "amdgpu.no.fine.grained.memory";
constexpr const char *kNoSubnormals = "amdgpu.ignore.denormal.mode";

/// A subnormal is too small to change a float of this size, and no sum with one is subnormal.
constexpr float kLeastSafeAddend = 0x1p-100F;

void promise(Instruction &update, const char *what) {
  update.setMetadata(what, MDNode::get(update.getContext(), {}));
}

/// A guess, since the address itself is what the kernel checks.
Argument *parameter_behind(Value *address) {
  SetVector<Value *> sources;
  sources.insert(address);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (auto *parameter = dyn_cast<Argument>(sources[i]))
      return parameter;
    auto *step = dyn_cast<Instruction>(sources[i]);
    if (!step)
      continue;
    // An invariant load may be that of a variable's address from the data segment.
    if (isa<GetElementPtrInst, CastInst, FreezeInst>(step) ||
        step->hasMetadata(LLVMContext::MD_invariant_load))
      sources.insert(step->getOperand(0));
    else if (isa<PHINode>(step) || step->getOpcode() == Instruction::Add)
      sources.insert_range(step->operand_values());
    else if (isa<SelectInst>(step))
      sources.insert_range(drop_begin(step->operand_values()));
  }
  return nullptr;
}

Value *is_in_allocation(IRBuilder<> &builder, Value *address, const Argument &parameter) {
  IRBuilder<> entry(&*builder.GetInsertBlock()->getParent()->front().getFirstNonPHIOrDbgOrAlloca());
  Value *hidden = entry.CreateIntrinsic(Intrinsic::amdgcn_implicitarg_ptr, {});
  const auto read = [&](size_t member) {
    const size_t offset = kAmdAllocationsOffset + parameter.getArgNo() * sizeof(AmdAllocation);
    return entry.CreateLoad(entry.getInt64Ty(),
                            entry.CreateInBoundsPtrAdd(hidden, entry.getInt64(offset + member)));
  };
  Value *begin = read(offsetof(AmdAllocation, begin));
  Value *size = read(offsetof(AmdAllocation, size));
  return builder.CreateICmpULT(
      builder.CreateSub(builder.CreatePtrToInt(address, builder.getInt64Ty()), begin), size);
}

/// Moves the two side by side into the branches of `condition`.
void choose(Value *condition, AtomicRMWInst &native, AtomicRMWInst &general) {
  Instruction *then_end = nullptr;
  Instruction *else_end = nullptr;
  SplitBlockAndInsertIfThenElse(condition, &general, &then_end, &else_end);
  PHINode *old =
      general.use_empty() ? nullptr : IRBuilder<>(&general).CreatePHI(general.getType(), 2);
  native.moveBefore(then_end->getIterator());
  general.moveBefore(else_end->getIterator());
  if (!old)
    return;
  general.replaceAllUsesWith(old);
  old->addIncoming(&native, native.getParent());
  old->addIncoming(&general, general.getParent());
}

class NativeAtomics {
public:
  NativeAtomics(Function &function, const Target &target)
      : function_(function), switches_(target.switches),
        processor_(*target.machine->getSubtargetImpl(function)) {}

  unsigned run() {
    for (AtomicRMWInst *update : all_of_kind<AtomicRMWInst>(function_)) {
      if (update->getPointerAddressSpace() > kGlobalSpace)
        continue;
      // An MI300 performs every operation on every kind of memory.
      if (processor_.checkFeatures("+gfx940-insts"))
        promise(*update, kNotRemote);
      else if (update->getOperation() == AtomicRMWInst::Sub)
        add_negation(*update);
      else if (update->getType()->getScalarSizeInBits() >= 32)
        add_native_form(*update);
    }
    return allocations_;
  }

private:
  /// Addition, unlike subtraction, is an operation of PCIe.
  static void add_negation(AtomicRMWInst &update) {
    update.setOperation(AtomicRMWInst::Add);
    update.setOperand(1, IRBuilder<>(&update).CreateNeg(update.getValOperand()));
  }

  bool needs_loop(AtomicRMWInst &update) const {
    return processor_.getTargetLowering()->shouldExpandAtomicRMWInIR(&update) ==
           TargetLowering::AtomicExpansionKind::CmpXChg;
  }

  void add_native_form(AtomicRMWInst &update) {
    const bool is_promised = update.hasMetadata(kNotRemote) && update.hasMetadata(kNotFineGrained);
    Value *address = update.getPointerOperand();
    const Argument *parameter =
        function_.hasKernelCallingConv() ? parameter_behind(address) : nullptr;

    IRBuilder<> builder(&update);
    auto &native = *cast<AtomicRMWInst>(builder.Insert(update.clone()));
    builder.SetInsertPoint(&native);
    if (!is_promised)
      native.setOperand(0, builder.CreateAddrSpaceCast(address, builder.getPtrTy(kGlobalSpace)));
    const bool is_native_already = !needs_loop(native);
    promise(native, kNotRemote);
    promise(native, kNotFineGrained);
    // The addition of floats on an MI100 or MI200 takes subnormals for zero.
    const bool flushes = needs_loop(native) && update.getOperation() == AtomicRMWInst::FAdd &&
                         update.getType()->isFloatTy() && update.use_empty();
    if (flushes)
      promise(native, kNoSubnormals);
    const char *obstacle =
        is_promised || parameter
            ? nullptr
            : "an atomic's address is not from a pointer that the region captures";
    if (is_native_already || needs_loop(native) ||
        !switches_.apply(Optimisation::NativeAtomics, function_, obstacle)) {
      native.eraseFromParent();
      return;
    }

    SmallVector<Value *, 2> conditions;
    if (!is_promised) {
      conditions.push_back(is_in_allocation(builder, address, *parameter));
      allocations_ = std::max(allocations_, parameter->getArgNo() + 1);
    }
    if (flushes)
      conditions.push_back(builder.CreateFCmpOGE(
          builder.CreateUnaryIntrinsic(Intrinsic::fabs, update.getValOperand()),
          ConstantFP::get(update.getType(), kLeastSafeAddend)));
    choose(builder.CreateAnd(conditions), native, update);
  }

  Function &function_;
  const Switches &switches_;
  const TargetSubtargetInfo &processor_;
  unsigned allocations_ = 0;
};

} // namespace

unsigned use_native_atomics(Function &function, const Target &target) {
  return function.isDeclaration() ? 0 : NativeAtomics(function, target).run();
}

} // namespace davit
