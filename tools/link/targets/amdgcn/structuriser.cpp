// While LLVM 22 structurises branches, it hoists a free instruction that feeds a phi out of its
// block, and can then hand its value to lanes that came another way. It leaves an instruction alone
// that has an operand in the same block, so each such value goes through a freeze, which costs no
// code.
#include "tools/link/targets/amdgcn/amdgcn.h"

#include <llvm/Pass.h>
#include <llvm/PassInfo.h>

using namespace llvm;

namespace davit {
namespace {

class PinIncomingValues final : public FunctionPass {
public:
  PinIncomingValues() : FunctionPass(id) {}
  StringRef getPassName() const override { return "Pin the incoming values of phis"; }
  void getAnalysisUsage(AnalysisUsage &usage) const override { usage.setPreservesCFG(); }

  bool runOnFunction(Function &function) override {
    bool changed = false;
    for (BasicBlock &block : function)
      if (BasicBlock *next = block.getSingleSuccessor())
        for (PHINode &phi : next->phis())
          if (auto *value = dyn_cast<Instruction>(phi.getIncomingValueForBlock(&block));
              value && value->getParent() == &block && !isa<PHINode>(value)) {
            phi.setIncomingValueForBlock(&block,
                                         IRBuilder<>(block.getTerminator()).CreateFreeze(value));
            changed = true;
          }
    return changed;
  }

private:
  static inline char id = 0;
};

} // namespace

void AmdgcnPasses::add(Pass *pass) {
  if (const PassInfo *info = Pass::lookupPassInfo(pass->getPassID());
      info && info->getPassArgument() == "structurizecfg")
    PassManager::add(new PinIncomingValues);
  PassManager::add(pass);
}

} // namespace davit
