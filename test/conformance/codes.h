// kernels.c, in each format that the build could make.
#pragma once

#include <davit/plugin.h>

#include <string_view>
#include <vector>

namespace davit::conformance {

struct NamedCode {
  std::string_view name;
  davit_code code;

  /// Otherwise it calls missing_function, which only a driver's compiler finds out.
  bool builds() const { return !name.starts_with("unbuildable"); }
};

std::vector<NamedCode> all_codes();

} // namespace davit::conformance
