// Reductions. The general form combines the threads' private copies where they are, by calling
// Clang's combiner on two lists of addresses. Copies that are small and may be moved byte for byte
// are instead packed into one value, which goes from thread to thread in registers.
#include "tools/link/ir/escape.h"
#include "tools/link/ir/variables.h"
#include "tools/link/openmp/constructs.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

constexpr uint64_t kLargestInRegisters = 64;
/// A thread has three such values on its stack, beside its own copies.
constexpr uint64_t kLargestPacked = 1024;
constexpr Align kPackedAlignment = Align::Constant<16>();

/// The variables of one reduction, packed into a single value.
class PackedValue {
public:
  explicit PackedValue(const ReductionCall &reduction)
      : list_(reduction.list), type_(StructType::get(list_->getContext(), reduction.types)),
        bytes_(alignTo(reduction.combiner->getDataLayout().getTypeAllocSize(type_),
                       sizeof(uint32_t))) {
    add_combiner(*reduction.combiner);
  }

  Function *combiner() const { return combiner_; }
  uint32_t size() const { return bytes_; }
  Value *bytes(IRBuilder<> &builder) const { return builder.getInt32(bytes_); }
  Value *add_value(IRBuilder<> &builder) const {
    return add_variable(builder, bytes_, kPackedAlignment);
  }

  Value *pack(IRBuilder<> &builder) const {
    Value *value = add_value(builder);
    copy(builder, value, true);
    return value;
  }

  /// Gives `call` its result, and the thread that has the total copies it to the variables.
  void finish(CallInst *call, Value *value, Value *has_total) const {
    IRBuilder<> builder(call);
    Value *result = builder.CreateZExt(has_total, call->getType());
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(has_total, call, false));
    copy(builder, value, false);
    replace(call, result);
  }

private:
  void copy(IRBuilder<> &builder, Value *value, bool packing) const {
    const DataLayout &layout = combiner_->getDataLayout();
    for (const auto [index, type] : enumerate(type_->elements())) {
      Value *variable = builder.CreateLoad(
          builder.getPtrTy(), builder.CreateConstGEP1_64(builder.getPtrTy(), list_, index));
      Value *member = builder.CreateStructGEP(type_, value, index);
      const Align alignment = std::min(layout.getABITypeAlign(type), kPackedAlignment);
      builder.CreateMemCpy(packing ? member : variable, alignment, packing ? variable : member,
                           alignment, layout.getTypeAllocSize(type));
    }
  }

  void add_combiner(Function &combine_lists) {
    IRBuilder<> builder(combine_lists.getContext());
    Type *pointer = builder.getPtrTy();
    set_inlined(combine_lists, true);
    combiner_ = add_helper(builder, combine_lists, ".packed", {pointer, pointer});
    // The call keeps a large value in memory, which is quicker to compile and spares registers.
    set_inlined(*combiner_, bytes_ <= kLargestInRegisters);
    SmallVector<Value *> lists;
    for (Argument &value : combiner_->args()) {
      lists.push_back(add_variable(builder, ArrayType::get(pointer, type_->getNumElements())));
      for (unsigned i = 0; i < type_->getNumElements(); ++i)
        builder.CreateStore(builder.CreateStructGEP(type_, &value, i),
                            builder.CreateConstGEP1_64(pointer, lists.back(), i));
    }
    builder.CreateCall(&combine_lists, lists);
    builder.CreateRetVoid();
  }

  Value *list_;
  StructType *type_;
  uint32_t bytes_;
  Function *combiner_ = nullptr;
};

/// A union's type shows only one of its members.
bool may_hold_pointer(Type *type) {
  const auto *record = dyn_cast<StructType>(type);
  return type->isPointerTy() ||
         (record && record->hasName() && record->getName().starts_with("union.")) ||
         any_of(type->subtypes(), may_hold_pointer);
}

bool has_struct(Type *type) { return type->isStructTy() || any_of(type->subtypes(), has_struct); }

/// Decides which reductions may be packed, before any is rewritten.
class Packing {
public:
  explicit Packing(Module &module) : module_(module) {}

  const char *obstacle_to(CallInst &call) {
    const ReductionCall reduction(call);
    const DataLayout &layout = call.getDataLayout();
    if (reduction.slots.size() != reduction.types.size())
      return "a length is known only at run time";
    uint64_t bytes = 0;
    for (const auto [slot, type] : zip(reduction.slots, reduction.types)) {
      auto *copy = dyn_cast<AllocaInst>(slot);
      if (!copy || !copy->isStaticAlloca() || size_of(*copy) != layout.getTypeAllocSize(type))
        return "a private copy is no plain variable";
      if ((bytes += size_of(*copy)) > kLargestPacked)
        return "the variables are large";
      if (has_struct(type) && (may_hold_pointer(type) || copy->getAlign() > kPackedAlignment ||
                               escapes().contains(copy) || is_destroyed(*copy, reduction)))
        return "a variable may depend on its address, or own memory";
    }
    return nullptr;
  }

private:
  /// The copies' bytes go to other threads, so an address that is stored in a copy escapes too.
  const Escapes &escapes() {
    if (escapes_)
      return *escapes_;
    escapes_.emplace(module_);
    for (const Entry entry : {Entry::ReduceTeam, Entry::ReduceTeams})
      for (CallInst *call : calls_to(module_, entry))
        escapes_->add(ReductionCall(*call).list, 2);
    return *escapes_;
  }

