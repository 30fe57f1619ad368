// kernels.c, in each format that the build could make.
#pragma once

#include <davit/plugin.h>

#include <vector>

namespace davit::conformance {

struct NamedCode {
  const char *name;
  davit_code code;
};

std::vector<NamedCode> all_codes();

} // namespace davit::conformance
