// printf and its relatives. They copy their arguments to the Output buffer; the host formats them.
#include "deviceRTL/libc/arguments.h"
#include "deviceRTL/libc/output.h"

using davit::ArgumentLayout;
using davit::OutputStream;

/// A FILE is only a name for one of the two streams.
struct File {
  OutputStream stream;
};

namespace davit {
namespace {

/// Lays out a record's arguments and texts. Without storage it only measures them.
struct RecordWriter {
  uint64_t *words = nullptr;
  char *text = nullptr;
  uint32_t word_count = 0;
  uint64_t text_bytes = 0;

  void add_word(uint64_t word) {
    if (words)
      words[word_count] = word;
    ++word_count;
  }

  /// `limit` is a precision: the source need not end within it.
  void add_text(const char *source, uint32_t limit) {
    for (uint32_t i = 0;; ++i) {
      const char letter = i < limit ? source[i] : '\0';
      if (words)
        text[text_bytes] = letter;
      ++text_bytes;
      if (!letter)
        return;
    }
  }

  /// Takes arguments in the order that common/formats/device_output.cpp gives them out.
  void add_all(const char *format, Arguments arguments) {
    add_text(format, UINT32_MAX);
    bool in_conversion = false, has_precision = false, wide = false;
    uint32_t precision = 0;
    for (; *format; ++format) {
      const char letter = *format;
      const char lower = static_cast<char>(letter | 0x20);
      if (letter == '%') {
        in_conversion = !in_conversion;
        has_precision = wide = false;
      } else if (!in_conversion) {
        continue;
      } else if (letter == '.') {
        has_precision = true;
        precision = 0;
      } else if (letter == '*') {
        precision = arguments.next<uint32_t>(); // A negative one is as good as none.
        add_word(precision);
      } else if (letter >= '0' && letter <= '9') {
        precision = precision * 10 + (letter - '0');
      } else if (lower == 'l' || letter == 'j' || letter == 'z' || letter == 't' || letter == 'q') {
        wide = true;
      } else if (letter == 's') {
        const char *string = arguments.next<const char *>();
        add_word(string != nullptr);
        if (string && !wide)
          add_text(string, has_precision ? precision : UINT32_MAX);
        in_conversion = false;
      } else if (lower >= 'a' && lower <= 'z' && letter != 'h') {
        const bool real = lower == 'a' || (lower >= 'e' && lower <= 'g');
        if (real && format[-1] == 'L') {
          arguments.align_for_long_double();
          add_word(arguments.next<uint64_t>());
        }
        const bool pointer = letter == 'p' || letter == 'n';
        add_word(real || pointer || (wide && letter != 'c') ? arguments.next<uint64_t>()
                                                            : arguments.next<uint32_t>());
        in_conversion = false;
      }
    }
  }
};

/// Returns the number of arguments, since only the host learns the length; -1 if there is no room.
[[gnu::noinline]] int print(OutputStream stream, const char *format, const void *first,
                            ArgumentLayout layout) {
  auto &header = *launch_pointer<OutputHeader>(LaunchValue::Output);
  RecordWriter writer;
  Claim place;
  uint64_t bytes = 0;
  // Twice through one copy of the code: first to measure, then to write.
  while (true) {
    writer.add_all(format, Arguments(first, layout));
    if (writer.words)
      break;
    const uint64_t word_bytes = writer.word_count * sizeof(uint64_t);
    bytes =
        __builtin_align_up(sizeof(PrintRecord) + word_bytes + writer.text_bytes, sizeof(uint64_t));
    place = claim(header, bytes);
    if (!place.record) {
      __atomic_fetch_add(&header.dropped, 1, __ATOMIC_RELAXED);
      return -1;
    }
    char *start = reinterpret_cast<char *>(place.record + 1);
    writer = {.words = reinterpret_cast<uint64_t *>(start), .text = start + word_bytes};
  }
  place.record->argument_count = static_cast<uint16_t>(writer.word_count);
  place.record->stream = stream;
  complete(place, bytes);
  return static_cast<int>(writer.word_count);
}

constexpr File kStandardOutput{OutputStream::Output};
constexpr File kStandardError{OutputStream::Error};

/// The file is compared, never read: a program may pass one of the host's streams.
OutputStream stream_of(const File *file) {
  return file == &kStandardError ? OutputStream::Error : OutputStream::Output;
}

} // namespace
} // namespace davit

extern "C" {

extern const File *const stdout = &davit::kStandardOutput;
extern const File *const stderr = &davit::kStandardError;

// davit-link turns printf and fprintf into these two.
int __davit_printf(const char *format, const void *packed) {
  return davit::print(OutputStream::Output, format, packed, ArgumentLayout::Packed);
}

int __davit_fprintf(const File *file, const char *format, const void *packed) {
  return davit::print(davit::stream_of(file), format, packed, ArgumentLayout::Packed);
}

/// Clang itself turns printf into this for NVIDIA.
int vprintf(const char *format, const void *list) {
  return davit::print(OutputStream::Output, format, list, ArgumentLayout::List);
}

int vfprintf(const File *file, const char *format, const void *list) {
  return davit::print(davit::stream_of(file), format, list, ArgumentLayout::List);
}

int puts(const char *text) { return __davit_printf("%s\n", static_cast<const void *>(&text)); }

int fputs(const char *text, const File *file) {
  return __davit_fprintf(file, "%s", static_cast<const void *>(&text));
}

int fputc(int letter, const File *file) {
  return __davit_fprintf(file, "%c", &letter) < 0 ? -1 : letter & 0xff;
}

int putc(int letter, const File *file) { return fputc(letter, file); }
int putchar(int letter) { return fputc(letter, stdout); }

/// For text, as when the optimiser rewrites fprintf: it stops at a zero byte.
size_t fwrite(const void *text, size_t size, size_t count, const File *file) {
  const struct {
    int length;
    const void *text;
  } packed{static_cast<int>(size * count), text};
  return __davit_fprintf(file, "%.*s", &packed) < 0 ? 0 : count;
}

int fflush(const File *) { return 0; }
}
