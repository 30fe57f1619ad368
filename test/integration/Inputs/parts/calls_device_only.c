int only_on_device(void);
#pragma omp declare target to(only_on_device)

static int anywhere(void) { return 0; }
#pragma omp begin declare variant match(device = {kind(nohost)})
static int anywhere(void) { return only_on_device(); }
#pragma omp end declare variant

int second(void) {
  int result = 0;
#pragma omp target map(from : result)
  result = anywhere();
  return result;
}
