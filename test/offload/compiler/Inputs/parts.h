#pragma once

#pragma omp begin declare target
extern int counter;
extern const char *const names[2];
int from_object(int x);
int from_archive(int x);
#pragma omp end declare target

/// Runs a region of the shared library's own image, and returns how often it has.
int run_in_shared_library();
