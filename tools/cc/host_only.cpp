#include "tools/cc/host_only.h"

namespace davit::cc {
namespace {

bool instruments(const Option &option) {
  return option.is({"-fsanitize*", "-fno-sanitize*", "-fexperimental-sanitize-*",
                    "-finstrument-function*", "-fprofile-*", "-fno-profile-*", "-fcs-profile-*",
                    "-fauto-profile*", "-fcoverage-m*", "-fno-coverage-m*", "-fmemory-profile*",
                    "-fxray-*", "-fno-xray-*", "-fpatchable-function-entry=*",
                    "-fdebug-info-for-profiling", "-fpseudo-probe-for-profiling"});
}

bool hardens(const Option &option) {
  return option.is({"-fcf-protection*", "-fstack-protector*", "-fno-stack-protector",
                    "-fstack-clash-protection", "-fno-stack-clash-protection",
                    "-fzero-call-used-regs=*", "-fsplit-stack", "-fno-split-stack"});
}

/// Vector libraries, and how the host's object is laid out.
bool shapes_host_code(const Option &option) {
  return option.is({"-fveclib=*", "-fbasic-block-*", "-fsplit-machine-functions",
                    "-fno-split-machine-functions", "-frecord-command-line",
                    "-frecord-gcc-switches", "-gz", "-gz=*", "-gsplit-dwarf*", "-gno-split-dwarf",
                    "-femulated-tls", "-fwhole-program-vtables", "-fvirtual-function-elimination"});
}

/// The host device's counts would go into the same file as the host's, and spoil it.
bool writes_gcov_files(const Option &option) {
  return option.is({"--coverage", "-coverage", "-fprofile-arcs", "-ftest-coverage"});
}

} // namespace

void keep_host_options_from_gpus(Options &options) {
  Arguments result;
  for (const Option &option : options) {
    const bool is_for_host = instruments(option) || hardens(option) || shapes_host_code(option);
    append(result, writes_gcov_files(option) ? only_for("host", option.text)
                   : is_for_host             ? only_for("x86_64", option.text)
                                             : arguments_of({option}));
    // Clang plans its steps by this one, before it looks at -Xarch_.
    if (option.is({"-ffat-lto-objects"}))
      append(result, only_for("device", "-fno-fat-lto-objects"));
  }
  options = read_options(result);
}

} // namespace davit::cc
