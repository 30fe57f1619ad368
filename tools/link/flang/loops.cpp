// Builds each shared loop anew around its body, in the form of Clang's. Flang's own run every
// iteration of `distribute parallel do` in every team once there is a `schedule` clause, in every
// thread with `dist_schedule`, and count a collapsed nest in 32 bits.
//
//   if (count > 0)
//     for each chunk of the team               // with `distribute`
//       for each chunk of the thread           // with `do`
//         for (counter = lower; counter <= upper; ++counter) body
#include "common/abi/openmp_abi.h"
#include "common/llvm/conditions.h"
#include "tools/link/flang/forks.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/describe.h"
#include "tools/link/ir/variables.h"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace davit::flang {
namespace {

constexpr StringRef kStaticInit = "__kmpc_for_static_init_";
constexpr StringRef kCompositeInit = "__kmpc_dist_for_static_init_";
constexpr StringRef kDispatchInit = "__kmpc_dispatch_init_";

bool starts_loop(const Value *value) {
  const StringRef name = callee_name(value);
  return name.starts_with(kStaticInit) || name.starts_with(kCompositeInit) ||
         name.starts_with(kDispatchInit);
}

/// How one level of workers shares the iterations.
struct Share {
  int32_t kind;
  Value *chunk = nullptr; ///< Null for one block each.
  bool is_dispatched = false;

  explicit Share(Schedule schedule) : kind(static_cast<int32_t>(schedule)) {}
  explicit Share(CallInst &init)
      : kind(static_cast<int32_t>(cast<ConstantInt>(init.getArgOperand(2))->getSExtValue())),
        is_dispatched(callee_name(&init).starts_with(kDispatchInit)) {
    Value *last = init.getArgOperand(init.arg_size() - 1);
    chunk = is_dispatched || !match(last, m_Zero()) ? last : nullptr;
  }

  bool is_of_teams() const { return schedule_of(kind) >= Schedule::DistributeChunked; }
};

/// The parts of a loop that Flang has made.
struct FlangLoop {
  CallInst *init;
  std::optional<Share> teams;
  std::optional<Share> threads;
  Value *count = nullptr;
  Instruction *number = nullptr; ///< Of the iteration, from 0.
  PHINode *counter = nullptr;
  BasicBlock *body = nullptr;
  BasicBlock *latch = nullptr;
  BasicBlock *exit = nullptr;
  /// Of a collapsed nest, innermost first: each but the outermost loop's count, and its index.
  SmallVector<std::pair<Value *, Instruction *>> inner;
  Instruction *outer_index = nullptr;

  /// False if it has another form.
  bool read() {
    read_clauses();
    BasicBlock *block = init->getParent();
    const auto next = [&] {
      if (!exit && block->getTerminator()->getNumSuccessors() == 2)
        exit = block->getTerminator()->getSuccessor(1);
      return block = block->getTerminator()->getSuccessor(0);
    };
    while (!next()->getName().contains(".header") || block->getName().starts_with("omp_dispatch"))
      for (Instruction &instruction : *block)
        if (instruction.getName().starts_with("omp_chunk.is_last"))
          count = instruction.getOperand(1);
    counter = cast<PHINode>(&block->front());
    latch = counter->getIncomingBlock(1);
    next();
    body = next();
    number = counter;
    if (callee_name(init).starts_with(kDispatchInit))
      count = init->getArgOperand(4);
    else if (match(&body->front(), m_Add(m_Specific(counter), m_Value())))
      number = &body->front();
    if (!count && !read_count())
      return false;
    outer_index = number;
    if (counter->getName().starts_with("omp_collapsed"))
      for (Instruction &step : *body) {
        if (step.getOpcode() == Instruction::URem)
          inner.emplace_back(step.getOperand(1), &step);
        else if (step.getOpcode() == Instruction::UDiv)
          outer_index = &step;
      }
    return true;
  }

