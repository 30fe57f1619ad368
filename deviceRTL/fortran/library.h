// What all of Fortran's device library uses: errors, the heap, and values of any size.
//
// The library has the entry points of Flang's runtime that its code calls at -O2. Only a function
// for real(8) may compute with a double, which some devices lack.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// Flang's name for an entry point.
#define DAVIT_FLANG(name) _FortranA##name

extern "C" {
void *malloc(size_t bytes);
void free(void *block);
/// Ends the kernel if the heap has no room. Flang's code calls it in place of malloc.
char *__davit_fortran_allocate(int64_t bytes);
}

namespace davit::fortran {

/// The statement that made a call.
struct Place {
  const char *file = nullptr;
  int line = 0;
};

[[noreturn, gnu::cold]] void crash(const char *message, Place place);

inline constexpr const char *kHeapIsFull =
    "the device's heap has no room for an array; raise LIBOMPTARGET_HEAP_SIZE";

template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return a < b ? b : a; }

/// As memmove, which a device would do byte by byte.
void move_bytes(void *to, const void *from, int64_t bytes);

inline int64_t load_integer(const void *address, int64_t bytes) {
  switch (bytes) {
  case 1:
    return *static_cast<const int8_t *>(address);
  case 2:
    return *static_cast<const int16_t *>(address);
  case 4:
    return *static_cast<const int32_t *>(address);
  default:
    return *static_cast<const int64_t *>(address);
  }
}

inline void store_integer(void *address, int64_t bytes, int64_t value) {
  auto *words = static_cast<int64_t *>(address);
  if (bytes == 1)
    *static_cast<int8_t *>(address) = static_cast<int8_t>(value);
  else if (bytes == 2)
    *static_cast<int16_t *>(address) = static_cast<int16_t>(value);
  else if (bytes == 4)
    *static_cast<int32_t *>(address) = static_cast<int32_t>(value);
  else
    words[0] = value;
  if (bytes == 16)
    words[1] = value < 0 ? -1 : 0;
}

/// A character string of any kind, followed by as many blanks as are asked for.
struct Text {
  const void *start;
  int64_t length;
  int64_t kind = 1;

  uint32_t operator[](int64_t index) const {
    if (index >= length)
      return ' ';
    const auto letter = load_integer(static_cast<const char *>(start) + index * kind, kind);
    return static_cast<uint32_t>(letter & ((int64_t{1} << 8 * kind) - 1));
  }
};

/// Gives -1, 0 or 1.
inline int compare(Text a, Text b) {
  for (int64_t i = 0; i < max(a.length, b.length); ++i)
    if (a[i] != b[i])
      return a[i] < b[i] ? -1 : 1;
  return 0;
}

/// Fills `bytes` with the text from its `first` letter on.
inline void write_text(char *to, int64_t bytes, Text text, int64_t first = 0) {
  for (int64_t at = 0; at < bytes; at += text.kind, ++first)
    store_integer(to + at, text.kind, first < 0 ? ' ' : text[first]);
}

} // namespace davit::fortran
