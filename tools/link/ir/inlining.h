// Inlining for the sake of a fast form. It has a budget, so that code grows in step with the
// source.
#pragma once

#include "tools/link/ir/rewrite.h"

namespace davit {

/// Inlines into `caller` until it calls none of `wanted`. Does nothing and gives false if they
/// recurse or would outgrow the budget. Those for which `is_only_counted` holds stay calls, and the
/// budget leaves room for a copy of each.
bool inline_all(llvm::Function &caller, const Functions &wanted,
                llvm::function_ref<bool(llvm::Function *)> is_only_counted);

} // namespace davit