  bool is_composite() const { return teams && threads; }

private:
  void read_clauses() {
    for (Instruction &instruction : make_range(init->getIterator(), init->getParent()->end()))
      if (starts_loop(&instruction)) {
        const Share share(cast<CallInst>(instruction));
        (share.is_of_teams() ? teams : threads) = share;
      }
    Function &function = *init->getFunction();
    const std::optional<Fork> fork = fork_of(function);
    if (fork && !fork->is_teams() && block_named(function, "omp.distribute.region")) {
      teams = teams.value_or(Share(Schedule::Distribute));
      threads = threads.value_or(Share(Schedule::Static));
    } else if (teams || (fork && fork->is_teams())) {
      // A team's leader is alone in `loop bind(parallel)`, which libomp does not know.
      threads.reset();
    }
  }

  bool read_count() {
    constexpr unsigned kUpper = 5;
    const StoreInst *store = store_at(init->getArgOperand(kUpper), 0);
    if (const auto *last = store ? dyn_cast<ConstantInt>(store->getOperand(0)) : nullptr)
      count = ConstantInt::get(last->getType(), last->getValue() + 1);
    return count || (store && match(store->getOperand(0), m_Sub(m_Value(count), m_One())));
  }
};

class Builder {
public:
  Builder(FlangLoop &loop, Processor processor, bool has_schedule)
      : loop_(loop), is_gpu_(processor == Processor::Gpu), builder_(loop.init),
        location_(loop.init->getArgOperand(0)), thread_(loop.init->getArgOperand(1)) {
    if (is_gpu_)
      choose_for_gpu(has_schedule);
    const bool is_narrow = loop.count->getType()->getIntegerBitWidth() <= 32 &&
                           loop.inner.empty() && !loop.is_composite();
    type_ = is_narrow && is_gpu_ ? builder_.getInt32Ty() : builder_.getInt64Ty();
    suffix_ = type_->isIntegerTy(32) ? "4u" : "8u";
  }

  void build() {
    is_last_ = last_iteration_flag();
    builder_.CreateStore(builder_.getInt32(0), is_last_);
    keep_linear_results_of_last();
    Value *count = count_iterations();
    BasicBlock *before = loop_.init->getParent();
    before->splitBasicBlock(loop_.init);
    before->back().eraseFromParent();
    builder_.SetInsertPoint(before);
    go_on_if(builder_.CreateIsNotNull(count), loop_.exit);

    Value *zero = constant(0);
    Value *last = builder_.CreateSub(count, constant(1));
    if (!loop_.teams && !loop_.threads)
      iterate(range(zero, last), nullptr);
    else if (!loop_.teams)
      share_among_threads(zero, last);
    else if (loop_.threads)
      share_among_teams(last, [&](const Range &part, BasicBlock *) {
        share_among_threads(load(part.lower), load(part.upper));
      });
    else
      share_among_teams(last, [&](const Range &part, BasicBlock *none) { iterate(part, none); });
    builder_.CreateBr(loop_.exit);

    for (Instruction &instruction : make_early_inc_range(*loop_.exit))
      if (callee_name(&instruction) == "__kmpc_for_static_fini")
        instruction.eraseFromParent();
  }

private:
  /// Variables.
  struct Range {
    Value *lower;
    Value *upper;
    Value *stride;
  };
  /// Emits the work on a range, and leaves the builder after it. It may skip to the block if the
  /// range is empty.
  using Work = function_ref<void(const Range &, BasicBlock *)>;

  /// As Clang does, where the program leaves the choice.
  void choose_for_gpu(bool has_schedule) {
    std::optional<Share> &threads = loop_.threads;
    if (!threads || threads->is_dispatched)
      return;
    if (!has_schedule && !threads->chunk &&
        !loop_.counter->getName().starts_with("omp_section_loop")) {
      threads = Share(Schedule::StaticChunked);
      threads->chunk = builder_.getInt32(1);
    }
    if (loop_.teams && !loop_.teams->chunk && threads->chunk && match(threads->chunk, m_One())) {
      loop_.teams = Share(Schedule::OverGrid);
      threads.reset();
    }
  }