  static bool is_destroyed(AllocaInst &copy, const ReductionCall &reduction) {
    Function &function = *copy.getFunction();
    const DominatorTree dominators(function);
    return any_of(all_of_kind<CallInst>(function), [&](CallInst *call) {
      return !call->isLifetimeStartOrEnd() &&
             dominators.dominates(reduction.branch->getSuccessor(1), call->getParent()) &&
             any_of(call->args(), [&](Value *argument) {
               SmallVector<const Value *> objects;
               getUnderlyingObjects(argument, objects, nullptr, 0);
               return is_contained(objects, &copy);
             });
    });
  }

  Module &module_;
  std::optional<Escapes> escapes_;
};

/// OpenMP leaves the order of a reduction open, which is what vectorising it takes.
void allow_reassociation(ArrayRef<Value *> variables, Function &function) {
  for (StoreInst *store : all_of_kind<StoreInst>(function)) {
    auto *update = dyn_cast<Instruction>(store->getValueOperand());
    const auto reads_variable = [&](const Value *operand) {
      return getLoadStorePointerOperand(operand) == store->getPointerOperand();
    };
    if (update && isa<FPMathOperator>(update) && any_of(update->operands(), reads_variable) &&
        is_contained(variables, store->getPointerOperand()->stripPointerCasts()))
      update->setHasAllowReassoc(true);
  }
}

void reduce_team_packed(CallInst *call) {
  const PackedValue packed{ReductionCall(*call)};
  IRBuilder<> builder(call);
  Value *value = packed.pack(builder);
  packed.finish(
      call, value,
      call_runtime(builder, "__davit_reduce_team",
                   {value, packed.add_value(builder), packed.bytes(builder), packed.combiner()}));
}

/// The last team combines the others' results with all its threads, so this is a parallel region.
/// Gives what each team needs in Scratch.
uint32_t reduce_teams_packed(CallInst *call) {
  const PackedValue packed{ReductionCall(*call)};
  IRBuilder<> builder(call->getContext());
  Type *pointer = builder.getPtrTy();
  Function *body = add_helper(builder, *call->getFunction(), ".reduce_teams",
                              {pointer, pointer, pointer, pointer});
  Value *is_total =
      call_runtime(builder, "__davit_reduce_teams",
                   {body->getArg(2), packed.add_value(builder), packed.add_value(builder),
                    packed.bytes(builder), packed.combiner()});
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(is_total, builder.CreateRetVoid(), false));
  builder.CreateStore(builder.getInt32(1), body->getArg(3));

  builder.SetInsertPoint(call);
  Value *value = packed.pack(builder);
  Value *has_total = add_variable(builder, builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(0), has_total);
  call_as_region(builder, *body, kHelperRegion, call_runtime(builder, "__davit_group_size"),
                 {value, has_total});
  packed.finish(call, value,
                builder.CreateIsNotNull(builder.CreateLoad(builder.getInt32Ty(), has_total)));
  return packed.size();
}

Value *reduce_in_place(CallInst *call, const ReductionCall &reduction, StringRef how) {
  IRBuilder<> builder(call);
  Value *has_total = call_runtime(builder, how, {reduction.list, reduction.combiner});
  replace(call, builder.CreateZExt(has_total, call->getType()));
  return has_total;
}

uint32_t reduce_teams_in_place(CallInst *call) {
  const ReductionCall reduction(*call);
  Value *holds_lock = reduce_in_place(call, reduction, "__davit_reduce_teams_in_place");
  IRBuilder<> builder(&*reduction.branch->getSuccessor(1)->getFirstInsertionPt());
  call_runtime(builder, "__davit_end_teams_reduction", holds_lock);
  return kOfferBytes;
}

struct ScratchBytes {
  uint32_t value = 0;
  void operator|=(ScratchBytes other) { value = std::max(value, other.value); }
};

} // namespace

void lower_reductions(Program &program) {
  Module &module = program.module;
  const bool is_cpu = program.shape == KernelShape::Cpu;
  std::vector<CallInst *> calls = calls_to(module, Entry::ReduceTeam);
  append_range(calls, calls_to(module, Entry::ReduceTeams));
  Packing packing(module);
  const auto is_packed = map_to_vector(calls, [&](CallInst *call) {
    return program.apply(Optimisation::PackedReductions, *call->getFunction(),
                         packing.obstacle_to(*call));
  });

  // A kernel has one `teams` construct, and so at most one reduction across teams.
  DenseMap<Function *, ScratchBytes> scratch;
  for (const auto [call, packed] : zip(calls, is_packed)) {
    Function *function = call->getFunction();
    if (is_cpu)
      allow_reassociation(ReductionCall(*call).slots, *function);
    if (entry_called(call) == Entry::ReduceTeams)
      scratch[function] = {packed ? reduce_teams_packed(call) : reduce_teams_in_place(call)};
    else if (is_cpu)
      replace(call, ConstantInt::get(call->getType(), 1));
    else if (packed)
      reduce_team_packed(call);
    else
      reduce_in_place(call, ReductionCall(*call), "__davit_reduce_team_in_place");
  }
  for (CallInst *call : calls_to(module, Entry::TeamsBuffer))
    replace(call, Constant::getNullValue(call->getType()));

  const auto needs =
      CallGraph(module).accumulate<ScratchBytes>([&](Function &f) { return scratch.lookup(&f); });
  for (Kernel &kernel : program.kernels)
    kernel.traits.scratch_bytes_per_team = needs.lookup(kernel.function).value;
}

} // namespace davit
