// Rebuilds Clang's statically scheduled loops.
//
// Clang loops over chunks and then over each chunk, and for `distribute parallel for` does so at
// two levels, with a parallel region in between. Wherever a thread's iterations are one arithmetic
// sequence, that becomes one loop. This reads unoptimised IR, in which every counter is a variable
// on the stack. A loop that is not recognised keeps its runtime call, which is always right.
#include "common/llvm/differences.h"
#include "tools/link/ir/variables.h"
#include "tools/link/openmp/constructs.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace davit {
namespace {

using Init = StaticInitArgument;

Schedule schedule_of(const CallInst &init) {
  return davit::schedule_of(cast<ConstantInt>(init.getArgOperand(Init::kKind))->getSExtValue());
}

bool is_distribute(const CallInst &init) {
  return schedule_of(init) >= Schedule::DistributeChunked;
}

bool is_cyclic(const CallInst &init) {
  return schedule_of(init) == Schedule::StaticChunked &&
         match(init.getArgOperand(Init::kChunk), m_One());
}

bool is_load_of(const Value *value, const Value *variable) {
  const auto *load = dyn_cast<LoadInst>(value);
  return load && load->getPointerOperand()->stripPointerCasts() == variable->stripPointerCasts();
}

std::vector<CallInst *> static_inits(Function &function) {
  return calls_in(function, {Entry::DistributeStaticInit, Entry::ForStaticInit});
}

/// The parts of the loop that follows an init call.
struct ClangLoop {
  CallInst *init = nullptr;
  Value *counter = nullptr; ///< The variable that holds the iteration's number.
  bool steps_by_one = false;
  CondBrInst *test = nullptr; ///< Goes to the body, or else out.
  Instruction *back_edge = nullptr;
  std::vector<BasicBlock *> blocks;
  /// Of the loop over chunks, if there is one.
  Instruction *outer_back_edge = nullptr;
  BasicBlock *outer_exit = nullptr;

  /// The `distribute` half of a composite construct, whose body is a parallel region.
  bool is_composite() const { return is_distribute(*init) && !steps_by_one; }
};

std::optional<ClangLoop> recognise(CallInst *init) {
  const DominatorTree dominators(*init->getFunction());
  const LoopInfo loops(dominators);
  std::vector<StoreInst *> stores = all_of_kind<StoreInst>(*init->getFunction());
  erase_if(stores, [&](StoreInst *store) { return !dominators.dominates(init, store); });
  const auto start = find_if(stores, [&](StoreInst *store) {
    return is_load_of(store->getValueOperand(), init->getArgOperand(Init::kLower));
  });
  if (start == stores.end())
    return {};
  BasicBlock *start_block = (*start)->getParent();
  ClangLoop found{init, (*start)->getPointerOperand()};

  erase_if(stores, [&](StoreInst *store) {
    auto *sum = dyn_cast<BinaryOperator>(store->getValueOperand());
    return store->getPointerOperand() != found.counter || !sum ||
           !is_load_of(sum->getOperand(0), found.counter);
  });
  const Loop *loop = stores.size() == 1 ? loops.getLoopFor(stores[0]->getParent()) : nullptr;
  if (!loop || loop->contains(init) || !loop->getLoopLatch())
    return {};
  found.steps_by_one = match(stores[0]->getValueOperand(), m_Add(m_Value(), m_One()));
  found.test = dyn_cast<CondBrInst>(loop->getHeader()->getTerminator());
  found.back_edge = loop->getLoopLatch()->getTerminator();
  found.blocks = loop->getBlocks();
  if (!found.test || found.back_edge->getNumSuccessors() != 1)
    return {};

  if (const Loop *outer = loop->getParentLoop(); outer && !outer->contains(init)) {
    if (!outer->getLoopLatch() || start_block->getTerminator()->getNumSuccessors() != 2)
      return {};
    found.outer_back_edge = outer->getLoopLatch()->getTerminator();
    found.outer_exit = start_block->getTerminator()->getSuccessor(1);
  }
  return found;
}

/// The divisions by which a collapsed loop finds its indices in the iteration's number:
///   index[0] = number / weight[0], rest = number - index[0] * weight[0], index[1] = rest / ...
/// Clang spells out the whole chain again for each index.
struct Collapse {
  /// For each index, the instructions that compute it.
  SmallVector<SmallVector<Instruction *>> indices;

