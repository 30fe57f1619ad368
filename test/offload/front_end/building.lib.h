// An indirect function of which each file has its own copy.
#pragma once

#pragma omp begin declare target indirect
static int twice(int n) { return 2 * n; }
#pragma omp end declare target

int (*other_twice(void))(int);
