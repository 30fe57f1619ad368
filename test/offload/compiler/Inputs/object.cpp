#include "parts.h"

#pragma omp begin declare target
int counter = 40;
const char *const names[2] = {"fore", "aft"};
static int step = 2; // The main file has another of this name.

int from_object(int x) { return from_archive(x) + step++; }
#pragma omp end declare target