  Value *constant(uint64_t value) const { return ConstantInt::get(type_, value); }
  Value *load(Value *variable) { return builder_.CreateLoad(type_, variable); }
  Value *least(Value *a, Value *b) { return builder_.CreateBinaryIntrinsic(Intrinsic::umin, a, b); }
  Value *variable(Value *initial) {
    Value *address = add_variable(builder_, type_);
    builder_.CreateStore(initial, address);
    return address;
  }
  Range range(Value *first, Value *last) {
    return {variable(first), variable(last), variable(constant(1))};
  }
  Value *chunk_of(const Share &share) {
    return share.chunk ? builder_.CreateSExtOrTrunc(share.chunk, type_) : constant(0);
  }
  BasicBlock *new_block() const {
    return BasicBlock::Create(builder_.getContext(), "", loop_.body->getParent(), loop_.body);
  }
  BasicBlock *start_block() {
    BasicBlock *block = new_block();
    builder_.CreateBr(block);
    builder_.SetInsertPoint(block);
    return block;
  }
  void go_on_if(Value *condition, BasicBlock *otherwise) {
    BasicBlock *next = new_block();
    builder_.CreateCondBr(condition, next, otherwise);
    builder_.SetInsertPoint(next);
  }
  Value *call(const Twine &name, ArrayRef<Value *> more = {}, Type *result = nullptr) {
    SmallVector<Value *> arguments{location_, thread_};
    append_range(arguments, more);
    return call_by_name(builder_, name, result ? result : builder_.getVoidTy(), arguments);
  }

  /// The code of a `linear` clause reads it.
  Value *last_iteration_flag() const {
    if (!callee_name(loop_.init).starts_with(kDispatchInit))
      return loop_.init->getArgOperand(3);
    return cast<CallInst>(&loop_.init->getParent()->getSingleSuccessor()->front())
        ->getArgOperand(2);
  }

  /// After `do simd`, Flang has every thread store its value of a `linear` variable.
  void keep_linear_results_of_last() {
    BasicBlock *after = loop_.exit->getSingleSuccessor();
    for (int i = 0; after && i < 2; ++i, after = after->getSingleSuccessor())
      for (Instruction *store : to_vector(make_pointer_range(*after)))
        if (const Value *source =
                isa<StoreInst>(store) ? getLoadStorePointerOperand(store->getOperand(0)) : nullptr;
            source && source->getName().starts_with(".linear_result")) {
          IRBuilder<> at(store);
          run_only_if(at.CreateIsNotNull(at.CreateLoad(at.getInt32Ty(), is_last_)), store);
        }
  }

  /// Also leaves the weight of each index of a collapsed nest in a variable.
  Value *count_iterations() {
    Value *outer = loop_.count;
    Value *weight = constant(1);
    for (const auto &[count, index] : loop_.inner) {
      if (auto *product = dyn_cast<Instruction>(outer))
        outer = product->getOperand(0);
      else if (!match(count, m_Zero()))
        outer = builder_.CreateUDiv(outer, count);
      weight = builder_.CreateMul(weight, builder_.CreateZExt(count, type_));
      weights_.push_back(variable(weight));
    }
    outer = builder_.CreateZExtOrTrunc(outer, type_);
    return weights_.empty() ? outer : builder_.CreateMul(outer, weight);
  }

  void init_static(StringRef entry, int32_t kind, const Range &range, Value *flag, Value *chunk) {
    call(entry + suffix_, {builder_.getInt32(kind), flag, range.lower, range.upper, range.stride,
                           constant(1), chunk});
  }

  void for_each_chunk(const Range &range, Value *last, Work work) {
    BasicBlock *done = new_block();
    BasicBlock *head = start_block();
    builder_.CreateStore(least(load(range.upper), last), range.upper);
    work(range, done);
    Value *lower = load(range.lower);
    Value *stride = load(range.stride);
    builder_.CreateStore(builder_.CreateAdd(lower, stride), range.lower);
    builder_.CreateStore(
        builder_.CreateBinaryIntrinsic(Intrinsic::uadd_sat, load(range.upper), stride),
        range.upper);
    builder_.CreateCondBr(builder_.CreateICmpUGE(builder_.CreateSub(last, lower), stride), head,
                          done);
    builder_.SetInsertPoint(done);
  }

