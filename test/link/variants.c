// What a kernel's specialised variant does without, and what is said about it.
//
// RUN: davit-cc -O3 -fopenmp --offload-arch=sm_90 -fPIC -c %s -o kernels.o -Rpass=davit -Rpass-missed=davit -Werror
// RUN: davit-cc -fopenmp -shared kernels.o -o library 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: davit-link --extract=module library
// RUN: for kernel in AXPY ROWS SOLVE WAVE ORBIT BITS; do \
// RUN:   sed -n "/entry.*_${kernel,,}_l[0-9]*_fast(/,/^}/p" module.sm_90.*.ptx | FileCheck %s --check-prefix=$kernel \
// RUN:     --implicit-check-not=div. --implicit-check-not=bar. --implicit-check-not=.local; done
//
// Remarks come only when they are asked for, and a link can ask.
// RUN: davit-cc -O3 -fopenmp --offload-arch=sm_90,gfx90a,spirv64 -ffast-math -fPIC -c %s -o fast.o
// RUN: davit-cc -fopenmp -shared fast.o -o fast 2>&1 | count 0
// RUN: davit-cc -fopenmp -shared fast.o -o fast -Rpass-missed=DAVIT 2>&1 | FileCheck %s --check-prefix=MISSED --implicit-check-not='is used'
// RUN: davit-link --extract=fast fast
// RUN: grep -q sin.approx.ftz fast.sm_90.*.ptx && grep -q ex2.approx.ftz fast.sm_90.*.ptx
// RUN: llvm-objdump -d fast.gfx90a.*.hsaco | grep -c v_sin_f32
// RUN: for module in fast.spirv64.*.spv; do spirv-dis $module; done | grep -c native_sin
#include <math.h>

// REMARK-DAG: variants.c:[[#@LINE+8]]: remark: the target region in 'axpy' {{.*}}: single-pass is used: {{.*}} [-Rpass=davit]
// AXPY:     .entry
// AXPY-NOT: .shared
// AXPY:     ld.global.nc
// AXPY:     st.global
// AXPY-NOT: bra
// AXPY:     ret
void axpy(float *y, const float *x, int rows, int columns) {
#pragma omp target teams distribute parallel for simd collapse(2) if (rows > 10)
  for (int row = 0; row < rows; ++row)
    for (int column = 0; column < columns; ++column)
      y[row * columns + column] += 3 * x[column];
}

// ROWS: ld.global.nc.v4
void rows(float *out, const float *points, int count, int threads) {
#pragma omp target teams distribute
  for (int i = 0; i < count; ++i) {
#pragma omp parallel num_threads(threads)
#pragma omp masked
    out[i] = points[4L * i] + points[4L * i + 1] + points[4L * i + 2] + points[4L * i + 3];
  }
}

// SOLVE: .entry
void solve(float *out, const float *in, int count) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; ++i) {
    float m[7][7];
    for (int r = 0; r < 7; ++r)
      for (int c = 0; c < 7; ++c)
        m[r][c] = in[(r * 7 + c) * count + i];
    for (int p = 0; p < 7; ++p)
      for (int r = p + 1; r < 7; ++r)
        for (int c = 6; c >= p; --c)
          m[r][c] = m[r][c] * m[p][p] - m[r][p] * m[p][c];
    out[i] = m[6][6];
  }
}

// WAVE:     .entry
// WAVE-NOT: {{lg2|ex2}}
void wave(float *out, const float *in, int count) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; ++i)
    out[i] = powf(in[i], 2);
}

struct Grid {
  float *cells;
  int count;
};

// REMARK-DAG: variants.c:[[#@LINE+4]]: remark: {{.*}}: single-pass is not used, because the loop's bounds are read from memory{{.*}} [-Rpass-missed=davit]
// REMARK-DAG: variants.c:[[#@LINE+3]]: remark: {{.*}}: read-only-loads is not used, because it writes through a pointer that it reads from memory
// MISSED:     variants.c:[[#@LINE+2]]: remark: {{.*}}: single-pass is not used
void damp(struct Grid *grid, const float *phase) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < grid->count; ++i)
    grid->cells[i] = sinf(phase[i]) * expf(-phase[i]);
}

// Four steps share one test of the count.
// ORBIT-COUNT-4: setp.{{.*}}.f32
void orbit(int *steps, const float *starts, int count) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; ++i) {
    int step = 0;
    for (float x = starts[i]; step < 100 && (x = x * x - 1.5F) < 4;)
      ++step;
    steps[i] = step;
  }
}

// BITS:     popc
// BITS-NOT: bra
// BITS:     st.global
void bits(unsigned *words, int count) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; ++i) {
    unsigned set = 0;
    for (unsigned word = words[i]; word; word &= word - 1)
      ++set;
    words[i] = set;
  }
}
