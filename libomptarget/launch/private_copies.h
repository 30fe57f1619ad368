// Clang gives a target task the addresses of the original firstprivate aggregates, which may have
// changed or gone by the time that the region starts.
#pragma once

#include "libomptarget/support/clang_abi.h"

#include <memory>
#include <vector>

namespace davit {

class PrivateCopies {
public:
  /// Copies each, and makes the task's arrays point to the copy. Later calls do nothing.
  void take(const KernelArguments &arguments);
  bool empty() const { return copies_.empty(); }

private:
  std::vector<std::unique_ptr<char[]>> copies_;
};

} // namespace davit
