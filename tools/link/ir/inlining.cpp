#include "tools/link/ir/inlining.h"

#include "tools/link/ir/calls.h"

#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace davit {
namespace {

/// The result may have this many instructions, and so many for each that it was made from.
constexpr uint64_t kFreeInstructions = 20000;
constexpr uint64_t kGrowth = 3;

class Expansion {
public:
  explicit Expansion(const Functions &wanted) : wanted_(wanted) {}

  bool is_affordable(Function &caller) {
    const uint64_t expanded = size_of(caller);
    return expanded <= kFreeInstructions + kGrowth * source_size_;
  }

private:
  uint64_t size_of(Function &function) {
    // While a function is being measured, a call of it makes the size endless.
    if (const auto [known, is_new] = sizes_.try_emplace(&function, UINT64_MAX); !is_new)
      return known->second;
    uint64_t size = function.getInstructionCount();
    source_size_ += size;
    for (CallInst *call : calls_in(function, [&](Function *f) { return wanted_.contains(f); }))
      size = SaturatingAdd(size, size_of(*callee_of(call)));
    return sizes_[&function] = size;
  }

  const Functions &wanted_;
  DenseMap<Function *, uint64_t> sizes_;
  uint64_t source_size_ = 0;
};

} // namespace

bool inline_all(Function &caller, const Functions &wanted,
                function_ref<bool(Function *)> is_only_counted) {
  if (!Expansion(wanted).is_affordable(caller))
    return false;
  const auto is_inlined = [&](Function *callee) {
    return wanted.contains(callee) && !is_only_counted(callee);
  };
  // Later calls go first, as splitting a block costs as much as follows the call.
  for (std::vector<CallInst *> calls = calls_in(caller, is_inlined); !calls.empty();) {
    CallInst *call = calls.back();
    calls.pop_back();
    InlineFunctionInfo info;
    if (!InlineFunction(*call, info).isSuccess())
      return false;
    for (CallBase *inner : info.InlinedCallSites)
      if (callee_of(inner) && is_inlined(callee_of(inner)))
        calls.push_back(cast<CallInst>(inner));
  }
  return true;
}

} // namespace davit
