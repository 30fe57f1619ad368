// A device formats into memory exactly as the host does: seeded random conversions, then the cases
// that they do not reach. `snprintf SEED COUNT` tries others.
// BUILD: %cc -O2 -Wno-format %s -o %exe
#include "device_test.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { kRoom = 96, kUntouched = '~' };
enum Kind { kInt, kLong, kDouble, kString };

struct Case {
  char format[32];
  enum Kind kind;
  int stars, amounts[2];
  uint64_t bits;
  size_t size;
  int by_list;
};

struct Text {
  int length;
  char letters[kRoom];
};

static uint64_t state;

static uint64_t random_bits(void) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return state ^ state >> 32;
}

static int below(int limit) { return (int)((random_bits() >> 8) % limit); }
#define PICK(array) (array)[below(sizeof(array) / sizeof *(array))]

static uint64_t random_double(void) {
  static const double kEdges[] = {0,
                                  0.5,
                                  1.5,
                                  2.5,
                                  9.5,
                                  0.125,
                                  0.15,
                                  99999.5,
                                  0.0001,
                                  9.9999e-5,
                                  1e21,
                                  1e23,
                                  5e-324,
                                  0x1.fffffffffffffp-1022,
                                  0x1.08p0,
                                  0x1.18p0,
                                  0x1.fffffffffffffp1023,
                                  __builtin_inf(),
                                  __builtin_nan("")};
  double value = PICK(kEdges);
  switch (below(5)) {
  case 0:
    return random_bits();
  case 1: // Few binary digits make ties.
    value = below(4096) / (double)(1 << below(12));
    break;
  case 2:
    value = below(2000000) / 1000.0;
    break;
  case 3: // Runs of nines carry.
    value = 1 - 1.0 / (1 + below(1 << below(30)));
    for (int i = below(8); i > 0; --i)
      value *= 10;
  }
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits | (uint64_t)below(2) << 63;
}

static char *add_amount(char *to, struct Case *c, int limit) {
  if (below(4))
    return to + sprintf(to, "%d", 1 + below(limit));
  c->amounts[c->stars++] = below(limit + 8) - 8;
  return stpcpy(to, "*");
}

static struct Case random_case(void) {
  static const char *const kLengths[] = {"", "", "h", "hh", "l", "ll", "j", "z", "t"};
  const char *letters = "diuoxXcspfFeEgGaAfeg";
  const char letter = letters[below((int)strlen(letters))];
  struct Case c = {.size = below(4) ? kRoom : below(12), .by_list = below(2)};
  char *to = stpcpy(c.format, below(2) ? "%" : "<%%%");
  for (int flags = below(4); flags > 0; --flags)
    *to++ = "-+ #0"[below(5)];
  if (below(2))
    to = add_amount(to, &c, 30);
  if (below(3)) {
    *to++ = '.';
    if (below(6))
      to = add_amount(to, &c, below(8) ? 8 : 70);
  }
  c.bits = below(8) ? random_bits() >> below(64) : 0;
  if (strchr("fFeEgGaA", letter)) {
    c.kind = kDouble;
    c.bits = random_double();
  } else if (strchr("csp", letter)) {
    c.kind = letter == 'c' ? kInt : letter == 's' ? kString : kLong;
  } else {
    const char *length = PICK(kLengths);
    to = stpcpy(to, length);
    c.kind = *length && *length != 'h' ? kLong : kInt;
    c.bits = below(3) ? c.bits : ~c.bits;
  }
  // A last argument shows that the conversion took just its own.
  sprintf(to, "%c|%%d", letter);
  return c;
}

static int by_list(char *buffer, size_t size, const char *format, ...) {
  va_list list;
  va_start(list, format);
  const int length =
      size == SIZE_MAX ? vsprintf(buffer, format, list) : vsnprintf(buffer, size, format, list);
  va_end(list);
  return length;
}

