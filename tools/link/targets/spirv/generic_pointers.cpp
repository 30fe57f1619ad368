// Removes generic pointers, which many OpenCL drivers lack. Each becomes a pointer to global
// memory. One that points to the stack or to group memory has a tag in its top bits, and an access
// tests for the tags that an analysis cannot rule out, which usually is none.
//
//   load generic %p    =>    tag(%p) == stack ? load private untag(%p) : load global %p
#include "tools/link/ir/calls.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/targets/spirv/legalise.h"
#include "tools/link/targets/spirv/pointer_spaces.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

/// An address has its highest bits all equal, so a tag of 1 or 2 there is no global address.
constexpr unsigned kTagBits = 3;
constexpr unsigned kTagShift = 64 - kTagBits;

uint64_t tag_of(unsigned space) { return space == kPrivateSpace ? 1 : 2; }

bool is_generic(const Value *value) {
  return value->getType()->isPointerTy() &&
         value->getType()->getPointerAddressSpace() == kGenericSpace;
}

Value *bits_of(IRBuilder<> &builder, Value *pointer) {
  return builder.CreatePtrToInt(pointer, builder.getInt64Ty());
}

Value *tagged(IRBuilder<> &builder, Value *pointer) {
  const uint64_t tag = tag_of(pointer->getType()->getPointerAddressSpace()) << kTagShift;
  Value *address = builder.CreateAnd(bits_of(builder, pointer), UINT64_MAX >> kTagBits);
  return builder.CreateIntToPtr(builder.CreateOr(address, tag), builder.getPtrTy(kGenericSpace));
}

Value *untagged(IRBuilder<> &builder, Value *pointer, unsigned space) {
  Value *address = builder.CreateShl(bits_of(builder, pointer), kTagBits);
  return builder.CreateIntToPtr(builder.CreateAShr(address, kTagBits), builder.getPtrTy(space));
}

/// The space that every call casts this argument from, or else the generic one.
unsigned common_space(ArrayRef<CallInst *> calls, unsigned index) {
  const auto source = [&](const CallInst *call) {
    const auto *cast = dyn_cast<AddrSpaceCastInst>(call->getArgOperand(index));
    return cast ? cast->getSrcAddressSpace() : kGenericSpace;
  };
  return !calls.empty() && all_equal(map_range(calls, source)) ? source(calls.front())
                                                               : kGenericSpace;
}

/// A driver that inlines the function can then keep its caller's variable in registers.
void narrow_parameters(Function *function, const Target &target) {
  SmallVector<unsigned> narrowed;
  SmallVector<Type *> types;
  const std::vector<CallInst *> old_calls = calls_to(function);
  for (const Argument &parameter : function->args())
    if (const unsigned space = common_space(old_calls, parameter.getArgNo());
        is_generic(&parameter) && space != kGenericSpace) {
      narrowed.push_back(parameter.getArgNo());
      types.push_back(PointerType::get(function->getContext(), space));
    }
  if (narrowed.empty())
    return;
  unsigned next = function->arg_size();
  function = add_parameters(*function, types);
  function->setAttributes(
      AttributeList::get(function->getContext(), function->getAttributes().getFnAttrs(), {}, {}));
  IRBuilder<> builder(&*after_variables(*function));
  for (const unsigned index : narrowed) {
    Argument *old = function->getArg(index);
    old->replaceAllUsesWith(builder.CreateAddrSpaceCast(function->getArg(next), old->getType()));
    for (CallInst *call : calls_to(function)) {
      call->setAttributes({});
      call->setArgOperand(next, cast<Instruction>(call->getArgOperand(index))->getOperand(0));
      call->setArgOperand(index, Constant::getNullValue(old->getType()));
    }
    ++next;
  }
  run_passes(*function, target, "infer-address-spaces");
}

/// The same address as a global pointer, if it is one but for casts; otherwise null.
Value *as_global(Value *pointer) {
  if (auto *cast = dyn_cast<AddrSpaceCastInst>(pointer))
    return cast->getSrcAddressSpace() == kGlobalSpace ? cast->getOperand(0) : nullptr;
  auto *step = dyn_cast<GetElementPtrInst>(pointer);
  Value *base = step ? as_global(step->getPointerOperand()) : nullptr;
  return base ? IRBuilder<>(step).CreatePtrAdd(base, step->getOperand(1)) : nullptr;
}

