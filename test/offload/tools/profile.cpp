// The timeline and the table name awkward files and variables, and miss nothing at exit.
// BUILD: %cxx -O2 %s -o %exe
// RUN: LIBOMPTARGET_PROFILE='a "b".json' passes %exe
// RUN: python3 %S/Inputs/read_timeline.py 'a "b".json' | FileCheck %s --check-prefix=TIMELINE
// TIMELINE:      1 x host: target enter data at größe "1";\.cpp:100
// TIMELINE-NEXT: 1 x host: target exit data at größe "1";\.cpp:200
// TIMELINE-NEXT: 301 x host: target at größe "1";\.cpp:300
// TIMELINE-NEXT: 301 x kernel: Simulation::step():{{[0-9]+}} at größe "1";\.cpp:300
// TIMELINE-NEXT: 1 x to device: größe[0:1000] at größe "1";\.cpp:100, 4000 bytes
// TIMELINE-NEXT: 1 x to host: größe[0:1000] at größe "1";\.cpp:200, 4000 bytes

// RUN: davit-run --profile %exe 2>&1 | FileCheck %s --check-prefix=TABLE
// TABLE: total in kernel calls target region
// TABLE-NEXT: s 301 Simulation::step():{{[0-9]+}} at größe
// TABLE: time bytes copies GB/s variable
// TABLE-DAG: 3.9 KiB 1 {{[0-9.]+}} größe[0:1000] to device at größe "1";\.cpp:100
// TABLE-DAG: 3.9 KiB 1 {{[0-9.]+}} größe[0:1000] to host at größe "1";\.cpp:200

// RUN: LIBOMPTARGET_PROFILE=missing/x.json %exe 2>&1 | FileCheck %s --check-prefix=UNWRITABLE
// UNWRITABLE: missing/x.json cannot be written (No such file or directory)
// UNWRITABLE: PASS
#include "davit_test.h"

static int storage[1000];

// NOLINTBEGIN(readability-identifier-naming)
struct Simulation {
  Simulation() {
    int *größe = storage;
#line 100 "größe \"1\";\\.cpp"
#pragma omp target enter data map(to : größe[0 : 1000])
  }
  ~Simulation() {
    step();
    int *größe = storage;
#line 200
#pragma omp target exit data map(from : größe[0 : 1000])
    CHECK_EQ(größe[0], 301);
    test_result(größe[1]);
  }
  static void step() {
    int *data = storage;
#line 300
#pragma omp target
    {
      ++data[0];
      data[1] = ON_DEVICE;
    }
  }
} simulation;
// NOLINTEND(readability-identifier-naming)

int main() {
  for (int i = 0; i < 300; ++i)
    Simulation::step();
}
