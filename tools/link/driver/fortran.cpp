#include "tools/link/driver/fortran.h"

#include "common/support/text.h"
#include "tools/link/driver/extract.h"
#include "tools/link/flang/flang.h"
#include "tools/link/targets/back_end.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace davit {
namespace {

Status write_module(const Module &module, const std::string &path) {
  std::string text;
  raw_string_ostream stream(text);
  if (verifyModule(module, &stream))
    return failure("the code that Davit made of Flang's is invalid; please report it with the "
                   "source:\n%s",
                   text.c_str());
  WriteBitcodeToFile(module, stream);
  return write_output(path, text);
}

Result<std::unique_ptr<MemoryBuffer>> read_mlir(const std::string &path) {
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    return failure("cannot read %s: %s", path.c_str(), file.getError().message().c_str());
  return std::move(*file);
}

} // namespace

Status split_fortran_file(const Options &options) {
  LLVMContext context;
  SMDiagnostic error;
  const std::unique_ptr<Module> host = parseIRFile(options.inputs[0], error, context);
  if (!host)
    return failure("%s: %s", options.inputs[0].c_str(), error.getMessage().str().c_str());
  const auto fir = DAVIT_UNWRAP(read_mlir(options.flang_mlir + "-fir.mlir"));
  const auto mlir = DAVIT_UNWRAP(read_mlir(options.flang_mlir + "-llvmir.mlir"));
  const flang::DeviceCode code =
      DAVIT_UNWRAP(flang::split(*host, fir->getBuffer(), mlir->getBuffer(),
                                {.keeps_debug_information = options.keeps_debug_information,
                                 .sanitizes = options.sanitizes}));
  DAVIT_TRY(write_module(*host, options.output + ".bc"));
  if (!code.for_gpus)
    return {};
  for (const std::string_view name : davit::split(options.arch, ',')) {
    const std::string arch(name);
    const std::string path = options.output + "." + arch + ".bc";
    if (arch == "host") {
      DAVIT_TRY(write_module(*code.for_host_device, path));
      continue;
    }
    const std::unique_ptr<Module> copy = CloneModule(*code.for_gpus);
    DAVIT_TRY(flang::retarget(*copy, DAVIT_UNWRAP(make_back_end(arch))->target));
    DAVIT_TRY(write_module(*copy, path));
  }
  return {};
}

} // namespace davit
