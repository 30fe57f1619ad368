// Reading the variadic arguments of printf and its relatives.
#pragma once

#include <stdint.h>

namespace davit {

/// How 8-byte arguments are aligned.
enum class ArgumentLayout : uint32_t {
  /// davit-link, and Clang for NVIDIA, pack those of a call like a struct's members.
  Packed = 8,
/// A va_list points to the next argument.
#ifdef __AMDGCN__
  List = 4,
#else
  List = Packed,
#endif
};

class Arguments {
public:
  Arguments(const void *first, ArgumentLayout layout)
      : next_(static_cast<const char *>(first)), layout_(layout) {}

  template <class T> T next() {
    if (sizeof(T) > sizeof(uint32_t))
      next_ += -reinterpret_cast<uintptr_t>(next_) & (static_cast<uint32_t>(layout_) - 1);
    using Slot [[gnu::aligned(sizeof(uint32_t))]] = T;
    const T value = *reinterpret_cast<const Slot *>(next_);
    next_ += sizeof(T);
    return value;
  }

  /// Moves on to a long double, whose two halves can then be read.
  void align_for_long_double() {
    if (layout_ == ArgumentLayout::Packed)
      next_ = __builtin_align_up(next_, 16);
  }

private:
  const char *next_;
  ArgumentLayout layout_;
};

} // namespace davit
