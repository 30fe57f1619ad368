// davit-link, the link-time device compiler. Clang runs it in place of each target's own linker.
#include "common/support/text.h"
#include "tools/link/lowering.h"
#include "tools/link/named_pass.h"

#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;

namespace davit {
namespace {

constexpr const char *kUsage = R"(Usage:
  davit-link [--arch=ARCH] [--dump=PREFIX] BITCODE... -o IMAGE
      Links device code into an image. --dump= saves the IR of each step as PREFIX.STEP.ll.
  davit-link --extract=PREFIX PROGRAM
      Lists the kernels of a program, library or image, and saves each module as
      PREFIX.ARCH.NUMBER.{spv,ptx,hsaco}.
  davit-link [--arch=ARCH] --pass=NAME[,NAME...] FILE.ll
      Runs single steps and prints the result.
ARCH is spirv64 (the default), sm_NN or gfxNNN.
)";

struct Options {
  std::string arch = "spirv64";
  std::string output;
  std::string dump_prefix;
  std::string extract_prefix;
  std::string passes;
  std::vector<std::string> inputs;
  bool help = false;
};

/// Clang passes AMD's target ID as a processor and features. Its canonical form sorts them.
std::string with_target_id(std::string arch, StringRef features) {
  for (const std::string name : {"sramecc", "xnack"})
    for (const char *sign : {"+", "-"})
      if (is_contained(llvm::split(features, ','), sign + name))
        arch += ":" + name + sign;
  return arch;
}

/// Also takes what Clang gives spirv-link, clang-nvlink-wrapper and ld.lld.
Result<Options> parse_options(ArrayRef<const char *> arguments) {
  Options options;
  std::string features;
  std::vector<std::string> folders;
  std::vector<std::string> libraries;
  for (size_t i = 0; i < arguments.size(); ++i) {
    StringRef argument = arguments[i];
    const auto value = [&] {
      return argument.empty() && i + 1 < arguments.size() ? arguments[++i] : argument.str();
    };
    if (argument == "--help")
      options.help = true;
    else if (argument.consume_front("--arch=") || argument.consume_front("-arch") ||
             argument.consume_front("-plugin-opt=mcpu="))
      options.arch = value();
    else if (argument.consume_front("-plugin-opt=-mattr="))
      features += argument.str() + ",";
    else if (argument.consume_front("--dump="))
      options.dump_prefix = argument;
    else if (argument.consume_front("--extract="))
      options.extract_prefix = argument;
    else if (argument.consume_front("--pass="))
      options.passes = argument;
    else if (argument.consume_front("-o"))
      options.output = value();
    else if (argument.consume_front("-L"))
      folders.push_back(value());
    else if (argument.consume_front("-l"))
      libraries.push_back("/lib" + value() + ".a");
    else if (is_contained({"-plugin", "-mllvm", "-z"}, argument))
      ++i;
    else if (argument == "-" || !argument.starts_with("-"))
      options.inputs.push_back(argument.str());
  }
  options.arch = with_target_id(options.arch, features);
  for (const std::string &library : libraries) {
    const auto folder =
        find_if(folders, [&](const auto &f) { return sys::fs::exists(f + library); });
    if (folder == folders.end())
      return failure("cannot find the device library %s; name its folder with -L", &library[1]);
    options.inputs.push_back(*folder + library);
  }
  return options;
}

Status write_file(const std::string &path, StringRef bytes) {
  Error error = writeToOutput(path, [&](raw_ostream &file) {
    file << bytes;
    return Error::success();
  });
  return error ? failure("cannot write %s", toString(std::move(error)).c_str()) : Status();
}

Status extract_image(const Image &image, const std::string &prefix, unsigned &count) {
  std::vector<std::string> paths;
  for (const Image::Module &module : image.modules) {
    const bool is_ptx = module.format == DAVIT_CODE_PTX;
    const char *suffix = is_ptx ? "ptx" : module.format == DAVIT_CODE_SPIRV ? "spv" : "hsaco";
    paths.push_back(
        formatted("%s.%s.%u.%s", prefix.c_str(), std::string(image.arch).c_str(), count++, suffix));
    DAVIT_TRY(write_file(paths.back(), StringRef(module.code).drop_back(is_ptx)));
  }
  outs() << image.arch << ": " << image.data.size << " bytes of variables\n";
  for (const Image::Kernel &kernel : image.kernels)
    for (const Image::Variant &variant : kernel.variants)
      outs() << "  " << variant.entry << ": "
             << (variant.traits.shape == KernelShape::Gpu ? "gpu" : "cpu") << " shape, "
             << variant.parameters.size() << " parameters, "
             << (image.modules[variant.module].needs & DAVIT_DEVICE_FP64 ? "needs fp64, " : "")
             << "in " << paths[variant.module] << "\n";
  return {};
}

Status extract(const std::string &path, const std::string &prefix) {
  const auto file = MemoryBuffer::getFile(path);
  if (!file)
    return failure("cannot read %s: %s", path.c_str(), file.getError().message().c_str());
  unsigned count = 0;
  Status problem;
  for (StringRef rest = (*file)->getBuffer(); !rest.empty(); rest = rest.drop_front()) {
    if (!has_image_magic(rest))
      continue;
    Result<Image> image = decode_image(rest);
    if (image.ok())
      DAVIT_TRY(extract_image(*image, prefix, count));
    else
      problem.also(std::move(image).status());
  }
  if (count == 0)
    problem.also(failure("%s holds no image that davit-link built", path.c_str()));
  return count == 0 ? std::move(problem) : Status();
}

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
  const Options options = DAVIT_UNWRAP(parse_options(arguments.drop_front()));
  if (options.help) {
    outs() << kUsage;
    return {};
  }
  if (options.inputs.empty())
    return failure("no input file; see davit-link --help");
  if (!options.extract_prefix.empty())
    return extract(options.inputs[0], options.extract_prefix);

  const std::string self = sys::fs::getMainExecutable(arguments[0], nullptr);
  Target target = DAVIT_UNWRAP(make_target(options.arch, sys::path::parent_path(self).str()));
  target.dump_prefix = options.dump_prefix;

  LLVMContext context;
  if (!options.passes.empty())
    return run_named_passes(options, context, target);
  if (options.output.empty())
    return failure("no output file; see davit-link --help");
  const std::unique_ptr<Module> program =
      DAVIT_UNWRAP(link_inputs(context, options.inputs, target));
  Result<std::string> image = build_image(*program, target);
  if (!image.ok())
    return std::move(image).status().within(target.arch);
  return write_file(options.output, *image);
}

} // namespace
} // namespace davit

int main(int argc, const char **argv) {
  const InitLLVM handlers(argc, argv);
  setBugReportMsg(
      "davit-link crashed, which is a bug in Davit. Please report it with the source.\n");
  // Clang passes a long command line as a response file.
  BumpPtrAllocator memory;
  StringSaver saver(memory);
  SmallVector<const char *> arguments(argv, argv + argc);
  cl::ExpandResponseFiles(saver, cl::TokenizeGNUCommandLine, arguments);
  const davit::Status status = davit::run(arguments);
  if (!status.ok())
    errs() << "davit-link: error: " << status.text() << "\n";
  return status.ok() ? 0 : 1;
}
