#include "tools/link/targets/back_end.h"

#include "tools/link/ir/optimise.h"
#include "tools/link/lowering/lowering.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/NoFolder.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

namespace davit {
namespace {

/// LLVM 22 can make invalid IR when it infers the address space of a masked pointer.
void expand_pointer_masks(Module &module) {
  for (IntrinsicInst *mask : all_of_kind<IntrinsicInst>(module))
    if (mask->getIntrinsicID() == Intrinsic::ptrmask) {
      IRBuilder<NoFolder> builder(mask);
      Value *pointer = mask->getArgOperand(0);
      Value *bits = builder.CreatePtrToInt(pointer, mask->getArgOperand(1)->getType());
      replace(mask, builder.CreatePtrAdd(
                        pointer,
                        builder.CreateSub(builder.CreateAnd(bits, mask->getArgOperand(1)), bits)));
    }
}

} // namespace

Result<std::unique_ptr<BackEnd>> make_back_end(const std::string &arch) {
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  InitializeAllAsmParsers();
  return arch == "spirv64"         ? make_spirv()
         : arch.starts_with("sm_") ? make_nvptx(arch)
                                   : make_amdgcn(arch);
}

Status BackEnd::set_up_llvm(StringRef triple_name, StringRef features) {
  const Triple triple(triple_name);
  std::string error;
  const llvm::Target *found = TargetRegistry::lookupTarget(triple, error);
  if (!found)
    return failure("this LLVM cannot build for %s: %s", target.arch.c_str(), error.c_str());
  const std::unique_ptr<MCSubtargetInfo> known(found->createMCSubtargetInfo(triple, "", ""));
  if (!target.is_portable && !known->isCPUStringValid(target.processor))
    return failure("unknown architecture '%s'; use spirv64, sm_NN or gfxNNN", target.arch.c_str());
  target.machine.reset(found->createTargetMachine(triple, target.processor, features,
                                                  TargetOptions(), Reloc::PIC_, std::nullopt,
                                                  CodeGenOptLevel::Aggressive));
  return {};
}

void BackEnd::optimise(Program &program) const {
  if (Function *barrier = program.module.getFunction(kBarrier))
    set_inlined(*barrier, true);
  davit::optimise(program.module, target);
  end_failed_threads(program.module, target);
}

bool BackEnd::defines(const GlobalValue &value) const {
  return isa<GlobalVariable>(value) && value.getAddressSpace() == kGroupSpace;
}

Result<std::string> BackEnd::run_llvm(Module &module, CodeGenFileType type) const {
  expand_pointer_masks(module);
  SmallString<0> code;
  raw_svector_ostream stream(code);
  TargetLibraryInfoImpl library(module.getTargetTriple());
  library.disableAllFunctions();
  const std::unique_ptr<legacy::PassManager> passes = make_pass_manager();
  passes->add(new TargetLibraryInfoWrapperPass(library));
  target.machine->addPassesToEmitFile(*passes, stream, nullptr, type);
  passes->run(module);
  if (module.getContext().getDiagHandlerPtr()->HasErrors)
    return failure("LLVM's back end cannot compile this program");
  return std::string(code);
}

} // namespace davit