  void share_among_teams(Value *last, Work work) {
    const Share &share = *loop_.teams;
    const Range part = range(constant(0), last);
    if (is_gpu_) {
      const Schedule schedule = loop_.threads ? Schedule::TeamPart
                                : share.chunk ? Schedule::DistributeChunked
                                : schedule_of(share.kind) == Schedule::OverGrid
                                    ? Schedule::OverGrid
                                    : Schedule::Distribute;
      init_static("__kmpc_distribute_static_init_", static_cast<int32_t>(schedule), part,
                  loop_.threads ? add_variable(builder_, builder_.getInt32Ty()) : is_last_,
                  chunk_of(share));
    } else {
      find_part_of_team(part, last);
    }
    const auto unless_empty = [&](const Range &range, BasicBlock *none) {
      if (loop_.threads || !is_gpu_)
        go_on_if(builder_.CreateICmpULE(load(range.lower), load(range.upper)), none);
      work(range, none);
    };
    if (share.chunk || loop_.threads || !is_gpu_)
      for_each_chunk(part, last, unless_empty);
    else
      work(part, nullptr);
    if (is_gpu_)
      call("__kmpc_distribute_static_fini");
  }

  /// libomp can share a loop among teams only outside their parallel regions.
  void find_part_of_team(const Range &part, Value *last) {
    const auto ask = [&](StringRef name) {
      return builder_.CreateZExt(call_by_name(builder_, name, builder_.getInt32Ty()), type_);
    };
    Value *teams = ask("omp_get_num_teams");
    Value *chunk =
        loop_.teams->chunk
            ? builder_.CreateBinaryIntrinsic(Intrinsic::smax, chunk_of(*loop_.teams), constant(1))
            : builder_.CreateAdd(builder_.CreateUDiv(last, teams), constant(1));
    Value *lower = builder_.CreateMul(ask("omp_get_team_num"), chunk);
    builder_.CreateStore(lower, part.lower);
    builder_.CreateStore(builder_.CreateAdd(lower, builder_.CreateSub(chunk, constant(1))),
                         part.upper);
    builder_.CreateStore(builder_.CreateMul(teams, chunk), part.stride);
  }

  void share_among_threads(Value *first, Value *last) {
    const Share &share = *loop_.threads;
    const Range part = range(first, last);
    if (share.is_dispatched)
      return dispatch(share, part, first, last);
    init_static(kStaticInit, share.kind, part, is_last_, chunk_of(share));
    if (share.chunk)
      for_each_chunk(part, last,
                     [&](const Range &chunk, BasicBlock *none) { iterate(chunk, none); });
    else
      iterate(part, nullptr);
    call("__kmpc_for_static_fini");
  }

  void dispatch(const Share &share, const Range &part, Value *first, Value *last) {
    call(kDispatchInit + suffix_,
         {builder_.getInt32(share.kind), first, last, constant(1), chunk_of(share)});
    BasicBlock *done = new_block();
    BasicBlock *head = start_block();
    go_on_if(builder_.CreateIsNotNull(call("__kmpc_dispatch_next_" + suffix_,
                                           {is_last_, part.lower, part.upper, part.stride},
                                           builder_.getInt32Ty())),
             done);
    iterate(part, nullptr);
    builder_.CreateBr(head);
    // In an `ordered` loop, each iteration ends with this.
    for (Instruction &instruction : make_early_inc_range(*loop_.latch))
      if (callee_name(&instruction).starts_with("__kmpc_dispatch_fini_")) {
        builder_.SetInsertPoint(&instruction);
        replace(&instruction, call("__kmpc_dispatch_fini_" + suffix_));
      }
    builder_.SetInsertPoint(done);
    if (is_gpu_)
      call("__kmpc_dispatch_deinit");
  }

