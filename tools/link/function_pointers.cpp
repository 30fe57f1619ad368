// SPIR-V has no function pointers, and on GPUs an address would be valid in one module only. So a
// function's address is a number, and a call through it chooses among the functions that fit.
#include "common/support/text.h"
#include "tools/link/ir.h"
#include "tools/link/lowering.h"
#include "tools/link/named_pass.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace davit {
namespace {

/// A pointer to a member function uses the lowest bit to say that it is virtual.
constexpr uint64_t kIdStep = 16;

/// Marks a direct call that stands for one possibility of an indirect one.
constexpr StringRef kPossibleCall = "davit.possible";
/// How deep such calls may nest without recursion: as far as the inlined code stays this small.
constexpr unsigned kLeastDepth = 2;
constexpr unsigned kGreatestDepth = 8;
constexpr uint64_t kMostInstructions = 2000;
constexpr uint64_t kInstructionsToReportFailure = 200;

void report_failure(IRBuilder<> &builder, const std::string &message) {
  if (Function *fail = builder.GetInsertBlock()->getModule()->getFunction(kFailFunction)) {
    Value *text = builder.CreateGlobalString(message, "", kGlobalSpace);
    builder.CreateCall(fail, builder.CreateAddrSpaceCast(text, builder.getPtrTy()))
        ->setCallingConv(fail->getCallingConv());
  }
}

bool is_called(const Use &use) {
  const auto *call = dyn_cast<CallBase>(use.getUser());
  return call && call->isCallee(&use) && call->getCalledFunction();
}

/// On AMD GPUs a small struct is returned as a named type, and the callee's module may have given
/// the same struct another name. Such a call only looks indirect.
void match_returned_struct(CallInst *call) {
  auto *callee = dyn_cast<Function>(call->getCalledOperand());
  auto *wanted = dyn_cast<StructType>(call->getType());
  auto *given = callee ? dyn_cast<StructType>(callee->getReturnType()) : nullptr;
  if (!wanted || !given || wanted == given || !wanted->isLayoutIdentical(given) ||
      callee->getFunctionType()->params() != call->getFunctionType()->params())
    return;
  IRBuilder<> builder(call);
  CallInst *direct = builder.CreateCall(callee, SmallVector<Value *>(call->args()));
  direct->setAttributes(call->getAttributes());
  direct->setCallingConv(call->getCallingConv());
  replace(call, builder.CreateAggregateCast(direct, wanted));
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
    direct->setMetadata(kPossibleCall, MDNode::get(module.getContext(), {}));
    builder.CreateBr(after);
    if (result)
      result->addIncoming(direct, direct->getParent());
  }

  builder.SetInsertPoint(choice->getDefaultDest());
  report_failure(builder, describe_origin(*call) +
                              " called a pointer that is no device function of that type; a "
                              "function that the host points to needs `declare target indirect`");
  builder.CreateBr(after);
  if (result)
    result->addIncoming(Constant::getNullValue(call->getType()), choice->getDefaultDest());
  replace(call, result);
}

std::vector<CallInst *> calls_within(Function &function, const Functions &cycle) {
  std::vector<CallInst *> calls = all_of_kind<CallInst>(function);
  erase_if(calls, [&](CallInst *call) { return !cycle.contains(call->getCalledFunction()); });
  return calls;
}

unsigned affordable_depth(const Functions &cycle) {
  uint64_t size = 0;
  uint64_t growth = 1;
  for (Function *function : cycle) {
    size += function->getInstructionCount() + kInstructionsToReportFailure;
    growth = std::max(growth, calls_within(*function, cycle).size());
  }
  unsigned depth = 1;
  while (depth < kGreatestDepth && (size *= growth) <= kMostInstructions)
    ++depth;
  return std::max(depth, kLeastDepth);
}

/// Copies the functions once for each depth; a possible call leads to the next copy.
void unroll(const Functions &cycle) {
  const unsigned depth = affordable_depth(cycle);
  std::vector<DenseMap<Function *, Function *>> copies(depth);
  for (unsigned level = 0; level < depth; ++level)
    for (Function *function : cycle) {
      ValueToValueMapTy unused;
      copies[level][function] = level == 0 ? function : CloneFunction(function, unused);
    }
  for (unsigned level = 0; level < depth; ++level)
    for (Function *function : cycle)
      for (CallInst *call : calls_within(*copies[level][function], cycle)) {
        Function *callee = call->getCalledFunction();
        if (const unsigned next = level + call->hasMetadata(kPossibleCall); next < depth) {
          call->setCalledFunction(copies[next][callee]);
          continue;
        }
        IRBuilder<> builder(call);
        report_failure(builder,
                       formatted("calls through pointers nest more than %u deep at %s, and "
                                 "SPIR-V devices cannot run recursion",
                                 depth, describe(*callee).c_str()));
        replace(call, call->use_empty() ? nullptr : Constant::getNullValue(call->getType()));
      }
}

/// A function that calls through a pointer of its own type seems to call itself, though it seldom
/// does. That must not count as recursion.
void bound_possible_recursion(Module &module) {
  std::vector<Functions> cycles;
  CallGraph graph(module);
  for (auto found = scc_begin(&graph); !found.isAtEnd(); ++found)
    if (found.hasCycle())
      cycles.emplace_back(from_range, map_range(*found, std::mem_fn(&CallGraphNode::getFunction)));
  for_each(cycles, unroll);
}

const NamedPass kPass("function-pointers", [](Module &module, const Target &target) {
  FunctionIds ids;
  return lower_function_pointers(module, target, ids).status();
});

} // namespace

Result<bool> lower_function_pointers(Module &module, const Target &target, FunctionIds &ids) {
  for_each(all_of_kind<CallInst>(module), match_returned_struct);
  std::vector<CallInst *> calls = all_of_kind<CallInst>(module);
  erase_if(calls, [](CallInst *call) { return call->getCalledFunction() || call->isInlineAsm(); });

  for (const CallInst *call : calls)
    if (const auto *callee = dyn_cast<Function>(call->getCalledOperand()))
      return failure(
          "%s calls %s with other types than its definition has; correct the declaration",
          describe_origin(*call).c_str(), describe(*callee).c_str());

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
  if (calls.empty())
    return false;
  if (target.is_spirv())
    bound_possible_recursion(module);
  return true;
}

} // namespace davit
