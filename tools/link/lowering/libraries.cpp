// Links the device runtime, the device's libraries for C and Fortran, and the vendor's math
// library.
#include "tools/link/lowering/libraries.h"

#include "common/llvm/differences.h"
#include "common/support/fortran_names.h"
#include "common/support/settings.h"
#include "tools/link/front_end/bitcode.h"
#include "tools/link/front_end/front_end.h"
#include "tools/link/ir/calls.h"
#include "tools/link/ir/fortran_names.h"
#include "tools/link/lowering/lowering.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace davit {
namespace {

struct VendorLibrary {
  Architecture architecture;
  StringRef prefix; ///< Of its functions.
  const char *file;
  const Setting *root;
  const char *folder; ///< Within the root.
  const char *usual_root;
  const char *package;
};

constexpr VendorLibrary kVendorLibraries[] = {
    {Architecture::Nvptx64, "__nv_", "libdevice.10.bc", &settings::kCudaPath, "/nvvm/libdevice/",
     "/usr/local/cuda", "the CUDA toolkit"},
    {Architecture::Amdgcn, "__ocml_", "ocml.bc", &settings::kRocmPath, "/amdgcn/bitcode/",
     "/opt/rocm", "ROCm's device libraries"}};

/// The user's choice, then the copy beside davit-link, then the vendor's usual place.
std::string find_library(const VendorLibrary &library, const Target &target) {
  const std::string root = library.root->text();
  for (const std::string &folder : {root + library.folder, target.library_folder + "/",
                                    std::string(library.usual_root) + library.folder})
    if (folder != library.folder && sys::fs::exists(folder + library.file))
      return folder + library.file;
  return {};
}

/// libdevice asks how to round; left alone, LLVM answers so that sqrtf is approximate.
void configure_libdevice(Module &module, const Target &target) {
  Function *reflect = module.getFunction("__nvvm_reflect");
  if (!reflect)
    return;
  const bool is_fast = module.getModuleFlag(kAllFastMath);
  unsigned generation = 0;
  StringRef(target.processor).substr(strlen("sm_")).consumeInteger(10, generation);
  for (User *user : make_early_inc_range(reflect->users())) {
    auto *call = cast<CallInst>(user);
    StringRef question;
    if (!getConstantStringInfo(call->getArgOperand(0), question))
      continue;
    const unsigned answer = StringSwitch<unsigned>(question)
                                .Case("__CUDA_ARCH", generation * 10)
                                .Case("__CUDA_FTZ", is_fast)
                                .StartsWith("__CUDA_PREC_", !is_fast)
                                .Default(0);
    replace(call, ConstantInt::get(call->getType(), answer));
  }
}

/// OCML reads its options from constants, which ROCm ships as one file for each value.
void configure_ocml(Module &module, const Target &target) {
  const AMDGPU::IsaVersion isa = AMDGPU::getIsaVersion(target.processor);
  for (GlobalVariable &option : module.globals()) {
    StringRef name = option.getName();
    if (!option.isDeclaration() || !name.consume_front("__oclc_"))
      continue;
    const unsigned value =
        StringSwitch<unsigned>(name)
            .Case("ISA_version", isa.Major * 1000 + isa.Minor * 100 + isa.Stepping)
            .Case("correctly_rounded_sqrt32", 1)
            .Case("wavefrontsize64", target.warp_size == 64)
            .Default(0);
    option.setInitializer(ConstantInt::get(option.getValueType(), value));
    option.setConstant(true);
    option.setLinkage(GlobalValue::InternalLinkage);
  }
}

bool calls_fortran_library(const Module &module) {
  return any_of(module, [](const Function &function) {
    return function.isDeclaration() && (function.getName().starts_with(kFlangRuntimePrefix) ||
                                        function.getName().starts_with(kFortranLibraryPrefix));
  });
}

} // namespace

Status link_libraries(Module &module, const Target &target) {
  const auto link = [&](const char *name, Take take, StringRef attribute) -> Status {
    const std::string path = target.library_folder + name + target.family + ".bc";
    for (Function *function : DAVIT_UNWRAP(link_library(module, path, target, take)))
      function->addFnAttr(attribute);
    return {};
  };
  if (is_all_fast_math(module))
    module.setModuleFlag(Module::Max, kAllFastMath, 1U);
  DAVIT_TRY(link("/devicertl-", Take::Everything, kRuntimeFunction));
  lower_wide_atomics(module);
  pack_library_calls(module);
  if (target.is_portable)
    pack_variadic_functions(module);
  choose_math_functions(module, target);
  call_library_for_intrinsics(module, target);
  if (calls_fortran_library(module)) {
    DAVIT_TRY(link("/fortran-", Take::WhatIsNeeded, kNeverWaits));
    // Types are listed as virtual tables are, and Flang's names start with _Q.
    const bool has_types = any_of(module.globals(), [](const GlobalVariable &variable) {
      return lists_virtual_table(variable) && variable.getName().contains("__Q");
    });
    answer(module, kHasFortranTypes, [&](Function *) { return has_types; });
  }
  DAVIT_TRY(link("/libc-", Take::WhatIsNeeded, kNeverWaits));
  hold_math_functions(module);

  for (const VendorLibrary &library : kVendorLibraries) {
    if (library.architecture != target.architecture || none_of(module, [&](Function &function) {
          return function.isDeclaration() && function.getName().starts_with(library.prefix);
        }))
      continue;
    // Whether a missing library matters shows only when dead code has gone.
    const std::string path = find_library(library, target);
    if (path.empty())
      continue;
    DAVIT_TRY(link_library(module, path, target, Take::WhatIsNeeded).status());
    configure_libdevice(module, target);
    configure_ocml(module, target);
  }
  return {};
}

std::string missing_library_remedy(const GlobalValue &symbol) {
  static const Regex kStandard("^(_Z(T[VTI])?(NK?)?S[tabsiod]|__cxa_|__errno_location)");
  if (const auto *function = dyn_cast<Function>(&symbol);
      function && function->hasFnAttribute(kRemedy))
    return function->getFnAttribute(kRemedy).getValueAsString().str();
  if (fortran_name(symbol.getName()) ||
      (symbol.getName().ends_with("_") && !symbol.getName().starts_with("_")))
    return "Name each procedure and module variable in an `!$omp declare target` where it is "
           "defined, and compile that file with the same --offload-arch=.";
  if (kStandard.match(symbol.getName()))
    return "Devices have only a part of the standard library, which docs/device-library.md lists; "
           "use the rest on the host.";
  for (const VendorLibrary &library : kVendorLibraries)
    if (symbol.getName().starts_with(library.prefix))
      return std::string("it belongs to ") + library.file + ": install " + library.package +
             " in " + library.usual_root + ", or set " + library.root->name + " to its folder";
  return {};
}

} // namespace davit
