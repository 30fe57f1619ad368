// Function pointers, virtual calls, the standard library's templates, and <string.h>.
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics.
#include "device_test.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <new>
#include <numeric>

#pragma omp begin declare target
struct Shape {
  virtual int area() const = 0;
  virtual int corners() const { return 4; }
  virtual ~Shape() = default;
};

struct Named {
  virtual char initial() const { return '?'; }
};

struct Square : Shape {
  explicit Square(int side) : side(side) {}
  int area() const override { return side * side; }
  int side;
};

struct Triangle : Named, Shape {
  explicit Triangle(int *destroyed) : destroyed(destroyed) {}
  ~Triangle() override { ++*destroyed; }
  int area() const override { return 6 + *destroyed; }
  int corners() const override { return 3; }
  char initial() const override { return 't'; }
  int *destroyed;
};

static int twice(int x) { return 2 * x; }
static int negated(int x) { return -x; }
static int (*table[])(int) = {twice, negated, [](int x) { return x + 100; }};
#pragma omp end declare target

static void indirect_calls() {
  constexpr int kCount = 12;
  Shape *shapes[kCount];
  int destroyed[kCount] = {};
#pragma omp target data map(alloc : shapes) map(destroyed)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < kCount; ++i)
      shapes[i] = i % 2 ? static_cast<Shape *>(new Square(i)) : new Triangle(&destroyed[i]);
    // Another kernel than the one that made them, and neighbouring threads go different ways.
#pragma omp target teams distribute parallel for
    for (int i = 0; i < kCount; ++i) {
      int (Shape::*query)() const = i % 3 ? &Shape::area : &Shape::corners;
      EXPECT((shapes[i]->*query)() == (i % 3 ? (i % 2 ? i * i : 6) : 3 + i % 2));
      EXPECT(i % 2 || static_cast<Triangle *>(shapes[i])->initial() == 't');
      EXPECT(table[i % 3](i) == (i % 3 == 0 ? 2 * i : i % 3 == 1 ? -i : i + 100));
      EXPECT((table[i % 3] == negated) == (i % 3 == 1));
      delete shapes[i];
    }
  }
  for (int i = 0; i < kCount; ++i)
    CHECK_EQ(destroyed[i], i % 2 == 0);
}

static void library(size_t three) {
  char text[32] = "one, Two", part[] = "Tw";
#pragma omp target
  {
    NOTE_DEVICE();
    char copy[32];
    memset(copy, 'x', 10 * three);
    EXPECT(strlen(text) == 8 && strnlen(text, three) == 3);
    EXPECT(strcmp(strcpy(copy, text), text) == 0 && copy[9] == 'x');
    EXPECT(strcmp(strncat(strcat(copy, part), text, three), "one, TwoTwone") == 0);
    EXPECT(strcmp(text, copy) < 0 && strncmp(copy, text, 3 * three) > 0 &&
           strcmp("\xff", text) > 0);
    EXPECT(strchr(copy, 'T') == copy + 5 && strrchr(copy, 'T') == copy + 8 && !strchr(copy, 'z'));
    EXPECT(strstr(copy, part) == copy + 5 && !strstr(part, copy) &&
           strpbrk(text, part) == text + 5);
    EXPECT(strspn(text, "eno") == 3 && strcspn(text, " ") == 4);
    EXPECT(memchr(text, ',', three + 1) == text + 3 && !memchr(text, ',', three));
    memmove(copy + 1, copy, three);
    EXPECT(memcmp(copy, "oone ", three + 2) == 0 && memcmp(copy, text, three) > 0);
    EXPECT(strncpy(copy, part, three + 1)[3] == '\0' && copy[4] == ' ');
    EXPECT(isupper(text[5]) && !isalpha(text[3]) && ispunct(text[3]) && isspace(text[4]));
    EXPECT(toupper(text[0]) == 'O' && tolower(text[5]) == 't' && isxdigit(text[2]));
    const ldiv_t parts = ldiv(-7, static_cast<long>(three));
    EXPECT(parts.quot == -2 && labs(parts.rem) == 1);

    std::array<int, 5> numbers;
    std::iota(numbers.begin(), numbers.end(), static_cast<int>(three));
    std::reverse(numbers.begin(), numbers.end());
    EXPECT(numbers.at(three) == 4 && *std::max_element(numbers.begin(), numbers.end()) == 7);
    EXPECT(std::accumulate(numbers.begin(), numbers.end(), 0) == 25);
  }
}

int main() {
  indirect_calls();
  library(3);
  return device_result();
}
