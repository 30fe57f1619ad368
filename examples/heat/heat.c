// Heat spreads through a square plate from one hot edge. The same explicit scheme runs on the
// device and on the host, and the two answers are compared.
//
//   davit-cc -O3 -fopenmp --offload-arch=native heat.c -o heat -lm && ./heat [SIZE [STEPS]]
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

// An extension of Davit's. As a weak symbol it leaves the program portable to other runtimes.
__attribute__((weak)) const char *ompx_get_device_name(int device);

static inline double next_temperature(const double *plate, long size, long cell) {
  const double around = plate[cell - size] + plate[cell - 1] + plate[cell + 1] + plate[cell + size];
  return plate[cell] + 0.2 * (around - 4 * plate[cell]);
}

// Two steps a round, so that the result ends up in `plate`.
static void solve_on_device(double *plate, double *spare, long size, long rounds) {
#pragma omp target data map(tofrom : plate[0 : size * size]) map(to : spare[0 : size * size])
  for (long step = 0; step < 2 * rounds; ++step) {
    const double *from = step % 2 ? spare : plate;
    double *to = step % 2 ? plate : spare;
#pragma omp target teams distribute parallel for collapse(2)
    for (long row = 1; row < size - 1; ++row)
      for (long column = 1; column < size - 1; ++column)
        to[row * size + column] = next_temperature(from, size, row * size + column);
  }
}

static void solve_on_host(double *plate, double *spare, long size, long rounds) {
  for (long step = 0; step < 2 * rounds; ++step) {
    const double *from = step % 2 ? spare : plate;
    double *to = step % 2 ? plate : spare;
#pragma omp parallel for
    for (long row = 1; row < size - 1; ++row)
      for (long column = 1; column < size - 1; ++column)
        to[row * size + column] = next_temperature(from, size, row * size + column);
  }
}

static double *new_plate(long size) {
  double *plate = calloc(size * size, sizeof *plate);
  if (!plate) {
    fprintf(stderr, "heat: there is no memory for a plate of that size\n");
    exit(1);
  }
  for (long column = 0; column < size; ++column)
    plate[column] = 100;
  return plate;
}

int main(int argc, char **argv) {
  const long size = argc > 1 ? atol(argv[1]) : 1024;
  const long rounds = (argc > 2 ? atol(argv[2]) : 400) / 2;
  if (size < 3 || size > 100000 || rounds < 1) {
    fprintf(stderr, "usage: heat [SIZE from 3 to 100000 [STEPS from 2]]\n");
    return 2;
  }

  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = !omp_is_initial_device();
  if (!on_device) {
    fprintf(stderr, "heat: no device can run this program; davit-info %s says why\n", argv[0]);
    return 1;
  }
  const int device = omp_get_default_device();
  printf("Device %d of %d: %s\n", device, omp_get_num_devices(),
         ompx_get_device_name ? ompx_get_device_name(device) : "unnamed");

  double *plate = new_plate(size), *expected = new_plate(size);
  double *spare = new_plate(size), *host_spare = new_plate(size);
  // One round of each is left out of the timing: on first use, a driver compiles the kernel.
  solve_on_device(plate, spare, size, 1);
  solve_on_host(expected, host_spare, size, 1);
  const double start = omp_get_wtime();
  solve_on_device(plate, spare, size, rounds);
  const double middle = omp_get_wtime();
  solve_on_host(expected, host_spare, size, rounds);
  printf("%ld steps on %ld x %ld cells: %.1f ms on the device, %.1f ms on the host\n", 2 * rounds,
         size, size, 1e3 * (middle - start), 1e3 * (omp_get_wtime() - middle));

  long wrong = 0;
  for (long cell = 0; cell < size * size; ++cell)
    wrong += !(fabs(plate[cell] - expected[cell]) < 1e-9);
  printf("%ld cells differ from the host's answer\n%s\n", wrong, wrong ? "FAIL" : "PASS");
  free(plate), free(expected), free(spare), free(host_spare);
  return wrong != 0;
}
