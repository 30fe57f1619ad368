#include "tools/link/lowering/resumable.h"

#include "common/abi/openmp_abi.h"
#include "tools/link/ir/calls.h"
#include "tools/link/ir/variables.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace davit {
namespace {

constexpr Align kFrameAlignment = Align::Constant<kStackAlignment>();
/// A value that lives across more stops stays in the frame, or the code would grow with their
/// product.
constexpr size_t kMostSaves = 8;

/// The start of a frame: which member it is for, where that goes on, the caller's frame, the
/// result, and the arguments.
class FrameStart {
public:
  enum Field : uint8_t { kMember, kState, kCaller, kResult, kFirstArgument };

  explicit FrameStart(Function &member) {
    IRBuilder<> types(member.getContext());
    Type *result = member.getReturnType();
    types_ = {types.getInt32Ty(), types.getInt32Ty(), types.getPtrTy(),
              result->isVoidTy() ? types.getInt8Ty() : result};
    append_range(types_, member.getFunctionType()->params());
    const DataLayout &layout = member.getDataLayout();
    for (Type *type : types_) {
      offsets_.push_back(alignTo(bytes_, std::min(layout.getABITypeAlign(type), kFrameAlignment)));
      bytes_ = offsets_.back() + layout.getTypeAllocSize(type);
    }
  }

  uint64_t bytes() const { return bytes_; }

  Value *load(IRBuilder<> &builder, Value *frame, size_t field) const {
    return builder.CreateAlignedLoad(types_[field], address(builder, frame, field),
                                     alignment(field));
  }

  void store(IRBuilder<> &builder, Value *frame, size_t field, Value *value) const {
    builder.CreateAlignedStore(value, address(builder, frame, field), alignment(field));
  }

private:
  Value *address(IRBuilder<> &builder, Value *frame, size_t field) const {
    return builder.CreatePtrAdd(frame, builder.getInt64(offsets_[field]));
  }
  Align alignment(size_t field) const { return commonAlignment(kFrameAlignment, offsets_[field]); }

  SmallVector<Type *> types_;
  SmallVector<uint64_t> offsets_;
  uint64_t bytes_ = 0;
};

} // namespace

/// Makes the resumable version of one function.
class ResumableFunctions::Splitter {
public:
  Splitter(ResumableFunctions &set, Function &original)
      : set_(set), start_(original), layout_(start_.bytes(), kFrameAlignment),
        builder_(original.getContext()), at_entry_(original.getContext()) {
    Type *pointer = builder_.getPtrTy();
    resume_ = add_function(original, ".resume", FunctionType::get(pointer, pointer, false));
    frame_ = resume_->getArg(0);
    take_body(original);
    for (ReturnInst *end : all_of_kind<ReturnInst>(*resume_))
      lower_return(end);
    for (CallInst *call : all_of_kind<CallInst>(*resume_))
      if (callee_name(call) == kYield || set.members_.contains(callee_of(call)))
        add_stop(call);
    const std::vector<AllocaInst *> copies = save_live_values();
    leave_at_stops();
    DominatorTree dominators(*resume_);
    PromoteMemToReg(copies, dominators);

    Member &member = set.members_[&original];
    member.resume = resume_;
    member.own_bytes = alignTo(layout_.size(), kFrameAlignment);
    frame_end_->setOperand(1, builder_.getInt64(member.own_bytes));
  }

private:
  struct Stop {
    BasicBlock *block;
    BasicBlock *continuation;
    Value *next_frame;
  };

  /// Gives the function an entry block that computes addresses in the frame, and runs at each
  /// resumption.
  void take_body(Function &original) {
    Function *copy = copy_function(original);
    removeUnreachableBlocks(*copy);
    const std::vector<AllocaInst *> variables = fixed_variables(*copy);
    resume_->splice(resume_->begin(), copy);
    BasicBlock *first = &resume_->front();
    builder_.SetInsertPoint(first, first->begin());
    for (Argument &parameter : copy->args())
      parameter.replaceAllUsesWith(
          start_.load(builder_, frame_, FrameStart::kFirstArgument + parameter.getArgNo()));
    copy->eraseFromParent();

    entry_ = BasicBlock::Create(builder_.getContext(), "", resume_, first);
    at_entry_.SetInsertPoint(entry_);
    frame_end_ = cast<Instruction>(at_entry_.CreatePtrAdd(frame_, builder_.getInt64(1)));
    choice_ = at_entry_.CreateSwitch(start_.load(at_entry_, frame_, FrameStart::kState), first);
    at_entry_.SetInsertPoint(choice_);
    for (AllocaInst *variable : variables)
      relocate(variable,
               layout_.append(at_entry_, frame_, size_of(*variable), variable->getAlign()));

    // Those addresses are cheaper to compute again than to save.
    const ReversePostOrderTraversal<Function *> blocks(resume_);
    for (BasicBlock *block : drop_begin(blocks))
      for (Instruction &step : make_early_inc_range(*block))
        if (isa<GetElementPtrInst, AddrSpaceCastInst>(step) &&
            all_of(step.operand_values(), [&](Value *operand) {
              return !isa<Instruction>(operand) ||
                     cast<Instruction>(operand)->getParent() == entry_;
            }))
          step.moveBefore(choice_->getIterator());
  }

