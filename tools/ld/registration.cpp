#include "tools/ld/registration.h"

#include "common/abi/link_marker.h"
#include "tools/ld/package.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Frontend/Offloading/OffloadWrapper.h>
#include <llvm/Frontend/Offloading/Utility.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace davit::ld {
namespace {

/// A program has a hardware protection only if all its objects say that they are fit for it.
void allow_control_flow_protection(Module &module) {
  module.addModuleFlag(Module::Min, "cf-protection-branch", 1);
  module.addModuleFlag(Module::Min, "cf-protection-return", 1);
}

} // namespace

void start_host_target() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  InitializeNativeTargetAsmParser();
}

Result<std::string> registration_object(const std::vector<DevicePart> &images) {
  const Triple triple(LLVM_HOST_TRIPLE);
  std::string problem;
  const Target *target = TargetRegistry::lookupTarget(triple, problem);
  if (!target)
    return failure("%s", problem.c_str());
  TargetOptions options;
  options.UseInitArray = true;
  const std::unique_ptr<TargetMachine> machine(
      target->createTargetMachine(triple, "", "", options, Reloc::PIC_));

  LLVMContext context;
  Module module("davit-images", context);
  module.setTargetTriple(triple);
  module.setDataLayout(machine->createDataLayout());
  allow_control_flow_protection(module);

  const auto packages = map_to_vector<0>(images, packaged);
  const auto views = map_to_vector(
      packages, [](const std::string &bytes) { return ArrayRef(bytes.data(), bytes.size()); });
  if (Error error =
          offloading::wrapOpenMPBinaries(module, views, offloading::getOffloadEntryArray(module)))
    return failure("%s", toString(std::move(error)).c_str());

  GlobalVariable *marker = module.getOrInsertGlobal(kLinkMarker, Type::getInt8Ty(context));
  marker->setInitializer(Constant::getNullValue(marker->getValueType()));
  marker->setConstant(true);
  marker->setVisibility(GlobalValue::HiddenVisibility);

  SmallString<0> bytes;
  raw_svector_ostream stream(bytes);
  legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile))
    return failure("LLVM cannot write an object for %s", triple.str().c_str());
  passes.run(module);
  return std::string(bytes);
}

} // namespace davit::ld
