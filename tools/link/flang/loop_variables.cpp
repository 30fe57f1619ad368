// The variable of a sequential `do` is private to the innermost `teams` or `parallel` around it.
// Flang knows that only of a `parallel` in the source, and not of those it makes for `loop` and `do
// concurrent`. All teams and threads would count in one variable.
#include "tools/link/flang/forks.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

using namespace llvm;

namespace davit::flang {

void privatise_loop_variables(CallInst &fork, const Notes &notes) {
  Function &region = *Fork{&fork}.body();
  // A `parallel` of the source captures the variable only if a clause says `shared`.
  if (!Fork{&fork}.is_teams() && !block_named(region, "distribute.alloca"))
    return;
  IRBuilder<> builder(&*after_variables(region));
  for (Argument &capture : drop_begin(region.args(), Fork::kFirstParameter)) {
    const auto start = find_if(capture.users(), [&](User *user) {
      return isa<StoreInst>(user) && getLoadStorePointerOperand(user) == &capture &&
             notes.is_do_statement(cast<StoreInst>(user)->getDebugLoc());
    });
    if (start != capture.user_end())
      capture.replaceAllUsesWith(add_variable(builder, getLoadStoreType(*start)));
  }
  Fork{&fork}.capture({});
}

} // namespace davit::flang
