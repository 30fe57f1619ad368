// The algorithms of workloads.c by hand in CUDA, waiting wherever OpenMP waits.
#include "workloads.h"

constexpr int kBlock = 256;

void check(cudaError_t error) { expect(cudaGetErrorString(error), error == cudaSuccess); }

void finish() {
  check(cudaGetLastError());
  check(cudaStreamSynchronize(nullptr));
}

template <class T> T *upload(const T *from, size_t count) {
  T *to = nullptr;
  check(cudaMalloc(&to, count * sizeof(T)));
  check(cudaMemcpy(to, from, count * sizeof(T), cudaMemcpyDefault));
  return to;
}

template <class T> void download(T *to, const T *from, size_t count) {
  check(cudaMemcpy(to, from, count * sizeof(T), cudaMemcpyDefault));
}

__global__ void spmv(double *y, const int *row_start, const int *column, const double *value,
                     const double *x) {
  const int row = blockIdx.x * kBlock + threadIdx.x;
  double sum = 0;
  for (int k = row_start[row]; k < row_start[row + 1]; ++k)
    sum += value[k] * x[column[k]];
  y[row] = sum;
}

__global__ void nbody(Body *pull, const Body *body, int bodies) {
  const int i = blockIdx.x * kBlock + threadIdx.x;
  const Body self = body[i];
  float x = 0, y = 0, z = 0;
  for (int j = 0; j < bodies; ++j) {
    const Body other = body[j];
    const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    const float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 1e-3F);
    const float strength = other.mass * inverse * inverse * inverse;
    x += dx * strength, y += dy * strength, z += dz * strength;
  }
  pull[i] = Body{x, y, z, 0};
}

__global__ void histogram(unsigned *bins, const unsigned *key) {
  atomicAdd(&bins[key[blockIdx.x * long{kBlock} + threadIdx.x] % kWideBins], 1);
}

__global__ void team_histogram(unsigned *bins, const unsigned *key) {
  static_assert(kBlock == kNarrowBins);
  __shared__ unsigned own[kNarrowBins];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = threadIdx.x; i < kChunk; i += kBlock)
    atomicAdd(&own[key[blockIdx.x * long{kChunk} + i] % kNarrowBins], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

int main(int argc, char **argv) {
  const Problem p = make_problem(argc, argv);
  const int *row_start = upload(p.row_start, p.rows + 1), *column = upload(p.column, p.entries);
  const double *value = upload(p.value, p.entries), *x = upload(p.x, p.rows);
  const unsigned *key = upload(p.key, p.keys);
  const Body *body = upload(p.body, p.bodies);
  double *y = upload(p.y, p.rows);
  Body *pull = upload(p.pull, p.bodies);
  unsigned *wide = upload(p.bins, kWideBins), *narrow = upload(p.bins, kNarrowBins);

  MEASURE("spmv", spmv<<<p.rows / kBlock, kBlock>>>(y, row_start, column, value, x); finish());
  download(p.y, y, p.rows);
  expect("spmv", spmv_is_right(&p));

  MEASURE("nbody", nbody<<<p.bodies / kBlock, kBlock>>>(pull, body, p.bodies); finish());
  download(p.pull, pull, p.bodies);
  expect("nbody", nbody_is_right(&p));

  MEASURE("histogram", histogram<<<p.keys / kBlock, kBlock>>>(wide, key); finish());
  download(p.bins, wide, kWideBins);
  expect("histogram", histogram_is_right(&p, kWideBins));

  MEASURE("team_histogram", team_histogram<<<p.keys / kChunk, kBlock>>>(narrow, key); finish());
  download(p.bins, narrow, kNarrowBins);
  expect("team_histogram", histogram_is_right(&p, kNarrowBins));
  return 0;
}