  explicit Collapse(const ClangLoop &loop) {
    SmallVector<Instruction *> rests;
    for (BasicBlock *block : loop.blocks)
      for (Instruction &instruction : *block)
        if (is_load_of(&instruction, loop.counter))
          rests.push_back(&instruction);
    while (true) {
      SmallVector<Instruction *> quotients;
      SmallVector<Instruction *> next_rests;
      for (Instruction *rest : rests)
        for (User *user : rest->users())
          if (match(user, m_IDiv(m_Specific(rest), m_Value())))
            quotients.push_back(cast<Instruction>(user));
          else if (match(user,
                         m_Sub(m_Specific(rest), m_Mul(m_IDiv(m_Value(), m_Value()), m_Value()))))
            next_rests.push_back(cast<Instruction>(user));
      if (quotients.empty())
        break;
      indices.push_back(quotients);
      rests = next_rests;
    }
    if (!indices.empty())
      indices.push_back(rests);
  }

  /// The weights of all indices but the last. Empty if they cannot be computed ahead of the loop.
  SmallVector<Value *> weights(IRBuilder<> &builder) const {
    SmallVector<Value *> result;
    for (size_t i = 0; i + 1 < indices.size(); ++i) {
      // OpenMP requires the bounds to be invariant, so their loads may move.
      Value *weight = recompute(builder, indices[i][0]->getOperand(1),
                                [](Instruction &step) { return !isa<CallInst>(step); });
      if (!weight)
        return {};
      result.push_back(builder.CreateZExt(weight, builder.getInt64Ty()));
    }
    return result;
  }
};

class LoopBuilder {
public:
  LoopBuilder(const ClangLoop &loop, Sharing sharing)
      : loop_(loop), sharing_(sharing), builder_(loop.init), word_(builder_.getInt64Ty()),
        type_(loop.init->getArgOperand(Init::kChunk)->getType()), collapse_(loop) {}

  /// Says whether indices are carried from one iteration to the next.
  bool build() {
    Value *has_work = share();
    BasicBlock *setup = add_block();
    body_ = add_block();
    exit_ = loop_.test->getSuccessor(1);
    builder_.SetInsertPoint(body_);
    builder_.CreateBr(loop_.test->getSuccessor(0));
    loop_.test->setCondition(has_work);
    loop_.test->setSuccessor(0, setup);
    if (loop_.outer_back_edge)
      loop_.outer_back_edge->setSuccessor(0, loop_.outer_exit);

    builder_.SetInsertPoint(setup);
    number_ = variable(first_);
    weights_ = collapse_.weights(builder_);
    const bool by_one = is_by_blocks(sharing_);
    by_one ? build_consecutive() : build_strided();
    loop_.back_edge->eraseFromParent();

    builder_.SetInsertPoint(body_->getTerminator());
    builder_.CreateStore(builder_.CreateLoad(type_, number_), loop_.counter);
    for (const auto [index, old] : zip(indices_, collapse_.indices)) {
      Value *value = builder_.CreateTrunc(builder_.CreateLoad(word_, index), type_);
      for (Instruction *instruction : old)
        replace(instruction, value);
    }
    return !by_one && !indices_.empty();
  }

private:
  BasicBlock *add_block() {
    BasicBlock *body = loop_.test->getSuccessor(0);
    return BasicBlock::Create(builder_.getContext(), "", body->getParent(), body);
  }

  Value *variable(Value *initial) {
    Value *address = add_variable(builder_, initial->getType());
    builder_.CreateStore(initial, address);
    return address;
  }

  Value *widen(Value *value) { return builder_.CreateZExt(value, word_); }
  Value *divide(Value *a, Value *b) {
    return call_runtime(builder_, "__davit_divide", {a, b, is_single_pass_});
  }

