// Both libraries of two_definitions.c.
#pragma omp begin declare target
int counter = 1;
#pragma omp end declare target

int *add(int amount) {
  int *address = 0;
#pragma omp target map(from : address)
  {
    counter += amount;
    address = &counter;
  }
  return address;
}
