#include "tools/link/ir/polls.h"

#include "tools/link/ir/calls.h"

#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace davit {
namespace {

Value *without_casts(Value *value) {
  while (auto *conversion = dyn_cast<CastInst>(value))
    value = conversion->getOperand(0);
  return value;
}

SmallVector<BasicBlock *> latches_of(const Cycle &cycle) {
  SmallVector<BasicBlock *> latches(predecessors(cycle.getHeader()));
  erase_if(latches, [&](BasicBlock *block) { return !cycle.contains(block); });
  return latches;
}

bool runs_in_every_pass(BasicBlock *block, const Cycle &cycle, const DominatorTree &dominators) {
  return all_of(latches_of(cycle),
                [&](BasicBlock *latch) { return dominators.dominates(block, latch); });
}

/// Whether the exchange expects what its address held a moment ago. Then it fails only if another
/// thread has got something done.
bool expects_latest_value(AtomicCmpXchgInst &exchange, const Cycle &cycle) {
  const auto is_latest = [&](Value *value) {
    value = without_casts(value);
    const auto *load = dyn_cast<LoadInst>(value);
    return match(value, m_ExtractValue<0>(m_Specific(&exchange))) ||
           (load && cycle.contains(load->getParent()) &&
            load->getPointerOperand() == exchange.getPointerOperand());
  };
  Value *expected = without_casts(exchange.getCompareOperand());
  auto *phi = dyn_cast<PHINode>(expected);
  if (!phi || phi->getParent() != cycle.getHeader())
    return is_latest(expected);
  return all_of(latches_of(cycle),
                [&](BasicBlock *latch) { return is_latest(phi->getIncomingValueForBlock(latch)); });
}

/// The usual loop around a compare-and-exchange, which goes round only when that has failed.
bool only_retries(const Cycle &cycle, const DominatorTree &dominators) {
  return any_of(cycle.blocks(), [&](BasicBlock *block) {
    Value *result = nullptr;
    BasicBlock *on_success = nullptr;
    BasicBlock *on_failure = nullptr;
    if (!match(block->getTerminator(),
               m_Br(m_ExtractValue<1>(m_Value(result)), on_success, on_failure)))
      return false;
    auto *exchange = dyn_cast<AtomicCmpXchgInst>(result);
    return exchange && !cycle.contains(on_success) && expects_latest_value(*exchange, cycle) &&
           runs_in_every_pass(block, cycle, dominators);
  });
}

/// Whether the value moves on by the same step in each pass.
bool counts_passes(Value *value, const Cycle &cycle) {
  const auto is_invariant = [&](Value *step) {
    return !isa<Instruction>(step) || !cycle.contains(cast<Instruction>(step)->getParent());
  };
  const auto before_step = [&](Value *sum) -> Value * {
    auto *step = dyn_cast<Instruction>(sum);
    if (!step || step->getNumOperands() != 2 ||
        (step->getOpcode() != Instruction::Add && !isa<GetElementPtrInst>(step)))
      return nullptr;
    return is_invariant(step->getOperand(1))   ? step->getOperand(0)
           : is_invariant(step->getOperand(0)) ? step->getOperand(1)
                                               : nullptr;
  };
  value = without_casts(value);
  auto *phi = dyn_cast_if_present<PHINode>(isa<PHINode>(value) ? value : before_step(value));
  return phi && phi->getParent() == cycle.getHeader() &&
         all_of(latches_of(cycle), [&](BasicBlock *latch) {
           return before_step(phi->getIncomingValueForBlock(latch)) == phi;
         });
}

/// The instructions of a cycle on which it depends whether one of its blocks leaves it.
class ExitSlice {
public:
  ExitSlice(const Cycle &cycle, const DominatorTree &dominators, BasicBlock *exiting)
      : cycle_(cycle) {
    add(exiting->getTerminator());
    if (!runs_in_every_pass(exiting, cycle, dominators))
      add_branches_before(exiting, cycle.getHeader());
    for (size_t i = 0; i < instructions.size(); ++i) {
      Instruction *instruction = instructions[i];
      for (Value *operand : instruction->operands())
        add(operand);
      BasicBlock *block = instruction->getParent();
      if (!isa<PHINode>(instruction))
        continue;
      if (block != cycle.getHeader())
        add_branches_before(block, dominators.getNode(block)->getIDom()->getBlock());
      else if (latches_of(cycle).size() > 1 && !counts_passes(instruction, cycle))
        for (BasicBlock *any : cycle.blocks())
          add(any->getTerminator());
    }
  }

