// What libc++'s headers leave to its shared library, in version 1 of its ABI.
#include "deviceRTL/libc/std/primes.h"

#include <stdint.h>

extern "C" int __davit_snprintf(char *text, size_t room, const char *format, const void *arguments);

namespace std {

class type_info;

inline namespace __1 {

size_t __next_prime(size_t least) { return least ? davit::next_prime(least) : 0; }

/// The start of a shared pointer's control block. Each count is one less than the owners.
struct __shared_weak_count {
  /// After the two destructors, `__on_zero_shared` and `__get_deleter`.
  static constexpr int kReleaseBlock = 4;

  void (*const *virtual_table)(__shared_weak_count *);
  long shared;
  long weak;

  void __release_weak();
  __shared_weak_count *lock();
  const void *__get_deleter(const type_info &) const;
  ~__shared_weak_count();
};

void __shared_weak_count::__release_weak() {
  // The count may be in the host's memory, and PCIe has no atomic subtraction.
  if (__atomic_fetch_add(&weak, -1, __ATOMIC_ACQ_REL) == 0)
    virtual_table[kReleaseBlock](this);
}

__shared_weak_count *__shared_weak_count::lock() {
  for (long seen = __atomic_load_n(&shared, __ATOMIC_RELAXED); seen >= 0;)
    if (__atomic_compare_exchange_n(&shared, &seen, seen + 1, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_RELAXED))
      return this;
  return nullptr;
}

const void *__shared_weak_count::__get_deleter(const type_info &) const { return nullptr; }
__shared_weak_count::~__shared_weak_count() = default;

template <class First, class Second = First> struct __less {};

/// std::sort calls this for arrays of numbers. It is a heap sort, which needs no recursion.
template <class Compare, class Pointer> void __sort(Pointer first, Pointer end, Compare) {
  for (size_t size = end - first, unheaped = size / 2; size > 1;) {
    size_t hole = unheaped > 0 ? --unheaped : --size;
    const auto value = first[hole];
    if (hole == size) {
      first[hole] = first[0];
      hole = 0;
    }
    for (size_t child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
      child += child + 1 < size && first[child] < first[child + 1];
      if (!(value < first[child]))
        break;
      first[hole] = first[child];
      hole = child;
    }
    first[hole] = value;
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define DAVIT_SORT(T) template void __sort<__less<T> &, T *>(T *, T *, __less<T> &);
DAVIT_SORT(char)
DAVIT_SORT(wchar_t)
DAVIT_SORT(signed char)
DAVIT_SORT(unsigned char)
DAVIT_SORT(short)
DAVIT_SORT(unsigned short)
DAVIT_SORT(int)
DAVIT_SORT(unsigned)
DAVIT_SORT(long)
DAVIT_SORT(unsigned long)
DAVIT_SORT(long long)
DAVIT_SORT(unsigned long long)
DAVIT_SORT(float)
DAVIT_SORT(double)
// NOLINTEND(bugprone-macro-parentheses)

/// A std::string. Its destructor makes functions return it as they do the real one.
union Text {
  struct {
    size_t bytes; ///< Of the block, which is even, plus one.
    size_t size;
    char *data;
  } on_heap;
  struct {
    unsigned char twice_size;
    char data[23];
  } in_place;

  template <class T> Text(const char *format, T value) {
    const size_t size = __davit_snprintf(in_place.data, sizeof in_place.data, format, &value);
    in_place.twice_size = static_cast<unsigned char>(2 * size);
    if (size < sizeof in_place.data)
      return;
    const size_t bytes = (size + 8) & ~size_t{7};
    on_heap = {bytes + 1, size, static_cast<char *>(operator new(bytes))};
    __davit_snprintf(on_heap.data, bytes, format, &value);
  }
  ~Text() {} // NOLINT(modernize-use-equals-default)
};

Text to_string(int value) { return {"%d", value}; }
Text to_string(unsigned value) { return {"%u", value}; }
Text to_string(long value) { return {"%ld", value}; }
Text to_string(unsigned long value) { return {"%lu", value}; }
Text to_string(long long value) { return {"%lld", value}; }
Text to_string(unsigned long long value) { return {"%llu", value}; }
Text to_string(float value) { return {"%f", double{value}}; }
Text to_string(double value) { return {"%f", value}; }

} // namespace __1
} // namespace std
