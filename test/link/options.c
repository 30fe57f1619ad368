// davit-link's own options, as they are passed through davit-cc.
//
// DEFINE: %{link} = davit-cc -O2 -fopenmp --offload-arch=spirv64 -shared -fPIC %s -o %t -Xoffload-linker
// RUN: %{link} --remarks 2>&1 | FileCheck %s --check-prefix=ON
// RUN: %{link} --remarks -Xoffload-linker '--disable=SPMD-mode, loops' 2>&1 | FileCheck %s --check-prefix=OFF
// RUN: not %{link} --disable=spmd 2>&1 | FileCheck %s --check-prefix=NAME
// RUN: not %{link} --dumb=x 2>&1 | grep "unknown option '--dumb=x'; did you mean '--dump='"
// RUN: not %{link} -remarks 2>&1 | grep "did you mean '--remarks'"
// RUN: not davit-link --frobnicate 2>&1 | grep "unknown option '--frobnicate'"
//
// ON-DAG:  'rows' at line [[#@LINE+8]]{{.*}}: spmd-mode is used
// ON-DAG:  'waits' at line {{.*}}: hardware-barriers is not used, because a thread may wait
// OFF-DAG: 'rows' at line {{.*}}: spmd-mode is not used, because it is disabled
// OFF-DAG: 'rows' at line {{.*}}: loops is not used, because it is disabled
// NAME:    knows no optimisation 'spmd'
// NAME:    spmd-mode

void rows(int *a, int n) {
#pragma omp target teams distribute
  for (int y = 0; y < n; ++y) {
#pragma omp parallel for
    for (int x = 0; x < n; ++x)
      a[y * n + x] = x;
  }
}

void waits(volatile int *flag) {
#pragma omp target parallel
  while (!*flag) {
  }
}
