// SPIR-V has no function pointers, and on GPUs an address would be valid in one module only. So a
// function's address is a number, and a call through it chooses among the functions that fit.
#include "tools/link/ir.h"
#include "tools/link/lowering.h"
#include "tools/link/named_pass.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;

namespace davit {
namespace {

/// A pointer to a member function uses the lowest bit to say that it is virtual.
constexpr uint64_t kIdStep = 16;

bool is_called(const Use &use) {
  const auto *call = dyn_cast<CallBase>(use.getUser());
  return call && call->isCallee(&use) && call->getCalledFunction();
}

/// Builds `uint64_t (uint64_t address)`, which gives the number for the host's address of a
/// `declare target indirect` function, and anything else unchanged.
Function *add_host_address_lookup(Module &module) {
  IRBuilder<> builder(module.getContext());
  Type *word = builder.getInt64Ty();
  Function *lookup = Function::Create(FunctionType::get(word, {word}, false),
                                      GlobalValue::InternalLinkage, "davit.find_function", module);
  const auto block = [&] { return BasicBlock::Create(module.getContext(), "", lookup); };
  BasicBlock *entry = block();
  BasicBlock *search = block();
  BasicBlock *done = block();
  builder.SetInsertPoint(entry);
  Value *table = builder.CreateIntToPtr(read_launch_value(builder, LaunchValue::IndirectCalls),
                                        builder.getPtrTy(kGlobalSpace));
  builder.CreateBr(search);

  builder.SetInsertPoint(search);
  PHINode *row = builder.CreatePHI(table->getType(), 2);
  row->addIncoming(table, entry);
  row->addIncoming(builder.CreatePtrAdd(row, builder.getInt64(sizeof(IndirectCall))), search);
  Value *host = builder.CreateLoad(word, row);
  Value *at_end = builder.CreateIsNull(host);
  builder.CreateCondBr(builder.CreateOr(at_end, builder.CreateICmpEQ(host, lookup->getArg(0))),
                       done, search);

  builder.SetInsertPoint(done);
  Value *device = builder.CreateLoad(
      word, builder.CreatePtrAdd(row, builder.getInt64(offsetof(IndirectCall, device))));
  builder.CreateRet(builder.CreateSelect(at_end, lookup->getArg(0), device));
  return lookup;
}

void call_by_switch(CallInst *call, ArrayRef<Function *> callees, FunctionIds &ids,
                    Function *lookup) {
  Module &module = *call->getModule();
  BasicBlock *before = call->getParent();
  BasicBlock *after = before->splitBasicBlock(call);
  before->getTerminator()->eraseFromParent();
  IRBuilder<> builder(before);
  Value *id = builder.CreatePtrToInt(call->getCalledOperand(), builder.getInt64Ty());
  if (lookup)
    id = builder.CreateCall(lookup, id);

  const auto block = [&] {
    return BasicBlock::Create(module.getContext(), "", before->getParent(), after);
  };
  SwitchInst *choice = builder.CreateSwitch(id, block());
  PHINode *result =
      call->use_empty() ? nullptr : PHINode::Create(call->getType(), 0, "", after->begin());
  for (Function *callee : callees) {
    builder.SetInsertPoint(block());
    choice->addCase(builder.getInt64(ids[callee->getName()]), builder.GetInsertBlock());
    auto *direct = cast<CallInst>(builder.Insert(call->clone()));
    direct->setCalledFunction(callee);
    direct->setCallingConv(callee->getCallingConv());
    direct->setTailCallKind(CallInst::TCK_None);
    direct->setMetadata(LLVMContext::MD_callees, nullptr);
    builder.CreateBr(after);
    if (result)
      result->addIncoming(direct, direct->getParent());
  }

  builder.SetInsertPoint(choice->getDefaultDest());
  if (Function *fail = module.getFunction(kFailFunction)) {
    Value *message = builder.CreateGlobalString(
        describe_origin(*call) + " called a pointer that is no device function of that type; a "
                                 "function that the host points to needs `declare target indirect`",
        "", kGlobalSpace);
    builder.CreateCall(fail, builder.CreateAddrSpaceCast(message, builder.getPtrTy()))
        ->setCallingConv(fail->getCallingConv());
  }
  builder.CreateBr(after);
  if (result)
    result->addIncoming(Constant::getNullValue(call->getType()), choice->getDefaultDest());
  replace(call, result);
}

const NamedPass kPass("function-pointers", [](Module &module, const Target &) {
  FunctionIds ids;
  lower_function_pointers(module, ids);
  return Status();
});

} // namespace

bool lower_function_pointers(Module &module, FunctionIds &ids) {
  std::vector<CallInst *> calls = all_of_kind<CallInst>(module);
  erase_if(calls, [](CallInst *call) { return call->getCalledFunction() || call->isInlineAsm(); });

  std::vector<Function *> targets;
  for (Function &function : module) {
    function.removeDeadConstantUsers();
    if (!function.hasFnAttribute(kAddressEscapes) && all_of(function.uses(), is_called))
      continue;
    const uint64_t id =
        ids.try_emplace(function.getName(), (ids.size() + 1) * kIdStep).first->second;
    Constant *address = ConstantExpr::getIntToPtr(
        ConstantInt::get(Type::getInt64Ty(module.getContext()), id), function.getType());
    function.replaceUsesWithIf(address, std::not_fn(is_called));
    // A virtual table may list functions that were not compiled for the device.
    if (!function.isDeclaration() && !is_kernel(function))
      targets.push_back(&function);
  }

  Function *lookup = !calls.empty() && module.getModuleFlag(kHostFunctionPointers)
                         ? add_host_address_lookup(module)
                         : nullptr;
  for (CallInst *call : calls) {
    std::vector<Function *> callees = targets;
    erase_if(callees, [&](Function *f) { return f->getFunctionType() != call->getFunctionType(); });
    call_by_switch(call, callees, ids, lookup);
  }
  return !calls.empty();
}

} // namespace davit
