// `lastprivate(conditional:)` on constructs that run more than once, and at the same time.
// BUILD: %cxx -O2 %s -o %exe && %cxx -O0 -g %s -o %exe-debug
// RUN: passes %exe && passes %exe-debug
#include "davit_test.h"

constexpr int kLength = 24, kUnset = -7;

#pragma omp declare target
static int marked;
#pragma omp end declare target

/// Clang's tree has one assignment for both instances.
template <int kLimit> static void orphaned() {
#pragma omp for lastprivate(conditional : marked)
  for (int i = 0; i < kLength; ++i)
    if (i < kLimit) {
      marked = 1;
    }
}

template <int kLimit> static int mark_global() {
  marked = kUnset;
#pragma omp parallel num_threads(2)
  orphaned<kLimit>();
  return marked;
}

struct Search {
  int last = kUnset;

  int run(int limit) {
#pragma omp parallel for simd collapse(2) lastprivate(conditional : last) num_threads(3)
    for (int row = 0; row < kLength / 4; ++row)
      for (int column = 0; column < 4; ++column)
        if (row * 4 + column <= limit)
          last = row * 4 + column;
    return last;
  }
};

constexpr int kForms = 5;

/// Each form finds the last iteration up to `limit`.
static void search(int limit, int found[kForms]) {
  int shared = kUnset, lanes = kUnset, nested = kUnset, section = kUnset;
#pragma omp parallel num_threads(4)
  {
#pragma omp for lastprivate(conditional : shared) schedule(dynamic, 2) nowait
    for (int i = 0; i < kLength; ++i) {
      if (i > limit)
        continue;
      shared = i;
      if (i % 2)
        continue;
      shared = i;
    }
#pragma omp sections lastprivate(conditional : section)
    {
      if (limit >= 0)
        section = 0;
#pragma omp section
      if (limit > 0)
        section = limit;
#pragma omp section
      if (limit > kLength)
        section = kLength;
    }
  }
#pragma omp simd lastprivate(conditional : lanes)
  for (int i = 0; i < kLength; ++i)
    if (i <= limit)
      lanes = i;
#pragma omp parallel for lastprivate(conditional : nested) num_threads(2)
  for (int row = 0; row < kLength; row += 4) {
#pragma omp parallel for lastprivate(conditional : nested) num_threads(2)
    for (int i = row; i < row + 4; ++i)
      if (i <= limit) {
#pragma omp atomic write
        nested = i;
      }
  }
  found[0] = shared, found[1] = section, found[2] = lanes, found[3] = nested;
  found[4] = Search().run(limit);
}

int main() {
  constexpr int kTeams = 2, kRounds = 3;
  const int limits[kTeams][kRounds] = {{21, 6, -1}, {13, -1, 0}};
  int found[kTeams][kRounds][kForms];
#pragma omp target teams distribute num_teams(kTeams) map(from : found)
  for (int team = 0; team < kTeams; ++team)
    for (int round = 0; round < kRounds; ++round)
      search(limits[team][round], found[team][round]);
  for (int i = 0; i < kTeams * kRounds; ++i)
    for (const int limit = limits[i % 2][i / 2]; const int last : found[i % 2][i / 2])
      CHECK_EQ(last, limit < 0 ? kUnset : limit);

  int counted = 100, on_device = 0, globals[2];
  double half = 0;
#pragma omp target parallel for num_threads(4) schedule(static, 3) map(counted, half)              \
    firstprivate(counted) lastprivate(conditional : counted, half)
  for (int i = 0; i < kLength; ++i) {
    if (i == 4)
      ++counted;
    if (i < 10)
      half = i / 2.0;
  }
  CHECK_EQ(counted, 101);
  CHECK_NEAR(half, 4.5, 0);
#pragma omp target map(from : globals, on_device)
  {
    globals[0] = mark_global<3>();
    globals[1] = mark_global<0>();
    on_device = ON_DEVICE;
  }
  CHECK_EQ(globals[0], 1);
  CHECK_EQ(globals[1], kUnset);
  return test_result(on_device);
}