/// Gives the access a copy for each space but the last, which it keeps.
void access_by_tag(Instruction *access, Use &pointer, Spaces spaces) {
  Value *generic = pointer;
  for (const unsigned space : {kPrivateSpace, kGroupSpace}) {
    if (!(spaces & only(space)))
      continue;
    IRBuilder<> builder(access);
    if (!(spaces &= ~only(space))) {
      pointer = untagged(builder, generic, space);
      return;
    }
    Value *tag = builder.CreateLShr(bits_of(builder, generic), kTagShift);
    Instruction *if_so = nullptr;
    Instruction *if_not = nullptr;
    SplitBlockAndInsertIfThenElse(builder.CreateICmpEQ(tag, builder.getInt64(tag_of(space))),
                                  access, &if_so, &if_not);
    BasicBlock *after = access->getParent();
    builder.SetInsertPoint(if_so);
    Value *specific = untagged(builder, generic, space);
    Instruction *copy = builder.Insert(access->clone());
    copy->setOperand(pointer.getOperandNo(), specific);
    access->moveBefore(if_not->getIterator());
    if (access->use_empty())
      continue;
    PHINode *result = PHINode::Create(access->getType(), 2, "", after->begin());
    access->replaceAllUsesWith(result);
    result->addIncoming(copy, copy->getParent());
    result->addIncoming(access, access->getParent());
  }
}

/// Mesa's llvmpipe crashes on an access to the stack in a kernel that has none. That happens where
/// only another kernel gives a shared function such a pointer.
void give_a_stack(Function &kernel) {
  IRBuilder<> builder(&kernel.front().front());
  Value *variable = builder.CreateAlloca(builder.getInt64Ty());
  builder.SetInsertPoint(after_variables(kernel));
  builder.CreateStore(bits_of(builder, variable), variable, /*isVolatile=*/true);
}

} // namespace

void infer_spaces(Module &module, const Target &target) {
  // LLVM would move a choice between a pointer and null into the pointer's space, where a driver
  // may give a variable the address 0.
  for (SelectInst *choice : all_of_kind<SelectInst>(module))
    for (Use &operand : choice->operands())
      if (is_generic(operand) && isa<Constant>(operand))
        operand = new IntToPtrInst(ConstantInt::get(Type::getInt64Ty(module.getContext()), 0),
                                   operand->getType(), "", choice->getIterator());
  run_passes(module, target, "function(infer-address-spaces)");
  for (PtrToIntInst *bits : all_of_kind<PtrToIntInst>(module))
    if (Value *global = as_global(bits->getOperand(0)))
      bits->setOperand(0, global);
}

void remove_generic_pointers(Module &module, const Target &target) {
  std::vector<Function *> callers_first;
  const CallGraph graph(module);
  for (const Functions &component : reverse(graph.components()))
    copy_if(component, std::back_inserter(callers_first),
            [](Function *function) { return !function->isDeclaration() && !is_kernel(*function); });
  for (Function *function : callers_first)
    narrow_parameters(function, target);
  expand_constant_expressions(module);
  run_passes(module, target, "function(dce)");

  const PointerSpaces spaces(module);
  std::vector<std::pair<Use *, Spaces>> accesses;
  for (Instruction *instruction : all_of_kind(module))
    if (Use *pointer = accessed_pointer(*instruction); pointer && is_generic(*pointer))
      accesses.emplace_back(pointer, spaces.of(*pointer));
    else if (auto *step = dyn_cast<GetElementPtrInst>(instruction);
             step && is_generic(step) && (spaces.of(step) & ~only(kGlobalSpace)))
      step->setNoWrapFlags(GEPNoWrapFlags::none());
  Functions using_stack;
  for (const auto &[pointer, possible] : accesses) {
    auto *access = cast<Instruction>(pointer->getUser());
    if (possible & only(kPrivateSpace))
      using_stack.insert(access->getFunction());
    access_by_tag(access, *pointer, possible);
  }
  for (Function *function :
       CallGraph(module).reaching([&](Function &each) { return using_stack.contains(&each); }))
    if (is_kernel(*function))
      give_a_stack(*function);
  for (AddrSpaceCastInst *cast : all_of_kind<AddrSpaceCastInst>(module)) {
    IRBuilder<> builder(cast);
    const unsigned from = cast->getSrcAddressSpace();
    const unsigned to = cast->getDestAddressSpace();
    if (to == kGenericSpace && from != kGlobalSpace)
      replace(cast, tagged(builder, cast->getOperand(0)));
    else if (from == kGenericSpace && to != kGlobalSpace)
      replace(cast, untagged(builder, cast->getOperand(0), to));
  }
  expand_constant_expressions(module);
  change_address_space(module, kGenericSpace, kGlobalSpace);
}

} // namespace davit