  void iterate(const Range &range, BasicBlock *if_empty) {
    Value *counter = variable(load(range.lower));
    if (if_empty)
      go_on_if(builder_.CreateICmpULE(load(range.lower), load(range.upper)), if_empty);
    Value *upper = load(range.upper);
    BasicBlock *done = new_block();
    BasicBlock *head = start_block();
    go_on_if(builder_.CreateICmpULE(load(counter), upper), done);
    give_indices(load(counter));
    builder_.CreateBr(loop_.body);

    Instruction *back_edge = loop_.latch->getTerminator();
    builder_.SetInsertPoint(back_edge);
    builder_.CreateStore(builder_.CreateNUWAdd(load(counter), constant(1)), counter);
    loop_.counter->removeIncomingValue(loop_.latch, /*DeletePHIIfEmpty=*/false);
    back_edge->setSuccessor(0, head);
    builder_.SetInsertPoint(done);
  }

  void give_indices(Value *number) {
    Value *rest = number;
    Instruction *old = loop_.outer_index;
    for (size_t i = weights_.size(); i-- > 0;) {
      Value *weight = load(weights_[i]);
      Value *index = builder_.CreateUDiv(rest, weight);
      rest = builder_.CreateSub(rest, builder_.CreateMul(index, weight));
      give_index(std::exchange(old, loop_.inner[i].second), index);
    }
    give_index(old, rest);
    // Left in place, Flang's divisions would pass for ours.
    if (!weights_.empty())
      for (Instruction &step : make_early_inc_range(reverse(*loop_.body)))
        if (step.isIntDivRem() && step.use_empty())
          step.eraseFromParent();
    if (!loop_.number->use_empty())
      loop_.number->replaceAllUsesWith(builder_.CreateTrunc(number, loop_.number->getType()));
  }

  /// The variable is `index * step + first`. In 64 bits that cannot wrap, and LLVM can follow it.
  void give_index(Instruction *old, Value *index) {
    Type *wide = builder_.getInt64Ty();
    Value *step = nullptr;
    Value *first = nullptr;
    for (User *product : old->users())
      if (old->getType()->getIntegerBitWidth() < 64 && product->hasOneUse() &&
          match(product->user_back(),
                m_Add(m_Mul(m_Specific(old), m_Value(step)), m_Value(first)))) {
        auto *sum = cast<Instruction>(product->user_back());
        IRBuilder<> at(sum);
        Value *value =
            at.CreateNSWAdd(at.CreateNSWMul(at.CreateZExt(index, wide), at.CreateSExt(step, wide)),
                            at.CreateSExt(first, wide));
        replace(sum, at.CreateTrunc(value, sum->getType(), "", false, /*IsNSW=*/true));
      }
    old->replaceAllUsesWith(builder_.CreateZExtOrTrunc(index, old->getType()));
  }

  FlangLoop &loop_;
  bool is_gpu_;
  IRBuilder<> builder_;
  Value *location_;
  Value *thread_;
  Type *type_;
  StringRef suffix_;
  Value *is_last_ = nullptr;
  SmallVector<Value *> weights_; ///< Variables, innermost first.
};

} // namespace

Status rebuild_loops(Function &function, Processor processor, const Notes &notes) {
  std::vector<FlangLoop> loops;
  for (BasicBlock &block : function)
    if (const auto init = find_if(block, [](Instruction &i) { return starts_loop(&i); });
        init != block.end() && !loops.emplace_back(cast<CallInst>(&*init)).read())
      return failure("%s has a loop in a form that Davit does not know; please report it with the "
                     "source",
                     describe(function).c_str());
  for (FlangLoop &loop : loops)
    Builder(loop, processor, notes.has_schedule_clause(loop.init->getDebugLoc())).build();
  if (!loops.empty())
    EliminateUnreachableBlocks(function);
  return {};
}

} // namespace davit::flang
