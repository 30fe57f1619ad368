// davit-link, the link-time device compiler. davit-ld runs it for each architecture of a GPU.
#include "common/llvm/checked_accesses.h"
#include "common/support/text.h"
#include "tools/link/driver/extract.h"
#include "tools/link/driver/fortran.h"
#include "tools/link/driver/options.h"
#include "tools/link/driver/pipeline.h"
#include "tools/link/front_end/bitcode.h"
#include "tools/link/ir/named_pass.h"
#include "tools/link/sanitizer/checks.h"

#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;

namespace davit {
namespace {

Status run_named_passes(const Options &options, LLVMContext &context, const Target &target) {
  SMDiagnostic error;
  const std::unique_ptr<Module> module = parseIRFile(options.inputs[0], error, context);
  if (!module)
    return failure("%s:%d: %s", options.inputs[0].c_str(), error.getLineNo(),
                   error.getMessage().str().c_str());
  module->setTargetTriple(target.machine->getTargetTriple());
  module->setDataLayout(target.machine->createDataLayout());
  for (const std::string_view name : davit::split(options.passes, ',')) {
    const auto pass = NamedPass::all().find(std::string(name));
    if (pass == NamedPass::all().end())
      return failure("unknown pass '%s'; there are: %s", std::string(name).c_str(),
                     join(make_first_range(NamedPass::all()), ", ").c_str());
    DAVIT_TRY(pass->second(*module, target));
  }
  outs() << *module;
  return verifyModule(*module, &errs()) ? failure("the result is invalid") : Status();
}

Status run(ArrayRef<const char *> arguments) {
  const Options options = DAVIT_UNWRAP(parse_options(arguments));
  if (options.help) {
    outs() << usage();
    return {};
  }
  if (options.inputs.empty())
    return failure("no input file; see davit-link --help");
  if (!options.extract_prefix.empty())
    return extract(options.inputs[0], options.extract_prefix);
#ifdef DAVIT_HAS_FLANG
  if (!options.flang_mlir.empty())
    return split_fortran_file(options);
#endif

  const std::string self = sys::fs::getMainExecutable(arguments[0], nullptr);
  const std::unique_ptr<BackEnd> back_end = DAVIT_UNWRAP(make_back_end(options.arch));
  Target &target = back_end->target;
  target.library_folder = sys::path::parent_path(self);
  target.switches = options.switches;
  target.dump_prefix = options.dump_prefix;

  LLVMContext context;
  if (!options.passes.empty())
    return run_named_passes(options, context, target);
  if (options.output.empty())
    return failure("no output file; see davit-link --help");
  const std::unique_ptr<Module> program =
      DAVIT_UNWRAP(link_inputs(context, options.inputs, target));
  if (program->getModuleFlag(sanitizer::kModuleFlag))
    DAVIT_TRY(adapt_to_checks(target));
  Result<std::string> image = build_image(*program, *back_end);
  if (!image.ok())
    return std::move(image).status().within(target.arch);
  return write_output(options.output, *image);
}

} // namespace
} // namespace davit

int main(int argc, const char **argv) {
  const InitLLVM handlers(argc, argv);
  setBugReportMsg(
      "davit-link crashed, which is a bug in Davit. Please report it with the source.\n");
  // davit-ld passes a long command line as a response file.
  BumpPtrAllocator memory;
  StringSaver saver(memory);
  SmallVector<const char *> arguments(argv, argv + argc);
  cl::ExpandResponseFiles(saver, cl::TokenizeGNUCommandLine, arguments);
  const davit::Status status = davit::run(arguments);
  if (!status.ok())
    errs() << "davit-link: error: " << status.text() << "\n";
  return status.ok() ? 0 : 1;
}
