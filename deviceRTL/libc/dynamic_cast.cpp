// dynamic_cast, on the type information that the Clang plugin makes.
#include "common/abi/cxx_abi.h"
#include "deviceRTL/primitives.h"

extern "C" {
/// The device's version of a place in a virtual table. davit-link defines it.
const int64_t *__davit_own_table(const int64_t *table);
[[noreturn]] void __cxa_bad_cast();
}

namespace davit {
namespace {

struct Subobject {
  const TypeInformation *type;
  const char *address;

  bool operator==(const Subobject &) const = default;

  const int64_t *table() const {
    return __davit_own_table(*reinterpret_cast<const int64_t *const *>(address));
  }

  const BaseClass &base_class(int64_t index) const {
    return reinterpret_cast<const BaseClass *>(type + 1)[index];
  }

  Subobject base(int64_t index) const {
    const BaseClass &base = base_class(index);
    const int64_t offset = base.flags >> BaseClass::kFlagBits;
    const bool is_virtual = base.flags & BaseClass::kVirtual;
    return {base.type, address + (is_virtual ? table()[offset / int64_t{sizeof offset}] : offset)};
  }
};

/// Shows `visit` each subobject by each path from `root`, and whether the path is public. A path is
/// kept as its turns, since recursion would give every kernel that casts a stack in memory.
template <class Visit> void for_each_subobject(Subobject root, Visit visit) {
  constexpr int kMostLevels = 32;
  uint16_t turns[kMostLevels];
  for (int depth = 0;;) {
    Subobject at = root;
    bool is_public = true;
    int last_fork = -1;
    for (int level = 0; level < depth; ++level) {
      if (turns[level] + 1 < at.type->base_count)
        last_fork = level;
      is_public &= (at.base_class(turns[level]).flags & BaseClass::kPublic) != 0;
      at = at.base(turns[level]);
    }
    visit(at, is_public);
    if (at.type->base_count > 0) {
      if (depth == kMostLevels)
        return fail("dynamic_cast met a class with more than 32 levels of bases");
      turns[depth++] = 0;
    } else if (last_fork >= 0) {
      ++turns[last_fork];
      depth = last_fork + 1;
    } else {
      return;
    }
  }
}

/// The subobjects of one type that a search has found.
class Matches {
public:
  void add(const char *address, bool is_public) {
    is_ambiguous_ |= address_ && address_ != address;
    is_public_ |= is_public;
    address_ = address;
  }

  /// Null unless there is just one, and it is public.
  const char *only() const { return is_public_ && !is_ambiguous_ ? address_ : nullptr; }

private:
  const char *address_ = nullptr;
  bool is_public_ = false;
  bool is_ambiguous_ = false;
};

} // namespace

extern "C" [[gnu::noinline]] const char *
__davit_dynamic_cast(const char *object, const TypeInformation *from, const TypeInformation *to) {
  if (!object)
    return nullptr;
  const Subobject source{from, object};
  const int64_t *table = source.table();
  const Subobject whole{reinterpret_cast<const TypeInformation *>(table[-1]), object + table[-2]};
  if (!whole.type) {
    fail("dynamic_cast met a class without type information; compile all files with RTTI");
    return nullptr;
  }
  Matches around_source;
  Matches anywhere;
  bool is_source_public = false;
  for_each_subobject(whole, [&](Subobject part, bool is_public) {
    is_source_public |= is_public && part == source;
    if (part.type != to)
      return;
    anywhere.add(part.address, is_public);
    for_each_subobject(part, [&](Subobject inner, bool is_public_base) {
      if (inner == source)
        around_source.add(part.address, is_public_base);
    });
  });
  return around_source.only() ? around_source.only() : is_source_public ? anywhere.only() : nullptr;
}

extern "C" const char *__davit_dynamic_cast_reference(const char *object,
                                                      const TypeInformation *from,
                                                      const TypeInformation *to) {
  const char *result = __davit_dynamic_cast(object, from, to);
  if (!result)
    __cxa_bad_cast();
  return result;
}

} // namespace davit
