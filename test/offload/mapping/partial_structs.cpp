// A kernel can use a struct of which only some members, or only their targets, were mapped.
// BUILD: %cxx -O2 %s -o %exe
// RUN: passes %exe 2>err && not grep warning err
// RUN: %if host %{ %exe large 2>&1 | FileCheck %s %}
#include "davit_test.h"

namespace {

constexpr int kCount = 4;
int on_device;

struct Grid {
  int *density;
  int cells = kCount;
  int *energy;
  int step = 1, total = 0;

  void enter() {
#pragma omp target enter data map(to : density[ : cells], step)
  }
  int weigh() {
#pragma omp target
    total = density[cells - 1] * step;
    return total;
  }
  void exit() {
#pragma omp target exit data map(release : density[ : cells], step)
  }
};

/// Once it is mapped, the host's arrays are spoilt, so a kernel that reads them shows.
struct Arrays {
  int density[kCount] = {1, 2, 3, 4}, energy[kCount] = {10, 20, 30, 40};
  Grid grid() { return {.density = density, .energy = energy}; }
  void spoil() {
    for (int i = 0; i < kCount; ++i)
      density[i] = energy[i] = -1;
  }
};

bool present(const void *address) {
  return omp_target_is_present(address, omp_get_default_device());
}

int sum_by_reference(Grid &grid) {
  int sum = 0;
#pragma omp target map(from : sum, on_device)
  {
    sum = grid.total = (grid.density[grid.cells - 1] + grid.energy[1]) * grid.step;
    on_device = ON_DEVICE;
  }
  return sum;
}

int sum_by_pointer(Grid *grid) {
  int sum = 0;
#pragma omp target map(from : sum)
  sum = grid->total = (grid->density[grid->cells - 1] + grid->energy[1]) * grid->step;
  return sum;
}

void some_members_are_present() {
  Arrays arrays;
  Grid grid = arrays.grid();
  grid.step = 2;
#pragma omp target data map(to : grid.density[ : kCount], grid.energy[1 : 2], grid.step)
  {
    arrays.spoil();
    grid.step = 100;
    CHECK(sum_by_reference(grid) == 48 && grid.total == 48);
    grid.cells = 2;
    CHECK(sum_by_pointer(&grid) == 44 && grid.total == 44);
    CHECK(grid.density == arrays.density && grid.step == 100 && !present(&grid.cells));
    // A member that is mapped later has its own value, for as long as it is mapped.
#pragma omp target data map(to : grid.cells)
    {
      grid.cells = 1;
      CHECK_EQ(sum_by_pointer(&grid), 44);
    }
    CHECK_EQ(sum_by_pointer(&grid), 42);
  }
  CHECK(!present(&grid.step) && !present(arrays.density));
}

void only_targets_are_present() {
  Arrays arrays;
  Grid grid = arrays.grid(), *pointer = &grid;
#pragma omp target enter data map(to : pointer->density[ : kCount])
#pragma omp target enter data map(to : pointer->energy[ : kCount])
  arrays.spoil();
  CHECK(!present(&grid));
  CHECK_EQ(sum_by_reference(grid), 24);
  CHECK_EQ(sum_by_pointer(&grid), 24);
  grid.density = arrays.energy, grid.energy = arrays.density;
  CHECK_EQ(sum_by_pointer(&grid), 42);
#pragma omp target data map(grid)
  CHECK_EQ(sum_by_pointer(&grid), 42);
  CHECK(grid.density == arrays.energy);
#pragma omp target exit data map(delete : pointer->density[ : kCount], pointer->energy[ : kCount])

  // With its targets gone, a pointer is a value like any other.
  const int *seen = nullptr;
#pragma omp target map(to : grid, arrays.energy) map(from : seen)
  seen = grid.density;
  CHECK(seen == arrays.energy);
}

void the_region_maps_them_itself() {
  Arrays arrays;
  Grid grid = arrays.grid(), *pointer = &grid;
#pragma omp target map(pointer->density[ : kCount])
  pointer->density[0] = ON_DEVICE ? pointer->cells : 0;
#pragma omp target map(grid.energy[ : kCount], grid.step)
  grid.energy[0] = grid.cells + grid.step++;
  CHECK(arrays.density[0] == kCount && arrays.energy[0] == kCount + 1 && grid.step == 2);
}

void members_of_this() {
  Arrays arrays;
  Grid grid = arrays.grid();
  grid.step = 3;
  grid.enter();
  arrays.spoil();
  grid.step = 100;
  CHECK_EQ(grid.weigh(), 12);
  grid.exit();
}

void chains_and_arrays() {
  struct Domain {
    int scale;
    Grid *grid;
  };
  Arrays first, second;
  Grid grids[2] = {first.grid(), second.grid()}, *all = grids;
  Domain domain{2, &grids[1]}, *pointer = &domain;
  int sums[3] = {};
#pragma omp target data map(to : domain.grid->density[ : kCount], all[0].density[ : kCount])
  {
    first.spoil(), second.spoil();
#pragma omp target map(sums)
    sums[0] = pointer->scale * pointer->grid->density[2];
#pragma omp target map(sums)
    sums[1] = domain.scale * domain.grid->density[3];
#pragma omp target map(sums)
    sums[2] = all[0].density[0] + all[1].density[1];
  }
  CHECK(sums[0] == 6 && sums[1] == 8 && sums[2] == 3);

  // The outer struct is present, having been mapped before the array and then after it.
  Arrays third;
  grids[1] = third.grid();
  const auto last_cell = [&] {
    int value = 0;
#pragma omp target map(from : value)
    value = pointer->grid->density[pointer->grid->cells - 1];
    return value;
  };
#pragma omp target data map(to : domain)
  {
#pragma omp target enter data map(to : domain.grid->density[ : kCount])
    third.spoil();
    CHECK_EQ(last_cell(), 4);
  }
#pragma omp target data map(to : domain)
  CHECK_EQ(last_cell(), 4);
#pragma omp target exit data map(release : domain.grid->density[ : kCount])
}

void threads_share_one() {
  Arrays arrays;
  Grid grid = arrays.grid(), *pointer = &grid;
#pragma omp target data map(to : grid.density[ : kCount]) map(grid.total)
#pragma omp parallel for num_threads(4)
  for (int i = 0; i < 40; ++i) {
#pragma omp target
#pragma omp atomic
    pointer->total += pointer->density[1];
  }
  CHECK_EQ(grid.total, 80);
}

void too_large_to_fill() {
  static struct {
    int unused[1 << 16], *values, scale;
  } table;
  int values[1] = {21}, result = 0;
  table.values = values, table.scale = 2;
#pragma omp target data map(to : table.values[ : 1], table.scale)
  {
    values[0] = 0;
    // CHECK: warning: a region uses 'table', a struct that is only partly on the device
    // CHECK: PASS
#pragma omp target map(from : result)
    result = table.values[0] * table.scale;
  }
  CHECK_EQ(result, 42);
}

} // namespace

int main(int argc, char **) {
  some_members_are_present();
  only_targets_are_present();
  the_region_maps_them_itself();
  members_of_this();
  chains_and_arrays();
  threads_share_one();
  if (argc > 1)
    too_large_to_fill();
  return test_result(on_device);
}
