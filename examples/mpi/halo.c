// Diffusion along a ring that is divided among MPI ranks. Each rank keeps its piece on its own
// device, and only the cells at the two ends travel. No rank chooses a device: Davit gives the
// ranks on a node different default devices.
//
//   OMPI_CC=davit-cc mpicc -O3 -fopenmp --offload-arch=native halo.c -o halo -lm
//   mpirun -n 4 ./halo
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

enum { kCells = 256, kSteps = 40, kWaves = 7 };
static const double kRate = 0.25;

// Cells 1 to kCells are this rank's; 0 and kCells + 1 are copies of its neighbours' ends.
static double piece[kCells + 2], spare[kCells + 2];

static void exchange_ends(double *cells, int rank, int ranks) {
  const int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
#pragma omp target update from(cells[1 : 1])
#pragma omp target update from(cells[kCells : 1])
  MPI_Sendrecv(&cells[1], 1, MPI_DOUBLE, left, 0, &cells[kCells + 1], 1, MPI_DOUBLE, right, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(&cells[kCells], 1, MPI_DOUBLE, right, 1, &cells[0], 1, MPI_DOUBLE, left, 1,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp target update to(cells[0 : 1])
#pragma omp target update to(cells[kCells + 1 : 1])
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const double angle = 2 * M_PI * kWaves / ((double)ranks * kCells);
  for (int i = 1; i <= kCells; ++i)
    piece[i] = sin(angle * (rank * kCells + i));

  int on_device = 0;
#pragma omp target data map(tofrom : piece, on_device) map(alloc : spare)
  for (int step = 0; step < kSteps; ++step) {
    double *from = step % 2 ? spare : piece, *to = step % 2 ? piece : spare;
    exchange_ends(from, rank, ranks);
#pragma omp target teams distribute parallel for map(on_device)
    for (int i = 1; i <= kCells; ++i) {
      to[i] = from[i] + kRate * (from[i - 1] - 2 * from[i] + from[i + 1]);
      if (i == 1)
        on_device = !omp_is_initial_device();
    }
  }
  printf("Rank %d of %d ran on device %d of %d\n", rank, ranks, omp_get_default_device(),
         omp_get_num_devices());

  // A sine wave keeps its shape, and shrinks by the same factor in each step.
  const double factor = pow(1 - 2 * kRate * (1 - cos(angle)), kSteps);
  int wrong = !on_device;
  for (int i = 1; i <= kCells; ++i)
    wrong += !(fabs(piece[i] - factor * sin(angle * (rank * kCells + i))) < 1e-12);
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    puts(wrong ? "FAIL" : "PASS");
  MPI_Finalize();
  return wrong != 0;
}