  /// Replaces the init call. Clang's bounds keep the whole range, so its own tests let us through.
  Value *share() {
    CallInst *init = loop_.init;
    is_signed_ = !callee_name(init).ends_with("u");
    Value *first = variable(widen(builder_.CreateLoad(type_, init->getArgOperand(Init::kLower))));
    Value *last = variable(widen(builder_.CreateLoad(type_, init->getArgOperand(Init::kUpper))));
    Value *step = add_variable(builder_, word_);
    Value *sharing = builder_.getInt32(static_cast<uint32_t>(sharing_));
    is_single_pass_ = call_runtime(builder_, "__davit_is_single_pass", {sharing, first, last});
    Value *has_work = call_runtime(
        builder_, "__davit_share_loop",
        {sharing, is_single_pass_, first, last, step, init->getArgOperand(Init::kIsLast)});
    first_ = builder_.CreateTrunc(builder_.CreateLoad(word_, first), type_);
    last_ = builder_.CreateTrunc(builder_.CreateLoad(word_, last), type_);
    step_ = builder_.CreateLoad(word_, step);
    init->eraseFromParent();
    return has_work;
  }

  SmallVector<Value *> split_into_indices(Value *number) {
    SmallVector<Value *> indices;
    for (Value *weight : weights_) {
      indices.push_back(divide(number, weight));
      number = builder_.CreateSub(number, builder_.CreateMul(indices.back(), weight));
    }
    if (!indices.empty())
      indices.push_back(number);
    return indices;
  }

  /// Moves to the end of the body and counts on by `step`. Gives the number before that.
  Value *advance(Value *step) {
    builder_.SetInsertPoint(loop_.back_edge);
    Value *number = builder_.CreateLoad(type_, number_);
    builder_.CreateStore(builder_.CreateAdd(number, step, "", true, is_signed_), number_);
    return number;
  }

  Value *unless_single_pass(Value *condition) {
    return builder_.CreateAnd(builder_.CreateNot(is_single_pass_), condition);
  }

  void repeat_while(Value *condition, BasicBlock *otherwise, MDNode *properties) {
    builder_.CreateCondBr(unless_single_pass(condition), body_, otherwise)
        ->setMetadata(LLVMContext::MD_loop, properties);
  }

  MDNode *own_properties() const { return loop_.back_edge->getMetadata(LLVMContext::MD_loop); }

  /// A collapsed loop becomes two: one over rows, and one along a row, which can be vectorised.
  void build_consecutive() {
    Value *one = ConstantInt::get(type_, 1);
    if (weights_.empty()) {
      builder_.CreateBr(body_);
      repeat_while(builder_.CreateICmpULT(advance(one), last_), exit_, own_properties());
      return;
    }
    BasicBlock *row = add_block();
    BasicBlock *row_end = add_block();
    builder_.CreateBr(row);
    builder_.SetInsertPoint(row);
    Value *start = widen(builder_.CreateLoad(type_, number_));
    const SmallVector<Value *> indices = split_into_indices(start);
    for (Value *index : indices)
      indices_.push_back(variable(index));
    Value *loop_end = builder_.CreateAdd(builder_.CreateSub(widen(last_), start),
                                         builder_.CreateAdd(indices.back(), builder_.getInt64(1)));
    Value *end = builder_.CreateBinaryIntrinsic(Intrinsic::umin, weights_.back(), loop_end);
    builder_.CreateBr(body_);

    Value *number = advance(one);
    Value *next = builder_.CreateAdd(builder_.CreateLoad(word_, indices_.back()),
                                     builder_.getInt64(1), "", true, true);
    builder_.CreateStore(next, indices_.back());
    repeat_while(builder_.CreateICmpULT(next, end), row_end, own_properties());
    builder_.SetInsertPoint(row_end);
    builder_.CreateCondBr(unless_single_pass(builder_.CreateICmpULT(number, last_)), row, exit_);
  }

