// Reductions across threads and teams: every operator, arrays, complex numbers and user types.
// BUILD: %cxx -O2 %s -o %exe -latomic
#include "device_test.h"

#include <complex>

struct Best {
  double value;
  int index;
  char tag; ///< Makes the size no multiple of a register's.
};

static Best better(Best a, Best b) { return a.value > b.value ? a : b; }

using Complex = std::complex<double>;
#pragma omp declare reduction(best:Best : omp_out = better(omp_out, omp_in))                       \
    initializer(omp_priv = Best{-1, -1, 0})
#pragma omp declare reduction(+ : Complex : omp_out += omp_in) initializer(omp_priv = Complex())

// Both sides run this, from values that are not the operators' identities.
#define VARIABLES                                                                                  \
  long sum = 5;                                                                                    \
  double product = 3;                                                                              \
  float least = 40;                                                                                \
  short most = -7;                                                                                 \
  unsigned char bits_and = 0x7f, bits_xor = 1;                                                     \
  unsigned bits_or = 1U << 31;                                                                     \
  bool all = true, any = false;                                                                    \
  int bins[5] = {1, 2, 3, 4, 5}, section[6] = {};                                                  \
  _Complex float builtin = 1;                                                                      \
  Complex library(1, 2);                                                                           \
  Best best{0, 0, 'a'}
#define STEP(i)                                                                                    \
  sum += (long)(i) << 24, product *= (i) % 97 == 0 ? 2 : 1;                                        \
  least = (i) + 3 < least ? (i) + 3 : least, most = (i) > most ? (i) : most;                       \
  bits_and &= ~(1 << (i) % 5), bits_xor ^= (i) * 7, bits_or |= 1U << (i) % 20;                     \
  all = all && (i) != 300, any = any || (i) == 300;                                                \
  ++bins[(i) % 5], section[2 + (i) % 3] += (i);                                                    \
  builtin += __builtin_complex(1.0F, 2.0F), library += Complex((i), -1);                           \
  best = better(best, {(i) * 37 % 1009 + 0.5, (i), 'z'})
#define DIGEST                                                                                     \
  {(double)sum,                                                                                    \
   product,                                                                                        \
   least,                                                                                          \
   (double)most,                                                                                   \
   (double)bits_and,                                                                               \
   (double)bits_xor,                                                                               \
   (double)bits_or,                                                                                \
   (double)all,                                                                                    \
   (double)any,                                                                                    \
   (double)bins[0],                                                                                \
   (double)bins[4],                                                                                \
   (double)section[1],                                                                             \
   (double)section[2],                                                                             \
   (double)section[4],                                                                             \
   __real__ builtin,                                                                               \
   __imag__ builtin,                                                                               \
   library.real(),                                                                                 \
   library.imag(),                                                                                 \
   (double)best.index,                                                                             \
   (double)best.tag}
#define CLAUSES                                                                                    \
  reduction(+ : sum, bins, section [2:3], builtin, library) reduction(* : product)                 \
      reduction(min : least) reduction(max : most) reduction(& : bits_and) reduction(^ : bits_xor) \
          reduction(| : bits_or) reduction(&& : all) reduction(|| : any) reduction(best : best)

struct Digest {
  double values[20];
};

static Digest on_host(int n) {
  VARIABLES;
  for (int i = 0; i < n; ++i) {
    STEP(i);
  }
  return {DIGEST};
}

static Digest combined(int n) {
  VARIABLES;
#pragma omp target teams distribute parallel for CLAUSES
  for (int i = 0; i < n; ++i) {
    STEP(i);
  }
  return {DIGEST};
}

/// Teams whose size is no power of two, reduced apart from their threads.
static Digest nested(int n) {
  VARIABLES;
#pragma omp target teams num_teams(3) thread_limit(37) CLAUSES
  {
    const int team = omp_get_team_num(), teams = omp_get_num_teams();
    if (team == 0)
      NOTE_DEVICE();
#pragma omp parallel for CLAUSES
    for (int i = team; i < n; i += teams) {
      STEP(i);
    }
  }
  return {DIGEST};
}

int main() {
  // A second launch finds what the first left behind.
  for (const int n : {1000, 1, 0}) {
    const Digest expected = on_host(n);
    for (const Digest &actual : {combined(n), nested(n)})
      for (int i = 0; i < 20; ++i)
        CHECK_NEAR(actual.values[i], expected.values[i], 0);
  }
  return device_result();
}
