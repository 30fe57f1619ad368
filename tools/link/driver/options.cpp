#include "tools/link/driver/options.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>

using namespace llvm;

namespace davit {
namespace {

constexpr const char *kUsage = R"(Usage:
  davit-link [--arch=ARCH] [OPTION...] BITCODE... -o IMAGE
      Links device code into an image. From davit-cc, put -Xoffload-linker before an option.
      --disable=NAME[,NAME...]  turns off optimisations of Davit's own, or `all`
      --remarks[=used|missed]   says where each was used, and why not elsewhere
      --dump=PREFIX             saves the IR of each stage as PREFIX.STAGE.ll
  davit-link --extract=PREFIX PROGRAM
      Lists the kernels of a program, library or image, and saves each module as
      PREFIX.ARCH.NUMBER.{spv,ptx,cubin,hsaco}.
  davit-link --flang=SAVED [--flang-debug] [--flang-sanitize] --arch=ARCH,... BITCODE -o PREFIX
      For davit-fc: splits a file's code into PREFIX.bc and PREFIX.ARCH.bc. Flang has saved
      SAVED-fir.mlir and SAVED-llvmir.mlir.
  davit-link [--arch=ARCH] --pass=NAME[,NAME...] FILE.ll
      Runs single steps and prints the result.
ARCH is spirv64 (the default), sm_NN or gfxNNN. The optimisations are:
)";

/// Other device linkers have far too many options to list, and davit-link ignores them. So a
/// mistake shows only by being close to an option of its own.
StringRef own_option_like(StringRef argument) {
  static constexpr StringRef kOwn[] = {
      "--arch=", "--disable=", "--dump=", "--extract=", "--pass=", "--remarks"};
  const StringRef name = argument.split('=').first.trim().ltrim('-');
  for (const StringRef own : kOwn)
    if (const StringRef word = own.trim("-=");
        argument.starts_with("-") && name.size() >= 3 &&
        name.edit_distance_insensitive(word) <=
            (name.size() < word.size() && word.size() <= 4 ? 1 : 2))
      return own;
  return {};
}

} // namespace

std::string usage() { return kUsage + Switches::help(); }

Result<Options> parse_options(ArrayRef<const char *> arguments) {
  Options options;
  std::vector<std::string> folders;
  std::vector<std::string> libraries;
  bool for_any_linker = false;
  for (size_t i = 1; i < arguments.size(); ++i) {
    StringRef argument = arguments[i];
    const auto value = [&] {
      return argument.empty() && i + 1 < arguments.size() ? arguments[++i] : argument.str();
    };
    if (argument == "--help")
      options.help = true;
    else if (argument == "--")
      for_any_linker = true;
    else if (argument.consume_front("--arch="))
      options.arch = value();
    else if (argument.consume_front("--dump="))
      options.dump_prefix = argument;
    else if (argument.consume_front("--extract="))
      options.extract_prefix = argument;
    else if (argument.consume_front("--flang="))
      options.flang_mlir = argument;
    else if (argument == "--flang-debug")
      options.keeps_debug_information = true;
    else if (argument == "--flang-sanitize")
      options.sanitizes = true;
    else if (argument.consume_front("--pass="))
      options.passes = argument;
    else if (argument.consume_front("--disable="))
      DAVIT_TRY(options.switches.disable(argument));
    else if (argument == "--remarks" || argument.starts_with("--remarks="))
      DAVIT_TRY(options.switches.show_remarks(argument.split('=').second));
    else if (const StringRef meant = own_option_like(argument); !meant.empty())
      return failure("unknown option '%s'; did you mean '%s'?", arguments[i], meant.str().c_str());
    else if (!for_any_linker && argument.consume_front("-o"))
      options.output = value();
    else if (argument.consume_front("-L"))
      folders.push_back(value());
    else if (argument.consume_front("-l"))
      libraries.push_back("/lib" + value() + ".a");
    else if (is_contained({"-plugin", "-mllvm", "-z"}, argument))
      ++i;
    else if (argument == "-" || !argument.starts_with("-"))
      options.inputs.push_back(argument.str());
    else if (!for_any_linker)
      return failure("unknown option '%s'; see davit-link --help", arguments[i]);
  }
  for (const std::string &library : libraries) {
    const auto folder =
        find_if(folders, [&](const auto &f) { return sys::fs::exists(f + library); });
    if (folder == folders.end())
      return failure("cannot find the device library %s; name its folder with -L", &library[1]);
    options.inputs.push_back(*folder + library);
  }
  return options;
}

} // namespace davit
