/* Adds the device routines of OpenMP 6.0 that Clang's header lacks. */
#include_next <omp.h>

#ifndef DAVIT_OMP_H
#define DAVIT_OMP_H

#ifdef __cplusplus
extern "C" {
#endif

extern int omp_get_max_progress_width(int);
extern int omp_get_device_num_teams(int);
extern void omp_set_device_num_teams(int, int);
extern int omp_get_device_teams_thread_limit(int);
extern void omp_set_device_teams_thread_limit(int, int);

#ifdef __cplusplus
}
#endif

#endif
