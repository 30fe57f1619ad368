#include "tools/cc/options.h"

namespace davit::cc {
namespace {

bool takes_next(std::string_view option) {
  if (matches(option, {"-X", "-Xclang=*", "-Xassembler=*"}))
    return false;
  // clang-format off
  return matches(option, {
      "-X*", "-o", "--output", "-x", "--language", "-mllvm", "--param", "--config", "-target", "-B",
      "--sysroot", "-D", "-U", "-I", "-include", "-include-pch", "-imacros", "-isystem", "-iquote",
      "-idirafter", "-isysroot", "-iprefix", "-iwithprefix", "-MF", "-MT", "-MQ", "-MJ",
      "-serialize-diagnostics", "--serialize-diagnostics", "-L", "-l", "-T", "-u", "-z", "-e",
      "-rpath", "-J", "-module-dir", "-mmlir", "-fintrinsic-modules-path"});
  // clang-format on
}

} // namespace

Options read_options(const Arguments &arguments) {
  Options options;
  for (size_t i = 0; i < arguments.size(); ++i) {
    options.push_back({arguments[i]});
    if (takes_next(arguments[i]) && i + 1 < arguments.size())
      options.back().next = arguments[++i];
  }
  return options;
}

Arguments arguments_of(const Options &options) {
  Arguments arguments;
  for (const Option &option : options) {
    arguments.push_back(option.text);
    if (option.next)
      arguments.push_back(*option.next);
  }
  return arguments;
}

bool compiles(const Options &options) {
  return std::ranges::any_of(options, [](const Option &option) {
    const std::string &name = option.text;
    return option.is_input() && !name.ends_with(".o") && !name.ends_with(".a") &&
           !name.ends_with(".so") && name.find(".so.") == std::string::npos;
  });
}

Arguments only_for(std::string_view processor, const std::string &option) {
  return {"--start-no-unused-arguments", "-Xarch_" + std::string(processor), option,
          "--end-no-unused-arguments"};
}

} // namespace davit::cc