  /// The indices of a collapsed loop advance like the digits of a sum, with carries.
  void build_strided() {
    for (Value *index : split_into_indices(widen(first_)))
      indices_.push_back(variable(index));
    const SmallVector<Value *> steps = split_into_indices(step_);
    SmallVector<Value *> lengths;
    for (size_t i = 0; i < weights_.size(); ++i)
      lengths.push_back(i + 1 < weights_.size() ? divide(weights_[i], weights_[i + 1])
                                                : weights_[i]);

    // Counting the iterations costs a division, and lets the loop be unrolled. That pays when a
    // thread has many, which the launch geometry arranges only for reductions.
    const bool counted = sharing_ == Sharing::CyclicInTeam ||
                         !calls_in(*body_->getParent(), Entry::ReduceTeam).empty();
    Value *left = counted ? variable(builder_.CreateTrunc(
                                call_runtime(builder_, "__davit_passes_left",
                                             {widen(builder_.CreateSub(last_, first_)), step_}),
                                type_))
                          : nullptr;
    Value *step = builder_.CreateTrunc(step_, type_);
    builder_.CreateBr(body_);

    Value *number = advance(step);
    Value *carry = builder_.getFalse();
    for (size_t i = indices_.size(); i-- > 0;) {
      Value *sum = builder_.CreateAdd(
          builder_.CreateAdd(builder_.CreateLoad(word_, indices_[i]), steps[i]), widen(carry));
      if (i > 0) {
        carry = builder_.CreateICmpUGE(sum, lengths[i - 1]);
        sum = builder_.CreateSelect(carry, builder_.CreateSub(sum, lengths[i - 1]), sum);
      }
      builder_.CreateStore(sum, indices_[i]);
    }

    if (counted) {
      Value *count = builder_.CreateLoad(type_, left);
      builder_.CreateStore(builder_.CreateSub(count, ConstantInt::get(type_, 1)), left);
      repeat_while(builder_.CreateIsNotNull(count), exit_, nullptr);
      return;
    }
    LLVMContext &context = builder_.getContext();
    MDNode *no_unrolling = MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable"));
    repeat_while(builder_.CreateICmpUGE(widen(builder_.CreateSub(last_, number)), step_), exit_,
                 makePostTransformationMetadata(context, nullptr, {}, no_unrolling));
  }

