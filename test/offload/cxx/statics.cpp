// Local statics, inline variables and static members are initialised once, whichever threads come
// first, and local ones are destroyed in reverse order.
// RUN: %exe | FileCheck %s
// CHECK: PASS
// CHECK-NEXT: destroyed 2
// CHECK-NEXT: destroyed 1
// CHECK-NOT: destroyed
#include "davit_test.h"

#include <cmath>

#pragma omp begin declare target
int constructions;

struct Table {
  int squares[40];
  Table() {
    for (volatile int i = 0; i < 40; i = i + 1)
      squares[i] = i * i;
#pragma omp atomic
    ++constructions;
  }
};

static const Table &table() {
  static const Table table;
  return table;
}

static int square(int i) { return table().squares[i]; }

static int square_plus_nine(int i) {
  static const int nine = square(3);
  return square(i) + nine;
}

template <int kNumber> struct Noisy {
  ~Noisy() { printf("destroyed %d\n", kNumber); }
};
template <int kNumber> void make_noisy() { static Noisy<kNumber> noisy; }

template <int kArea> struct Square {
  static inline double side = std::sqrt(kArea);
};
inline double diagonal = std::hypot(3.0, 4.0);

// Clang gives the values of these three another type than the variables.
struct Settings {
  const char *title = nullptr;
  int columns = 80;
} settings;
int sparse[1000] = {7};
union {
  char small;
  long large;
} either = {5};
#pragma omp end declare target

/// Constants need no directive.
inline constexpr int kPrimes[] = {2, 3, 5};
template <int kBase> struct Powers {
  static constexpr int values[] = {1, kBase, kBase *kBase};
};
static int look_up(int index) { return kPrimes[index] + Powers<4>::values[index]; }

int main(int argc, char **) {
  int on_device = 0, sum = 0, digits = 0;
#pragma omp target teams distribute parallel for num_teams(3) num_threads(40) reduction(+ : sum)
  for (int i = 0; i < 120; ++i)
    sum += (i % 2 ? square_plus_nine(i % 40) - 9 : square(i % 40)) + omp_get_thread_num() / 40;
#pragma omp target update from(constructions)
  CHECK_EQ(sum, 3 * 20540);
  CHECK_EQ(constructions, 1);

  sparse[999] = 2;
#pragma omp target update to(sparse[999 : 1])
#pragma omp target map(on_device, digits)
  {
    on_device = ON_DEVICE;
    if (table().squares[argc] > 5)
      make_noisy<3>();
    for (int pass = 0; pass < 3; ++pass)
      pass == argc ? make_noisy<2>() : make_noisy<1>();
    digits = look_up(argc) * 1000000 + settings.columns * 10000 + sparse[0] * 10000 +
             sparse[999] * 1000 + either.small * 100 +
             static_cast<int>(Square<36>::side * 10 + diagonal + 0.5);
  }
  CHECK_EQ(digits, 7872565);
  const int result = test_result(on_device);
  fflush(stdout);
  return result;
}
