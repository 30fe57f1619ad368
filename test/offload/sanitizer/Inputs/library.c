// Stands for MPI or BLAS: it is built without the sanitizer.
#include <stdlib.h>

static int *promised;

void fill(int *values, int count, int value) {
  for (int i = 0; i < count; ++i)
    values[i] = value;
}

void start_receiving(int *values) { promised = values; }
void finish_receiving(int count, int value) { fill(promised, count, value); }

void fill_on_device(int *values, int count, int value) {
#pragma omp target is_device_ptr(values)
  for (int i = 0; i < count; ++i)
    values[i] = value;
}

char *replace_on_device(char *block, int bytes) {
  char *other = NULL;
#pragma omp target is_device_ptr(block) map(from : other)
  {
    free(block);
    other = malloc(bytes);
  }
  return other;
}