  SetVector<Instruction *> instructions;

private:
  void add(Value *value) {
    if (auto *instruction = dyn_cast<Instruction>(value);
        instruction && cycle_.contains(instruction->getParent()))
      instructions.insert(instruction);
  }

  void add_branches_before(BasicBlock *end, BasicBlock *start) {
    if (!ends_.insert({end, start}).second)
      return;
    SetVector<BasicBlock *> blocks(pred_begin(end), pred_end(end));
    for (size_t i = 0; i < blocks.size(); ++i) {
      add(blocks[i]->getTerminator());
      if (blocks[i] != start && cycle_.contains(blocks[i]))
        blocks.insert_range(predecessors(blocks[i]));
    }
  }

  const Cycle &cycle_;
  DenseSet<std::pair<BasicBlock *, BasicBlock *>> ends_;
};

/// Such a loop ends whatever it reads as its bound.
bool compares_counter(const Instruction &branch, const Cycle &cycle) {
  CmpPredicate predicate;
  Value *left = nullptr;
  Value *right = nullptr;
  return match(&branch, m_Br(m_ICmp(predicate, m_Value(left), m_Value(right)), m_BasicBlock(),
                             m_BasicBlock())) &&
         (counts_passes(left, cycle) || counts_passes(right, cycle));
}

} // namespace

Polls::Polls(const CallGraph &graph, bool counts_all) : counts_all_(counts_all) {
  pollers_ = graph.reaching([&](Function &function) {
    return !function.hasFnAttribute(kNeverWaits) &&
           any_of(instructions(function), [&](const Instruction &i) { return is_poll(i); });
  });
}

bool Polls::is_poll(const Instruction &instruction) const {
  if (!counts_all_ && instruction.hasMetadata(kNoPoll))
    return false;
  if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    return !update->use_empty() || isAcquireOrStronger(update->getOrdering());
  // A flush makes a plain load as good as an atomic one.
  const StringRef callee = callee_name(&instruction);
  return isa<AtomicCmpXchgInst, FenceInst>(instruction) ||
         (isa<LoadInst>(instruction) && (instruction.isAtomic() || instruction.isVolatile())) ||
         callee.starts_with("llvm.nvvm.membar") || callee.contains("__spirv_MemoryBarrier");
}

bool Polls::includes(const Instruction &instruction) const {
  return is_poll(instruction) || pollers_.contains(callee_of(&instruction));
}

bool Polls::may_wait_in(const Cycle &cycle, const DominatorTree &dominators,
                        function_ref<bool(BasicBlock *)> lets_others_run) const {
  const auto has_poll = [&](BasicBlock *block) {
    return any_of(*block, [&](const Instruction &instruction) { return includes(instruction); });
  };
  if (none_of(cycle.blocks(), has_poll))
    return false;
  if (!cycle.isReducible())
    return true;
  if (only_retries(cycle, dominators) || any_of(cycle.blocks(), [&](BasicBlock *block) {
        return lets_others_run(block) && runs_in_every_pass(block, cycle, dominators);
      }))
    return false;

  SmallVector<BasicBlock *> exits;
  cycle.getExitingBlocks(exits);
  // A failed assertion is no way out that a thread would wait for.
  erase_if(exits, [&](BasicBlock *block) {
    return all_of(successors(block), [&](BasicBlock *next) {
      return cycle.contains(next) || isa<UnreachableInst>(next->getTerminator());
    });
  });
  return exits.empty() || any_of(exits, [&](BasicBlock *exiting) {
           const bool is_counted = compares_counter(*exiting->getTerminator(), cycle) &&
                                   runs_in_every_pass(exiting, cycle, dominators);
           return any_of(ExitSlice(cycle, dominators, exiting).instructions, [&](Instruction *i) {
             return includes(*i) ||
                    (!is_counted && i->mayReadFromMemory() && !i->hasMetadata(kNoPoll) &&
                     !i->hasMetadata(LLVMContext::MD_invariant_load));
           });
         });
}

} // namespace davit
