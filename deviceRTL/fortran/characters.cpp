// The intrinsics of character strings. Flang itself applies the elemental ones to arrays.
#include "deviceRTL/fortran/descriptor.h"

namespace davit::fortran {
namespace {

/// The first or last position from 1 to `count` whose index passes the test, or 0.
int64_t find(int64_t count, bool is_backwards, auto test) {
  for (int64_t step = 0; step < count; ++step)
    if (const int64_t index = is_backwards ? count - 1 - step : step; test(index))
      return index + 1;
  return 0;
}

int64_t find_substring(Text text, Text wanted, bool is_backwards) {
  return find(text.length - wanted.length + 1, is_backwards, [&](int64_t start) {
    return !find(wanted.length, false, [&](int64_t i) { return text[start + i] != wanted[i]; });
  });
}

int64_t find_letter(Text text, Text set, bool is_backwards, bool is_in_set) {
  return find(text.length, is_backwards, [&](int64_t i) {
    return (find(set.length, false, [&](int64_t j) { return text[i] == set[j]; }) != 0) ==
           is_in_set;
  });
}

int64_t find_nonblank(Text text, bool is_backwards) {
  return find(text.length, is_backwards, [&](int64_t i) { return text[i] != ' '; });
}

void adjust(Descriptor &result, const Descriptor &strings, bool to_right) {
  result.establish(strings.type, strings.element_bytes, strings.rank);
  for (int i = 0; i < strings.rank; ++i)
    result.set_extent(i, strings.dim(i).extent);
  allocate(result);
  for (int64_t i = 0; i < strings.count(); ++i) {
    const Text text = strings.text_at(i);
    write_text(result.at(i), result.element_bytes, text,
               find_nonblank(text, to_right) - (to_right ? text.length : 1));
  }
}

} // namespace

#define DAVIT_SEARCH(name, kind, ...)                                                              \
  int64_t DAVIT_FLANG(name##kind)(const void *a, int64_t a_length, const void *b,                  \
                                  int64_t b_length, bool back) {                                   \
    const Text text{a, a_length, kind}, other{b, b_length, kind};                                  \
    return __VA_ARGS__;                                                                            \
  }
#define DAVIT_FOR_KIND(kind)                                                                       \
  DAVIT_SEARCH(Index, kind, find_substring(text, other, back))                                     \
  DAVIT_SEARCH(Scan, kind, find_letter(text, other, back, true))                                   \
  DAVIT_SEARCH(Verify, kind, find_letter(text, other, back, false))                                \
  int DAVIT_FLANG(CharacterCompareScalar##kind)(const void *a, const void *b, int64_t a_length,    \
                                                int64_t b_length) {                                \
    return compare({a, a_length, kind}, {b, b_length, kind});                                      \
  }

extern "C" {

DAVIT_FOR_KIND(1)
DAVIT_FOR_KIND(2)
DAVIT_FOR_KIND(4)

void DAVIT_FLANG(Adjustl)(Descriptor &result, const Descriptor &strings, const char *, int) {
  adjust(result, strings, false);
}

void DAVIT_FLANG(Adjustr)(Descriptor &result, const Descriptor &strings, const char *, int) {
  adjust(result, strings, true);
}

void DAVIT_FLANG(Trim)(Descriptor &result, const Descriptor &string, const char *, int) {
  result.establish(string.type, find_nonblank(string.text_at(0), true) * string.letter_bytes(), 0);
  allocate(result);
  move_bytes(result.base, string.base, result.element_bytes);
}

void DAVIT_FLANG(Repeat)(Descriptor &result, const Descriptor &string, int64_t copies,
                         const char *file, int line) {
  if (copies < 0)
    crash("the count of `repeat` is negative", {file, line});
  result.establish(string.type, copies * string.element_bytes, 0);
  allocate(result);
  copy_elements({result.base, string.element_bytes}, string, copies);
}
}

} // namespace davit::fortran