  void lower_return(ReturnInst *end) {
    builder_.SetInsertPoint(end);
    if (Value *result = end->getReturnValue())
      start_.store(builder_, frame_, FrameStart::kResult, result);
    builder_.CreateRet(start_.load(builder_, frame_, FrameStart::kCaller));
    end->eraseFromParent();
  }

  void add_stop(CallInst *call) {
    BasicBlock *block = call->getParent();
    BasicBlock *continuation = block->splitBasicBlock(call->getNextNode());
    Function *callee = callee_of(call);
    builder_.SetInsertPoint(call);
    if (callee->isDeclaration()) {
      stops_.push_back({block, continuation, builder_.CreatePtrAdd(frame_, builder_.getInt64(1))});
      call->eraseFromParent();
      return;
    }
    const bool pushes = set_.graph_.is_recursive(callee);
    Value *frame = frame_end_;
    if (pushes)
      frame = set_.pushes_
                  .emplace_back(call_runtime(builder_, "__davit_push_frame", builder_.getInt64(0)),
                                callee)
                  .first;
    set_.start(builder_, frame, callee, SmallVector<Value *>(call->args()), frame_);
    builder_.SetInsertPoint(continuation, continuation->begin());
    Value *result = load_result(builder_, frame, callee);
    if (pushes)
      call_runtime(builder_, "__davit_pop_frame", frame);
    replace(call, result);
    stops_.push_back({block, continuation, frame});
  }

  /// The stops after which the value is still needed; no more than it takes to exceed kMostSaves.
  SmallVector<const Stop *>
  stops_crossed_by(Instruction &value, const DenseMap<BasicBlock *, const Stop *> &ending) const {
    SetVector<BasicBlock *> live_in;
    const auto add = [&](BasicBlock *block) {
      if (block != value.getParent())
        live_in.insert(block);
    };
    for (const Use &use : value.uses()) {
      auto *user = cast<Instruction>(use.getUser());
      add(isa<PHINode>(user) ? cast<PHINode>(user)->getIncomingBlock(use) : user->getParent());
    }
    SmallVector<const Stop *> crossed;
    for (size_t i = 0; i < live_in.size() && crossed.size() <= kMostSaves; ++i) {
      if (const Stop *stop = ending.lookup(live_in[i]))
        crossed.push_back(stop);
      for_each(predecessors(live_in[i]), add);
    }
    return crossed;
  }

  /// Gives the stack variables through which saved values go, until the new edges are there.
  std::vector<AllocaInst *> save_live_values() {
    DenseMap<BasicBlock *, const Stop *> ending;
    for (const Stop &stop : stops_)
      ending[stop.continuation] = &stop;
    std::vector<std::pair<Instruction *, SmallVector<const Stop *>>> live;
    for (Instruction &value : instructions(*resume_))
      if (value.getParent() != entry_)
        if (auto crossed = stops_crossed_by(value, ending); !crossed.empty())
          live.emplace_back(&value, std::move(crossed));

    std::vector<AllocaInst *> copies;
    for (const auto &[value, crossed] : live) {
      Type *type = value->getType();
      AllocaInst *copy = DemoteRegToStack(*value);
      Value *slot = layout_.append(at_entry_, frame_, size_of(*copy), copy->getAlign());
      if (crossed.size() > kMostSaves) {
        relocate(copy, slot);
        continue;
      }
      copies.push_back(copy);
      for (const Stop *stop : crossed) {
        builder_.SetInsertPoint(stop->block->getTerminator());
        builder_.CreateStore(builder_.CreateLoad(type, copy), slot);
        builder_.SetInsertPoint(stop->continuation, stop->continuation->begin());
        builder_.CreateStore(builder_.CreateLoad(type, slot), copy);
      }
    }
    return copies;
  }

