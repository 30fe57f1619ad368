// Makes room for arrays, and copies their elements.
#include "deviceRTL/fortran/descriptor.h"

namespace davit::fortran {
namespace {

template <class Word> void move_words(void *to, const void *from, int64_t bytes) {
  const int64_t count = bytes / static_cast<int64_t>(sizeof(Word));
  const bool is_backwards = reinterpret_cast<uintptr_t>(to) > reinterpret_cast<uintptr_t>(from);
#pragma nounroll
  for (int64_t step = 0; step < count; ++step) {
    const int64_t i = is_backwards ? count - 1 - step : step;
    static_cast<Word *>(to)[i] = static_cast<const Word *>(from)[i];
  }
}

} // namespace

[[gnu::noinline]] void move_bytes(void *to, const void *from, int64_t bytes) {
  const uint64_t bits = reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from) | bytes;
  if (bits % sizeof(uint64_t) == 0)
    move_words<uint64_t>(to, from, bytes);
  else if (bits % sizeof(uint32_t) == 0)
    move_words<uint32_t>(to, from, bytes);
  else
    move_words<char>(to, from, bytes);
}

[[gnu::noinline]] void copy_elements(Cursor to, Cursor from, int64_t count) {
  for (; count > 0; --count)
    if (from.element_bytes < to.element_bytes && from.letter_bytes != 0)
      write_text(to.next(), to.element_bytes,
                 {from.next(), from.element_bytes / from.letter_bytes, from.letter_bytes});
    else
      move_bytes(to.next(), from.next(), min(to.element_bytes, from.element_bytes));
}

[[gnu::noinline]] void allocate(Descriptor &array) {
  array.base = __davit_fortran_allocate(array.pack_strides());
}

extern "C" [[gnu::noinline]] char *__davit_fortran_allocate(int64_t bytes) {
  void *block = malloc(max<int64_t>(bytes, 1));
  if (!block)
    crash(kHeapIsFull, {});
  return static_cast<char *>(block);
}

} // namespace davit::fortran
