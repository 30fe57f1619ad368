// What the Clang plugin, davit-link and the device's library agree on about C++ classes.
#pragma once

#include <stdint.h>

namespace davit {

/// Metadata of a load of an object's pointer to its virtual table. For a virtual call, its operand
/// is the class or the type of member pointer through which it is made, as `!type` names them.
inline constexpr const char *kVirtualPointer = "davit.virtual_pointer";

/// Starts the name of a device variable that holds an address within a virtual table. The host has
/// an entry of that name, as for an `indirect` function, with its own address of the same place.
inline constexpr const char *kVirtualTablePrefix = "__davit_vtable_";

/// The function that gives the device's version of a place in a virtual table.
inline constexpr const char *kOwnTable = "__davit_own_table";

/// The Itanium ABI's type information for a class with any bases. On a GPU all types have this
/// form.
struct TypeInformation {
  const void *virtual_table;
  const char *name;
  uint32_t hints;
  int32_t base_count; ///< The direct bases follow.
};

struct BaseClass {
  static constexpr int64_t kVirtual = 1;
  static constexpr int64_t kPublic = 2;
  /// Above the flags is the offset in the object. For a virtual base it is that of the word in the
  /// virtual table which says so.
  static constexpr int kFlagBits = 8;

  const TypeInformation *type;
  int64_t flags;
};

} // namespace davit
