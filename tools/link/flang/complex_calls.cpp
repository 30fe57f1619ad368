// Flang calls complex functions as on x86-64: a complex(4) is a vector, and a complex(8) is two
// arguments or a struct. deviceRTL/fortran/complex.cpp has a form that suits every target.
#include "tools/link/flang/library_calls.h"

#include <llvm/Support/Regex.h>

using namespace llvm;

namespace davit::flang {
namespace {

bool is_complex_function(StringRef name) {
  static const Regex kNames(
      "^(c(a?(sin|cos|tan)h?|abs|exp|log|pow|sqrt)f?|__div[sd]c3|_FortranA[cz]pow[ik])$");
  return kNames.match(name);
}

void pass_in_parts(CallInst *call) {
  IRBuilder<> builder(call);
  SmallVector<Value *> arguments;
  for (Value *argument : call->args())
    if (argument->getType()->isVectorTy())
      arguments.append({builder.CreateExtractElement(argument, uint64_t{0}),
                        builder.CreateExtractElement(argument, 1)});
    else
      arguments.push_back(argument);

  auto *pair = dyn_cast<StructType>(call->getType());
  Value *result = call_by_name(
      builder, kFortranLibraryPrefix + callee_name(call).ltrim('_'),
      pair ? FixedVectorType::get(pair->getElementType(0), 2) : call->getType(), arguments);
  if (pair) {
    Value *whole = PoisonValue::get(pair);
    for (const unsigned part : {0, 1})
      whole = builder.CreateInsertValue(whole, builder.CreateExtractElement(result, part), part);
    result = whole;
  }
  replace(call, result);
}

} // namespace

void pass_complex_values_in_parts(Module &device) {
  for (Function &function : make_early_inc_range(device))
    if (function.isDeclaration() && is_complex_function(function.getName()))
      for_each(calls_to(&function), pass_in_parts);
}

} // namespace davit::flang