#define CALL(...)                                                                                  \
  (c->by_list ? by_list(text->letters, c->size, c->format, __VA_ARGS__, 7)                         \
              : snprintf(text->letters, c->size, c->format, __VA_ARGS__, 7))
#define FORMAT(value)                                                                              \
  (c->stars == 0   ? CALL(value)                                                                   \
   : c->stars == 1 ? CALL(c->amounts[0], value)                                                    \
                   : CALL(c->amounts[0], c->amounts[1], value))

static void run(const struct Case *c, struct Text *text) {
  const char *string = c->bits ? &"some letters"[c->bits % 13] : NULL;
  double real;
  memcpy(&real, &c->bits, sizeof real);
  text->length = c->kind == kInt      ? FORMAT((int)c->bits)
                 : c->kind == kLong   ? FORMAT(c->bits)
                 : c->kind == kDouble ? FORMAT(real)
                                      : FORMAT(string);
}

static void random_conversions(int count) {
  struct Case *cases = malloc(count * sizeof *cases);
  struct Text *texts = malloc(count * sizeof *texts);
  memset(texts, kUntouched, count * sizeof *texts);
  for (int i = 0; i < count; ++i)
    cases[i] = random_case();
#pragma omp target teams distribute parallel for map(to : cases[ : count]) map(texts[ : count])
  for (int i = 0; i < count; ++i)
    run(&cases[i], &texts[i]);
  for (int i = 0; i < count; ++i) {
    struct Text expected;
    memset(&expected, kUntouched, sizeof expected);
    run(&cases[i], &expected);
    if (memcmp(&texts[i], &expected, sizeof expected) && test_fail())
      fprintf(stderr, "%s of %#lx gives %d '%.*s', not %d '%.*s'\n", cases[i].format, cases[i].bits,
              texts[i].length, kRoom, texts[i].letters, expected.length, kRoom, expected.letters);
  }
  free(cases);
  free(texts);
}

static void other_cases(void) {
  const char *longest_format = "%.770e %f";
  const double most_digits = 0x1.fffffffffffffp-1022, largest = 0x1.fffffffffffffp1023;
  char longest[1100], expected[1100];
#pragma omp target map(from : longest) map(to : longest_format[ : 10])
  {
    NOTE_DEVICE();
    sprintf(longest, longest_format, most_digits, largest);
    char text[32], unended[2] = {'a', 'b'};
    EXPECT(by_list(text, SIZE_MAX, "%d %ld %.2s", 1, 1L << 32, unended) == 15);
    EXPECT(strcmp(text, "1 4294967296 ab") == 0);

    signed char small[2] = {-1, -1};
    long large = -1;
    EXPECT(snprintf(text, 2, "abc%hhn%300d%ln", small, 1, &large) == 303);
    EXPECT(small[0] == 3 && small[1] == -1 && large == 303);
    EXPECT(snprintf(NULL, 0, "no arguments") == 12);

    // The host's library may be older than C23, and is slow to count this far.
#if defined(__SPIRV__) || defined(__NVPTX__) || defined(__AMDGCN__)
    sprintf(text, "%#b %#06B %w8d %wf16x", 5, 2, 255, 1L << 32);
    EXPECT(strcmp(text, "0b101 0B0010 -1 100000000") == 0);
    EXPECT(snprintf(text, 4, "%.*f", INT32_MAX - 2, 0.5) == INT32_MAX && !strcmp(text, "0.5"));
    EXPECT(snprintf(text, 4, "%*d.", INT32_MAX, 1) == -1);
    EXPECT(snprintf(text, 4, "a%lcb", 'x') == -1 && strcmp(text, "a") == 0);
    EXPECT(snprintf(text, 4, "%") == -1);
#endif
  }
  sprintf(expected, longest_format, most_digits, largest);
  CHECK(strcmp(longest, expected) == 0);
}

int main(int argc, char **argv) {
  state = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
  random_conversions(argc > 2 ? atoi(argv[2]) : 600);
  other_cases();
  return device_result();
}
