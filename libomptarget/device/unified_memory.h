// What `requires unified_shared_memory` needs of a device. See docs/cuda.md for the loan.
#pragma once

#include "libomptarget/device/driver_handle.h"

#include <mutex>
#include <vector>

namespace davit {

/// Why the device's kernels cannot use the host's memory; ok if they can, if only by a loan.
Status check_unified_memory(const davit_device_info &info);

/// Page-locks the memory of the process for as long as it exists, for a device that reaches no
/// other. It cannot be kept for the next kernel, since the program may by then have put new pages
/// at the same addresses. For the same reason there is one loan at a time.
class MemoryLoan {
public:
  explicit MemoryLoan(DriverHandle driver);
  MemoryLoan(const MemoryLoan &) = delete;
  ~MemoryLoan();

  /// An area that the driver refuses is left out: most such are its own, and page-locked already.
  Status lend();
  /// Adds to a kernel's fault that something was left out.
  Status explain(Status outcome) const;

private:
  const DriverHandle driver_;
  const std::lock_guard<std::mutex> turn_;
  std::vector<void *> lent_;
  Status refusal_; ///< Of the largest area that was left out.
};

} // namespace davit
