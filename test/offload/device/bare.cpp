// ompx_bare kernels get exactly the grid that they ask for, and ompx.h describes it.
// BUILD: %cxx -O2 -fopenmp-extensions %s -o %exe
// UNSUPPORTED: host || host-libomp22 || nvidia-opencl
// WHY: Clang accepts ompx_bare only for GPU targets; NVIDIA's OpenCL has no dynamic team memory.
#include "device_test.h"

#include <ompx.h>

int main() {
  constexpr int kThreads = 4 * 3 * 2, kTeams = 2 * 3;
  int cells[kTeams][kThreads] = {}, mirrored[kTeams][kThreads] = {};
#pragma omp target teams ompx_bare num_teams(2, 3, 1) thread_limit(4, 3, 2)                        \
    ompx_dyn_cgroup_mem(kThreads * sizeof(int))
  {
    using namespace ompx;
    EXPECT(block_dim_x() == 4 && block_dim_y() == 3 && block_dim_z() == 2);
    EXPECT(grid_dim_x() == 2 && grid_dim_y() == 3 && grid_dim_z() == 1);
    const int team = block_id_y() * 2 + block_id_x();
    const int thread = (thread_id_z() * 3 + thread_id_y()) * 4 + thread_id_x();
    if (team + thread == 0)
      NOTE_DEVICE();
    int *shared = static_cast<int *>(llvm_omp_target_dynamic_shared_alloc());
    shared[thread] = team * 100 + thread;
    ++cells[team][thread];
    sync_block();
    mirrored[team][thread] = shared[kThreads - 1 - thread];
  }
  for (int team = 0; team < kTeams; ++team)
    for (int thread = 0; thread < kThreads; ++thread) {
      CHECK_EQ(cells[team][thread], 1);
      CHECK_EQ(mirrored[team][thread], team * 100 + kThreads - 1 - thread);
    }
  return device_result();
}
