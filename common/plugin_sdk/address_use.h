// Where the addresses that a SPIR-V kernel uses come from. Drivers cannot tell, since Davit passes
// addresses as integers.
#pragma once

#include "common/formats/spirv_module.h"

#include <map>
#include <string>

namespace davit {

/// It errs towards more: an argument is named if some path leads from it to the use.
struct AddressUse {
  /// Arguments from this one on have no bit below, and count as read from memory.
  static constexpr uint32_t kTracedArguments = 63;

  uint64_t addresses = 0;        ///< Bit N: argument N goes into an address.
  uint64_t atomic_addresses = 0; ///< Bit N: it goes into that of an atomic operation.
  bool follows_pointers = true;  ///< Some address was read from memory, so it could be any.
};

/// For each kernel, by its name.
std::map<std::string, AddressUse> trace_addresses(const SpirvModule &module);

} // namespace davit