  const ClangLoop &loop_;
  Sharing sharing_;
  IRBuilder<> builder_;
  Type *word_;
  Type *type_;
  Collapse collapse_;
  bool is_signed_ = false;
  Value *is_single_pass_ = nullptr;
  Value *first_ = nullptr;
  Value *last_ = nullptr;
  Value *step_ = nullptr;
  Value *number_ = nullptr;
  BasicBlock *body_ = nullptr;
  BasicBlock *exit_ = nullptr;
  SmallVector<Value *> weights_;
  SmallVector<Value *> indices_; ///< Variables.
};

/// Without a dist_schedule clause, Clang asks for chunks of one iteration for each thread. The
/// choice is ours, and one block for each team spares the loop around the parallel region.
bool make_default_schedule_one_block(CallInst &init) {
  Value *chunk = nullptr;
  if (schedule_of(init) != Schedule::DistributeChunked ||
      !match(init.getArgOperand(Init::kChunk), m_ZExtOrSExtOrSelf(m_Value(chunk))) ||
      entry_called(chunk) != Entry::HardwareThreadCount)
    return false;
  init.setArgOperand(Init::kKind, ConstantInt::get(init.getArgOperand(Init::kKind)->getType(),
                                                   static_cast<int32_t>(Schedule::Distribute)));
  return true;
}

/// The `for` half of a composite loop, if the two halves can become one loop over the grid.
std::optional<ClangLoop> fusable_half(const ClangLoop &distribute) {
  Function &teams = *distribute.init->getFunction();
  const std::vector<CallInst *> regions = calls_in(teams, Entry::Parallel);
  // A call could give each team a size of its own.
  if (regions.size() != 1 || any_of(all_of_kind<CallInst>(teams), [&](CallInst *call) {
        return call != regions[0] && !is_private(*call);
      }))
    return {};
  const std::vector<CallInst *> inits =
      static_inits(*function_argument(*regions[0], ParallelArgument::kBody));
  return inits.size() == 1 && is_cyclic(*inits[0]) ? recognise(inits[0]) : std::nullopt;
}

/// Replaces the init call of such a `distribute` half. All that is left of it is to tell the team
/// that has the last iteration, for `lastprivate` and `simd`.
void tell_last_team(CallInst *init) {
  IRBuilder<> builder(init);
  Type *type = init->getArgOperand(Init::kChunk)->getType();
  Value *span = builder.CreateSub(builder.CreateLoad(type, init->getArgOperand(Init::kUpper)),
                                  builder.CreateLoad(type, init->getArgOperand(Init::kLower)));
  CallInst *region = calls_in(*init->getFunction(), Entry::Parallel).front();
  builder.SetInsertPoint(region);
  call_runtime(builder, "__davit_find_last_team",
               {span, team_size_of(builder, *region), init->getArgOperand(Init::kIsLast)});
  init->eraseFromParent();
}

const char *obstacle_of(const std::optional<ClangLoop> &loop) {
  return loop ? nullptr : "the loop has a form that is not known";
}

void rebuild_distribute(const Program &program, CallInst *init, Sharing sharing,
                        LoopSummary &summary) {
  const std::optional<ClangLoop> loop = recognise(init);
  const bool composite = loop && loop->is_composite();
  summary.work_unit = std::max(summary.work_unit, composite ? WorkUnit::Thread : WorkUnit::Team);
  ++summary.distribute_loops;
  const bool was_tied = std::exchange(summary.is_tied_to_teams, true);
  const bool is_default =
      program.is_on(Optimisation::Loops) && make_default_schedule_one_block(*init);
  if (schedule_of(*init) != Schedule::Distribute ||
      !program.apply(Optimisation::Loops, *init->getFunction(), obstacle_of(loop)))
    return;
  if (!composite) {
    if (sharing != Sharing::BlockPerTeam)
      summary.work_unit = WorkUnit::ThreadAsTeam;
    summary.is_tied_to_teams = was_tied || sharing != Sharing::CyclicOverThreadsAsTeams;
    summary.costly_start |= LoopBuilder(*loop, sharing).build();
    return;
  }
  loop->back_edge->setSuccessor(0, loop->test->getSuccessor(1));
  loop->back_edge->setMetadata(LLVMContext::MD_loop, nullptr);
  if (!is_default || program.shape != KernelShape::Gpu)
    return;
  if (const std::optional<ClangLoop> inner = fusable_half(*loop)) {
    tell_last_team(init);
    summary.is_tied_to_teams = was_tied;
    summary.costly_start |= LoopBuilder(*inner, Sharing::CyclicInGrid).build();
  }
}

/// Fortran's composite loops are wholly inside their parallel region.
void rebuild_within_region(const Program &program, CallInst *init, LoopSummary &summary) {
  summary.work_unit = std::max(summary.work_unit, WorkUnit::Thread);
  ++summary.distribute_loops;
  const bool is_gpu = program.shape == KernelShape::Gpu;
  const std::optional<ClangLoop> loop = recognise(init);
  const bool is_rebuilt =
      schedule_of(*init) == Schedule::OverGrid &&
      program.apply(Optimisation::Loops, *init->getFunction(), obstacle_of(loop));
  summary.is_tied_to_teams |= !is_rebuilt || !is_gpu;
  if (is_rebuilt)
    summary.costly_start |=
        LoopBuilder(*loop, is_gpu ? Sharing::CyclicInGrid : Sharing::BlockPerTeam).build();
}

void rebuild_for(const Program &program, CallInst *init) {
  const bool cyclic = is_cyclic(*init);
  if (!cyclic && schedule_of(*init) != Schedule::Static)
    return;
  const std::optional<ClangLoop> loop = recognise(init);
  if (program.apply(Optimisation::Loops, *init->getFunction(), obstacle_of(loop)))
    LoopBuilder(*loop, cyclic && program.shape == KernelShape::Gpu ? Sharing::CyclicInTeam
                                                                   : Sharing::BlockPerThread)
        .build();
}

} // namespace

DenseMap<Function *, LoopSummary>
rebuild_loops(const Program &program, const DenseMap<Function *, Sharing> &threads_as_teams) {
  DenseMap<Function *, LoopSummary> summaries;
  for (Function *function : defined_functions(program.module))
    for (CallInst *init : static_inits(*function))
      if (schedule_of(*init) >= Schedule::OverGrid)
        rebuild_within_region(program, init, summaries[function]);
      else if (is_distribute(*init))
        rebuild_distribute(program, init,
                           threads_as_teams.lookup_or(function, Sharing::BlockPerTeam),
                           summaries[function]);
  for (Function *function : defined_functions(program.module)) {
    for (CallInst *init : static_inits(*function))
      if (!is_distribute(*init))
        rebuild_for(program, init);
    summaries[function].has_other_loops =
        !calls_in(*function, {Entry::ForStaticInit, Entry::DispatchInit}).empty();
  }
  return summaries;
}

} // namespace davit
