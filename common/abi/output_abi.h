// The layout of LaunchValue::Output: an OutputHeader, a FailureReport, then PrintRecords.
// Device code writes it and the host reads it, so this needs no library and never changes.
#pragma once

#include "common/abi/launch_abi.h"

namespace davit {

enum class DeviceFailure : uint32_t {
  None = 0,
  Trap = 1,
  Abort = 2,
  Assertion = 3,
  Message = 4,
  FortranStop = 5 ///< The report's `line` is the code, or its `message` the text.
};

/// All zero means that nothing happened.
struct OutputHeader {
  uint64_t record_bytes; ///< Claimed so far, by records that did not fit too.
  uint32_t dropped;      ///< How many records did not fit.
  DeviceFailure failure; ///< The first one. Its thread alone writes the FailureReport.
};

struct FailureReport {
  static constexpr uint32_t kTextBytes = 336;
  uint32_t line;
  uint32_t team;
  uint32_t thread;
  uint32_t stop_flags; ///< Only for FortranStop: see fortran_abi.h.
  /// Each is cut to fit and ends in a zero byte. Empty where it is not known.
  char message[kTextBytes], file[kTextBytes], function[kTextBytes];
};

enum class OutputStream : uint16_t { Output = 0, Error = 1, None = 2, Fortran = 3 };

/// One call of printf. It is followed by its arguments as 64-bit words, its format, and the text of
/// each non-null %s argument, each with a zero byte at the end. Fortran's are in fortran_abi.h.
struct PrintRecord {
  uint32_t bytes; ///< Of all that, rounded up to 8. Zero ends the records early.
  uint16_t argument_count;
  OutputStream stream;
};

inline constexpr uint64_t kFirstRecordOffset = sizeof(OutputHeader) + sizeof(FailureReport);
inline constexpr uint64_t kRecordCapacity = kOutputBytes - kFirstRecordOffset;

/// Host memory in which the records go on once the buffer is full, and which the host empties while
/// the kernel runs. A record's position is its claimed offset less kRecordCapacity. Its `bytes` are
/// written last. One for OutputStream::None is only a header, and says how much to skip.
struct OverflowRing {
  static constexpr uint64_t kBytes = uint64_t{4} << 20;
  static constexpr uint64_t kLargest = uint64_t{1} << 20; ///< Of one record.

  uint64_t taken;     ///< The position below which the host has taken, and zeroed, the records.
  uint64_t abandoned; ///< Set by a thread that gave up waiting for the host.
  alignas(128) char records[kBytes + kLargest]; ///< The last of a round runs past the end.
};

} // namespace davit
