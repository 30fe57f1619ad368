// What the files of the stored program share. They use no templates of the C++ library and no
// math functions, so that the archive holds this project's code alone.
#pragma once

#include <omp.h>

#ifdef __cplusplus
extern "C" {
#endif

void expect(const char *what, long actual, long expected);
#define EXPECT(actual, expected) expect(#actual, (long)(actual), (long)(expected))

void check_debug_object(void);
void check_reductions(void);
void check_teams(void);
void check_tasks(void);
void check_calls(void);
void check_mapping(void);
/// Counts its calls in a variable of the library's own image. Returns -1 if it ran on the host.
long sum_in_shared_library(int n);

// Device code that one file defines and another uses, so that old and new objects can meet.
#pragma omp begin declare target
extern int shared_counter;
/// Every thread of a team calls these. Each holds a worksharing loop, and so a barrier.
void add_index_in_library(int *values, int n);
void double_in_main(int *values, int n);
int triple_in_debug_object(int value);
#pragma omp end declare target

#ifdef __cplusplus
}
#endif
