// Offloads around MPI_Finalize, which argv[1] puts in a different place each time.
#include "davit_test.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static const char *place = "";

static void offload(void) {
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  if (!on_device)
    abort();
}

static void finalize_if(const char *here) {
  if (strcmp(place, here) != 0)
    return;
  MPI_Finalize();
  offload();
  printf("finalized in %s\n", here);
}

static void at_exit(void) { finalize_if("atexit"); }
__attribute__((destructor)) static void at_unload(void) { finalize_if("destructor"); }

int main(int argc, char **argv) {
  // Each rank takes its own word, so that one job tries them all.
  atexit(at_exit);
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  place = argv[1 + rank % (argc - 1)];
  finalize_if("start");
  offload();
  if (strcmp(place, "abort") == 0)
    MPI_Abort(MPI_COMM_WORLD, 9);
  while (strcmp(place, "forever") == 0)
    offload();
  finalize_if("main");
}