  void leave_at_stops() {
    for (const Stop &stop : stops_) {
      ConstantInt *state = builder_.getInt32(choice_->getNumCases() + 1);
      choice_->addCase(state, stop.continuation);
      stop.block->getTerminator()->eraseFromParent();
      builder_.SetInsertPoint(stop.block);
      start_.store(builder_, frame_, FrameStart::kState, state);
      builder_.CreateRet(stop.next_frame);
    }
  }

  ResumableFunctions &set_;
  FrameStart start_;
  BlockLayout layout_;
  IRBuilder<> builder_;
  IRBuilder<> at_entry_;
  Function *resume_ = nullptr;
  Value *frame_ = nullptr;
  Instruction *frame_end_ = nullptr;
  BasicBlock *entry_ = nullptr;
  SwitchInst *choice_ = nullptr;
  std::vector<Stop> stops_;
};

ResumableFunctions::ResumableFunctions(const CallGraph &graph, const Functions &members)
    : graph_(graph) {
  for (const auto [number, member] : enumerate(members))
    members_[member].number = number;
  for (Function *member : members)
    const Splitter splitter(*this, *member);
  for (const auto [push, callee] : pushes_)
    push->setArgOperand(0,
                        ConstantInt::get(push->getArgOperand(0)->getType(), frame_bytes(callee)));
}

uint64_t ResumableFunctions::frame_bytes(Function *member) {
  if (const uint64_t known = members_[member].all_bytes)
    return known;
  uint64_t deepest = 0;
  for (Function *callee : graph_.callees(member))
    if (members_.contains(callee) && !graph_.is_recursive(callee))
      deepest = std::max(deepest, frame_bytes(callee));
  return members_[member].all_bytes = members_[member].own_bytes + deepest;
}

void ResumableFunctions::start(IRBuilder<> &builder, Value *frame, Function *member,
                               ArrayRef<Value *> arguments, Value *caller) const {
  const FrameStart fields(*member);
  fields.store(builder, frame, FrameStart::kMember, builder.getInt32(members_.at(member).number));
  fields.store(builder, frame, FrameStart::kState, builder.getInt32(0));
  fields.store(builder, frame, FrameStart::kCaller,
               caller ? caller : Constant::getNullValue(builder.getPtrTy()));
  for (const auto [index, argument] : enumerate(arguments))
    fields.store(builder, frame, FrameStart::kFirstArgument + index, argument);
}

Value *ResumableFunctions::load_result(IRBuilder<> &builder, Value *frame, Function *member) {
  return member->getReturnType()->isVoidTy()
             ? nullptr
             : FrameStart(*member).load(builder, frame, FrameStart::kResult);
}

Function *ResumableFunctions::add_runner(Function *root) const {
  Function *runner = add_function(*root, ".run", members_.at(root).resume->getFunctionType());
  BasicBlock *entry = add_block(*runner);
  BasicBlock *choose = add_block(*runner);
  BasicBlock *join = add_block(*runner);
  BasicBlock *end = add_block(*runner);
  IRBuilder<> builder(entry);
  builder.CreateBr(choose);
  builder.SetInsertPoint(choose);
  PHINode *frame = builder.CreatePHI(builder.getPtrTy(), 2);
  SwitchInst *choice =
      builder.CreateSwitch(FrameStart(*root).load(builder, frame, FrameStart::kMember), join);

  builder.SetInsertPoint(join);
  PHINode *next = builder.CreatePHI(builder.getPtrTy(), 0);
  Value *yielded =
      builder.CreateTrunc(builder.CreatePtrToInt(next, builder.getInt64Ty()), builder.getInt1Ty());
  builder.CreateCondBr(builder.CreateOr(builder.CreateIsNull(next), yielded), end, choose);
  frame->addIncoming(runner->getArg(0), entry);
  frame->addIncoming(next, join);
  builder.SetInsertPoint(end);
  builder.CreateRet(next);

  for (Function *function : graph_.reachable_from(root)) {
    const auto member = members_.find(function);
    if (member == members_.end())
      continue;
    builder.SetInsertPoint(add_block(*runner));
    if (function == root)
      choice->setDefaultDest(builder.GetInsertBlock());
    else
      choice->addCase(builder.getInt32(member->second.number), builder.GetInsertBlock());
    next->addIncoming(builder.CreateCall(member->second.resume, frame), builder.GetInsertBlock());
    builder.CreateBr(join);
  }
  return runner;
}

} // namespace davit
