#include "parts.h"

#pragma omp begin declare target
int from_archive(int x) { return x * 10 + counter++; }
#pragma omp end declare target
