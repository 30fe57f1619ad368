// <string.h>, <ctype.h> in the C locale, and the integer functions of <stdlib.h>.
#include <stddef.h>
#include <stdint.h>

namespace {

int difference(char a, char b) {
  return static_cast<unsigned char>(a) - static_cast<unsigned char>(b);
}

bool within(int letter, char first, char last) { return letter >= first && letter <= last; }

} // namespace

extern "C" {

void *memcpy(void *to, const void *from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
void *memmove(void *to, const void *from, size_t bytes) {
  return __builtin_memmove(to, from, bytes);
}
void *memset(void *to, int value, size_t bytes) { return __builtin_memset(to, value, bytes); }

int memcmp(const void *left, const void *right, size_t bytes) {
  const auto *a = static_cast<const char *>(left), *b = static_cast<const char *>(right);
  for (size_t i = 0; i < bytes; ++i)
    if (a[i] != b[i])
      return difference(a[i], b[i]);
  return 0;
}

int bcmp(const void *left, const void *right, size_t bytes) { return memcmp(left, right, bytes); }

const void *memchr(const void *memory, int value, size_t bytes) {
  for (const auto *at = static_cast<const char *>(memory); bytes > 0; --bytes, ++at)
    if (*at == static_cast<char>(value))
      return at;
  return nullptr;
}

size_t strnlen(const char *text, size_t limit) {
  size_t length = 0;
  while (length < limit && text[length])
    ++length;
  return length;
}

size_t strlen(const char *text) { return strnlen(text, SIZE_MAX); }

int strncmp(const char *a, const char *b, size_t limit) {
  for (size_t i = 0; i < limit; ++i)
    if (a[i] != b[i] || !a[i])
      return difference(a[i], b[i]);
  return 0;
}

int strcmp(const char *a, const char *b) { return strncmp(a, b, SIZE_MAX); }

char *stpcpy(char *to, const char *from) {
  while ((*to = *from++))
    ++to;
  return to;
}

char *strcpy(char *to, const char *from) {
  stpcpy(to, from);
  return to;
}

char *strncpy(char *to, const char *from, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i)
    to[i] = *from ? *from++ : '\0';
  return to;
}

char *strncat(char *to, const char *from, size_t limit) {
  char *end = to + strlen(to);
  for (; limit > 0 && *from; --limit)
    *end++ = *from++;
  *end = '\0';
  return to;
}

char *strcat(char *to, const char *from) { return strncat(to, from, SIZE_MAX); }

const char *strchr(const char *text, int letter) {
  for (; *text != static_cast<char>(letter); ++text)
    if (!*text)
      return nullptr;
  return text;
}

const char *strrchr(const char *text, int letter) {
  const char *last = nullptr;
  do {
    if (*text == static_cast<char>(letter))
      last = text;
  } while (*text++);
  return last;
}

const char *strstr(const char *text, const char *part) {
  for (const size_t length = strlen(part); strncmp(text, part, length) != 0; ++text)
    if (!*text)
      return nullptr;
  return text;
}

size_t strspn(const char *text, const char *letters) {
  size_t length = 0;
  while (text[length] && strchr(letters, text[length]))
    ++length;
  return length;
}

size_t strcspn(const char *text, const char *letters) {
  size_t length = 0;
  while (!strchr(letters, text[length]))
    ++length;
  return length;
}

const char *strpbrk(const char *text, const char *letters) {
  text += strcspn(text, letters);
  return *text ? text : nullptr;
}

int isdigit(int c) { return within(c, '0', '9'); }
int islower(int c) { return within(c, 'a', 'z'); }
int isupper(int c) { return within(c, 'A', 'Z'); }
int isalpha(int c) { return islower(c) || isupper(c); }
int isalnum(int c) { return isalpha(c) || isdigit(c); }
int isxdigit(int c) { return isdigit(c) || within(c | 0x20, 'a', 'f'); }
int isblank(int c) { return c == ' ' || c == '\t'; }
int isspace(int c) { return c == ' ' || within(c, '\t', '\r'); }
int isprint(int c) { return within(c, ' ', '~'); }
int isgraph(int c) { return within(c, '!', '~'); }
int ispunct(int c) { return isgraph(c) && !isalnum(c); }
int iscntrl(int c) { return within(c, 0, 0x7f) && !isprint(c); }
int tolower(int c) { return isupper(c) ? c - 'A' + 'a' : c; }
int toupper(int c) { return islower(c) ? c - 'a' + 'A' : c; }

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return labs(x); }

struct IntDivision {
  int quotient, remainder;
};

struct LongDivision {
  long quotient, remainder;
};

IntDivision div(int a, int b) { return {a / b, a % b}; }
LongDivision ldiv(long a, long b) { return {a / b, a % b}; }
LongDivision lldiv(long a, long b) { return ldiv(a, b); }
}
