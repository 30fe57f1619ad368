// The inputs, checks and timing that workloads.c and workloads.cu share. This is both C and C++.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kWideBins = 1 << 16, kNarrowBins = 256, kChunk = 1 << 16, kSamples = 11, kRepeats = 3 };

typedef struct __attribute__((aligned(16))) {
  float x, y, z, mass;
} Body;

typedef struct {
  int rows, entries, *row_start, *column;
  double *value, *x, *y;
  int bodies;
  Body *body, *pull;
  long keys;
  unsigned *key, *bins;
} Problem;

#define ALLOCATE(type, count) ((type *)calloc(count, sizeof(type)))

static inline unsigned random_bits(void) {
  static unsigned long state = 1;
  state = state * 6364136223846793005UL + 1442695040888963407UL;
  return (unsigned)(state >> 32);
}

// The argument is the log2 of the number of keys, from 19 to 30; the other sizes follow it.
static inline Problem make_problem(int argc, char **argv) {
  const int log_size = argc > 1 ? atoi(argv[1]) : 27;
  if (log_size < 19 || log_size > 30) {
    fputs("the size must be from 19 to 30\n", stderr);
    exit(2);
  }
  Problem p;
  p.rows = 1 << (log_size - 5), p.bodies = 1 << (log_size - 11), p.keys = 1L << log_size;

  // Rows have 4 to 19 entries, scattered in a band about the diagonal.
  p.row_start = ALLOCATE(int, p.rows + 1);
  for (int row = 0; row < p.rows; ++row)
    p.row_start[row + 1] = p.row_start[row] + 4 + (int)(random_bits() % 16);
  p.entries = p.row_start[p.rows];
  p.column = ALLOCATE(int, p.entries), p.value = ALLOCATE(double, p.entries);
  p.x = ALLOCATE(double, p.rows), p.y = ALLOCATE(double, p.rows);
  for (int row = 0; row < p.rows; ++row) {
    p.x[row] = random_bits() % 64;
    for (int k = p.row_start[row]; k < p.row_start[row + 1]; ++k)
      p.column[k] = (int)((row + random_bits() % 2048) % p.rows), p.value[k] = random_bits() % 64;
  }

  p.body = ALLOCATE(Body, p.bodies), p.pull = ALLOCATE(Body, p.bodies);
  for (int i = 0; i < p.bodies; ++i) {
    p.body[i].x = random_bits() * 0x1p-32F, p.body[i].y = random_bits() * 0x1p-32F;
    p.body[i].z = random_bits() * 0x1p-32F, p.body[i].mass = 1 + random_bits() * 0x1p-32F;
  }

  p.key = ALLOCATE(unsigned, p.keys), p.bins = ALLOCATE(unsigned, kWideBins);
  for (long i = 0; i < p.keys; ++i)
    p.key[i] = random_bits();
  return p;
}

static inline int spmv_is_right(const Problem *p) {
  int right = 1;
  for (int row = 0; row < p->rows; ++row) {
    double sum = 0;
    for (int k = p->row_start[row]; k < p->row_start[row + 1]; ++k)
      sum += p->value[k] * p->x[p->column[k]];
    right &= p->y[row] == sum;
  }
  return right;
}

// Checks 64 of the bodies, in double precision.
static inline int nbody_is_right(const Problem *p) {
  int right = 1;
  for (int i = p->bodies - 1; i >= 0; i -= p->bodies / 64) {
    double x = 0, y = 0, z = 0;
    for (int j = 0; j < p->bodies; ++j) {
      const double dx = p->body[j].x - p->body[i].x, dy = p->body[j].y - p->body[i].y;
      const double dz = p->body[j].z - p->body[i].z;
      const double strength = p->body[j].mass / pow(dx * dx + dy * dy + dz * dz + 1e-3, 1.5);
      x += dx * strength, y += dy * strength, z += dz * strength;
    }
    right &=
        fabs(p->pull[i].x - x) + fabs(p->pull[i].y - y) + fabs(p->pull[i].z - z) < 1e-3 * p->bodies;
  }
  return right;
}

// The bins are never cleared, so they hold the counts of every run that MEASURE made.
static inline int histogram_is_right(const Problem *p, unsigned bins) {
  unsigned *expected = ALLOCATE(unsigned, bins);
  for (long i = 0; i < p->keys; ++i)
    expected[p->key[i] % bins] += (kSamples + 1) * kRepeats;
  int right = 1;
  for (unsigned bin = 0; bin < bins; ++bin)
    right &= p->bins[bin] == expected[bin];
  free(expected);
  return right;
}

static inline void expect(const char *name, int right) {
  if (!right) {
    printf("WRONG %s\n", name);
    exit(1);
  }
}

static inline double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec * 1e-3;
}

static inline int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Prints the median time of the statement, after a sample that warms up.
#define MEASURE(name, ...)                                                                         \
  do {                                                                                             \
    double samples[kSamples + 1];                                                                  \
    for (int sample = 0; sample <= kSamples; ++sample) {                                           \
      const double start = microseconds();                                                         \
      for (int repeat = 0; repeat < kRepeats; ++repeat) {                                          \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
      samples[sample] = (microseconds() - start) / kRepeats;                                       \
    }                                                                                              \
    qsort(samples + 1, kSamples, sizeof *samples, ascending);                                      \
    printf("%s %.2f us\n", name, samples[1 + kSamples / 2]);                                       \
  } while (0)
