// SPIR-V has no function pointers, and on GPUs an address would be valid in one module only. So a
// function's address is a number, and a call through it chooses among the functions it can reach:
//
//   %r = call i32 %pointer(i32 %x)    =>    %r = call i32 @davit.call(i32 %x, ptr %pointer, ...)
//
// where @davit.call is a switch of direct calls. That also completes the call graph.
#include "tools/link/front_end/callees.h"
#include "tools/link/front_end/front_end.h"
#include "tools/link/ir/calls.h"
#include "tools/link/ir/describe.h"
#include "tools/link/ir/named_pass.h"

#include <llvm/IR/InlineAsm.h>

using namespace llvm;

namespace davit {
namespace {

/// A pointer to a member function uses the lowest bit to say that it is virtual.
constexpr uint64_t kNumberStep = 16;
/// Inlined, a switch folds away if the optimiser later learns the pointer. Larger ones are shared.
constexpr size_t kMostInlinedCases = 8;

class Dispatchers {
public:
  Dispatchers(Module &module, const Functions &addressed) : module_(module) {
    for (Function *function : addressed)
      numbers_.try_emplace(function, (numbers_.size() + 1) * kNumberStep);
  }

  void redirect(CallInst *call, const Callees::Possible &callees) {
    const bool translates = callees.may_be_foreign && module_.getModuleFlag(kHostFunctionPointers);
    Function *&dispatcher = known_[{call->getFunctionType(), callees.functions, translates}];
    if (!dispatcher)
      dispatcher = add_dispatcher(*call, callees.functions, translates);
    IRBuilder<> builder(call);
    SmallVector<Value *> arguments(call->args());
    arguments.push_back(builder.CreatePtrToInt(call->getCalledOperand(), builder.getInt64Ty()));
    arguments.push_back(message_for(*call, builder));
    // Each callee's own parameters say how they are passed.
    CallInst *direct = builder.CreateCall(dispatcher, arguments);
    replace(call, direct);
  }

  void replace_addresses() {
    for (const auto [function, number] : numbers_) {
      Constant *bits = ConstantInt::get(Type::getInt64Ty(module_.getContext()), number);
      function->replaceUsesWithIf(ConstantExpr::getIntToPtr(bits, function->getType()),
                                  takes_address);
    }
  }

private:
  Value *message_for(CallInst &call, IRBuilder<> &builder) {
    const std::string text = describe_origin(call) +
                             " called a pointer that is no device function of that type; a "
                             "function that the host points to needs `declare target indirect`";
    Value *&message = messages_[text];
    if (!message)
      message = builder.CreateAddrSpaceCast(builder.CreateGlobalString(text, "", kGlobalSpace),
                                            builder.getPtrTy());
    return message;
  }

  Function *add_dispatcher(CallInst &call, ArrayRef<Function *> callees, bool translates) {
    IRBuilder<> builder(call.getContext());
    auto types = map_to_vector(call.args(), [](Value *value) { return value->getType(); });
    types.append({builder.getInt64Ty(), builder.getPtrTy()});
    Function *dispatcher =
        add_function(*call.getFunction(), "", FunctionType::get(call.getType(), types, false));
    dispatcher->setName("davit.call");
    if (callees.size() <= kMostInlinedCases)
      set_inlined(*dispatcher, true);
    SmallVector<Value *> arguments(make_pointer_range(dispatcher->args()));
    Value *message = arguments.pop_back_val();
    Value *number = arguments.pop_back_val();
    const auto give = [&](Value *result) {
      call.getType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(result);
    };

    builder.SetInsertPoint(add_block(*dispatcher));
    if (translates)
      number = builder.CreateCall(host_address_lookup(module_), number);
    SwitchInst *choice = builder.CreateSwitch(number, add_block(*dispatcher));
    for (Function *callee : callees) {
      builder.SetInsertPoint(add_block(*dispatcher));
      choice->addCase(builder.getInt64(numbers_[callee]), builder.GetInsertBlock());
      give(builder.CreateCall(callee, arguments));
    }
    builder.SetInsertPoint(choice->getDefaultDest());
    call_runtime(builder, kFailFunction, message);
    give(call.getType()->isVoidTy() ? nullptr : Constant::getNullValue(call.getType()));
    return dispatcher;
  }

  Module &module_;
  MapVector<Function *, uint64_t> numbers_;
  std::map<std::tuple<FunctionType *, std::vector<Function *>, bool>, Function *> known_;
  StringMap<Value *> messages_;
};

const NamedPass kPass("indirect-calls", [](Module &module, const Target &) {
  resolve_indirect_calls(module);
  return Status();
});

} // namespace

Function *host_address_lookup(Module &module) {
  constexpr StringRef kName = "davit.find_host_address";
  if (Function *known = module.getFunction(kName))
    return known;
  IRBuilder<> builder(module.getContext());
  Type *word = builder.getInt64Ty();
  Function *lookup = Function::Create(FunctionType::get(word, {word}, false),
                                      GlobalValue::InternalLinkage, kName, module);
  BasicBlock *entry = add_block(*lookup);
  BasicBlock *search = add_block(*lookup);
  BasicBlock *done = add_block(*lookup);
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

void resolve_indirect_calls(Module &module) {
  const Callees callees(module);
  std::vector<std::pair<CallInst *, Callees::Possible>> calls;
  for (CallInst *call : all_of_kind<CallInst>(module))
    if (!isa<Function, InlineAsm>(call->getCalledOperand()) &&
        !call->getFunction()->hasFnAttribute(kRuntimeFunction))
      calls.emplace_back(call, callees.of(*call));
  Dispatchers dispatchers(module, callees.addressed());
  for (const auto &[call, possible] : calls)
    dispatchers.redirect(call, possible);
  dispatchers.replace_addresses();
}

} // namespace davit
