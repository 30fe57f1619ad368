// LLVM's back end for each architecture: setting it up, and running it.
#include "tools/link/lowering.h"
#include "tools/link/spirv/legalise.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

namespace davit {
namespace {

/// PTX 7.3 (CUDA 11.3, 2021) is the first with alloca. Newer processors get the oldest PTX that
/// knows them, because a driver refuses any version after its own.
std::string ptx_features(StringRef processor) {
  unsigned number = 0;
  processor.drop_front(strlen("sm_")).consumeInteger(10, number);
  return number <= 86 ? "+ptx73" : "";
}

/// "gfx90a:sramecc-:xnack+" has the features "-sramecc,+xnack".
std::string amdgpu_features(StringRef arch) {
  std::vector<std::string> features;
  for (const StringRef setting : drop_begin(split(arch, ':')))
    features.push_back((setting.take_back() + setting.drop_back()).str());
  return join(features, ",");
}

Result<std::string> link_code_object(StringRef object) {
  SmallString<128> input;
  SmallString<128> output;
  std::error_code error = sys::fs::createTemporaryFile("davit", "o", input);
  if (!error)
    error = sys::fs::createTemporaryFile("davit", "hsaco", output);
  const FileRemover remove_input(input);
  const FileRemover remove_output(output);
  if (!error)
    raw_fd_ostream(input, error) << object;
  if (error)
    return failure("cannot write a temporary file: %s; check TMPDIR", error.message().c_str());

  const StringRef lld = DAVIT_LLVM_TOOLS "/ld.lld";
  const int status = sys::ExecuteAndWait(
      lld, {lld, "-shared", "--no-undefined", "--threads=1", input, "-o", output});
  const auto linked = MemoryBuffer::getFile(output);
  if (status != 0 || !linked)
    return failure("%s %s", lld.str().c_str(),
                   status < 0 ? "cannot be run; install lld-22" : "failed");
  return (*linked)->getBuffer().str();
}

} // namespace

Result<Target> make_target(const std::string &arch, std::string library_folder) {
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  InitializeAllAsmParsers();

  Target target{.arch = arch, .library_folder = std::move(library_folder)};
  Triple triple;
  std::string features;
  if (arch == "spirv64") {
    target.family = "spirv64";
    triple = Triple("spirv64v1.2-unknown-unknown");
  } else if (arch.starts_with("sm_")) {
    target.architecture = Architecture::Nvptx64;
    target.family = "nvptx64";
    target.processor = arch;
    target.warp_size = 32;
    triple = Triple("nvptx64-nvidia-cuda");
    features = ptx_features(arch);
  } else {
    target.architecture = Architecture::Amdgcn;
    target.family = "amdgcn";
    target.processor = arch.substr(0, arch.find(':'));
    triple = Triple("amdgcn-amd-amdhsa");
    features = amdgpu_features(arch);
  }

  std::string error;
  const llvm::Target *back_end = TargetRegistry::lookupTarget(triple, error);
  if (!back_end)
    return failure("this LLVM cannot build for %s: %s", arch.c_str(), error.c_str());
  const std::unique_ptr<MCSubtargetInfo> known(back_end->createMCSubtargetInfo(triple, "", ""));
  if (!target.is_spirv() && !known->isCPUStringValid(target.processor))
    return failure("unknown architecture '%s'; use spirv64, sm_NN or gfxNNN", arch.c_str());

  target.machine.reset(back_end->createTargetMachine(triple, target.processor, features,
                                                     TargetOptions(), Reloc::PIC_, std::nullopt,
                                                     CodeGenOptLevel::Aggressive));
  if (target.architecture == Architecture::Amdgcn)
    target.warp_size = target.processor.starts_with("gfx1") ? 32 : 64;
  return target;
}

Result<std::string> emit_code(Module &module, const Target &target) {
  if (target.is_spirv())
    return emit_spirv(module);
  const bool is_ptx = target.architecture == Architecture::Nvptx64;
  if (is_ptx)
    for_each(module, expand_wide_conversions);
  // With its 24-bit multiplies, LLVM 22 makes (x & 0xffffff) * y + z lose the mask.
  if (!is_ptx)
    cl::getRegisteredOptions()["amdgpu-codegenprepare-mul24"]->addOccurrence(0, "", "false");
  SmallString<0> code;
  raw_svector_ostream stream(code);
  TargetLibraryInfoImpl library(module.getTargetTriple());
  library.disableAllFunctions();
  legacy::PassManager passes;
  passes.add(new TargetLibraryInfoWrapperPass(library));
  target.machine->addPassesToEmitFile(passes, stream, nullptr,
                                      is_ptx ? CodeGenFileType::AssemblyFile
                                             : CodeGenFileType::ObjectFile);
  passes.run(module);
  if (module.getContext().getDiagHandlerPtr()->HasErrors)
    return failure("LLVM's back end cannot compile this program");
  if (target.architecture == Architecture::Amdgcn)
    return link_code_object(code);
  if (is_ptx)
    code.push_back('\0');
  return std::string(code);
}

} // namespace davit
