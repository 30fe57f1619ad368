// Workloads unlike the yardstick's: irregular, compute-bound and contended. workloads.cu has the
// same algorithms by hand in CUDA. Usage: workloads [log2 of the size, default 27]
#include "workloads.h"

#include <omp.h>
#include <string.h>

static void spmv(double *y, const int *row_start, const int *column, const double *value,
                 const double *x, int rows) {
#pragma omp target teams distribute parallel for
  for (int row = 0; row < rows; ++row) {
    double sum = 0;
    for (int k = row_start[row]; k < row_start[row + 1]; ++k)
      sum += value[k] * x[column[k]];
    y[row] = sum;
  }
}

static void nbody(Body *pull, const Body *body, int bodies) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < bodies; ++i) {
    const Body self = body[i];
    float x = 0, y = 0, z = 0;
    for (int j = 0; j < bodies; ++j) {
      const Body other = body[j];
      const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
      const float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 1e-3F);
      const float strength = other.mass * inverse * inverse * inverse;
      x += dx * strength, y += dy * strength, z += dz * strength;
    }
    pull[i] = (Body){x, y, z, 0};
  }
}

static void histogram(unsigned *bins, const unsigned *key, long keys) {
#pragma omp target teams distribute parallel for
  for (long i = 0; i < keys; ++i) {
#pragma omp atomic
    ++bins[key[i] % kWideBins];
  }
}

// With few bins, each team first counts in its own memory.
static void team_histogram(unsigned *bins, const unsigned *key, long keys) {
#pragma omp target teams distribute
  for (long first = 0; first < keys; first += kChunk) {
    unsigned own[kNarrowBins];
#pragma omp parallel
    {
#pragma omp for
      for (int bin = 0; bin < kNarrowBins; ++bin)
        own[bin] = 0;
#pragma omp for
      for (int i = 0; i < kChunk; ++i) {
#pragma omp atomic
        ++own[key[first + i] % kNarrowBins];
      }
#pragma omp for
      for (int bin = 0; bin < kNarrowBins; ++bin) {
#pragma omp atomic
        bins[bin] += own[bin];
      }
    }
  }
}

int main(int argc, char **argv) {
  const Problem p = make_problem(argc, argv);
#ifndef HOST_BASELINE
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  expect("device", !on_host);
#endif
  const int *row_start = p.row_start, *column = p.column;
  const double *value = p.value, *x = p.x;
  const unsigned *key = p.key;
  const Body *body = p.body;
  double *y = p.y;
  Body *pull = p.pull;
  unsigned *bins = p.bins;

#pragma omp target data map(from : y[ : p.rows])                                                   \
    map(to : row_start[ : p.rows + 1], column[ : p.entries], value[ : p.entries], x[ : p.rows])
  MEASURE("spmv", spmv(y, row_start, column, value, x, p.rows));
  expect("spmv", spmv_is_right(&p));

#pragma omp target data map(to : body[ : p.bodies]) map(from : pull[ : p.bodies])
  MEASURE("nbody", nbody(pull, body, p.bodies));
  expect("nbody", nbody_is_right(&p));

#pragma omp target data map(to : key[ : p.keys])
  {
#pragma omp target data map(bins[ : kWideBins])
    MEASURE("histogram", histogram(bins, key, p.keys));
    expect("histogram", histogram_is_right(&p, kWideBins));

    memset(bins, 0, kNarrowBins * sizeof *bins);
#pragma omp target data map(bins[ : kNarrowBins])
    MEASURE("team_histogram", team_histogram(bins, key, p.keys));
    expect("team_histogram", histogram_is_right(&p, kNarrowBins));
  }
  return 0;
}
