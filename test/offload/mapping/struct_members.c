// Separate members of one struct can be mapped with different map types, and a whole struct with a
// member section. Members that are unmapped or mapped only to the device keep their host values;
// alignment is kept.
// XFAIL: sanitize
// WHY: It reads stale copies on purpose.
#include <omp.h>
#include <stdint.h>
#include <stdio.h>

struct Record {
  char tag;
  int in[3];
  int gap;
  double out[2];
  int *extra;
  int tail;
};

int main(void) {
  int extra[2] = {5, 6}, host = 1, misaligned = 1;
  struct Record s = {'t', {1, 2, 3}, 77, {0, 0}, extra, 88};
#pragma omp target map(to : s.in) map(from : s.out, host, misaligned)
  {
    host = omp_is_initial_device();
    volatile uintptr_t address = (uintptr_t)s.out;
    misaligned = address % _Alignof(double) != 0;
    s.out[0] = s.in[0] + s.in[1];
    s.out[1] = s.in[2];
    s.in[0] = -1;
  }
  if (host)
    return puts("FAIL: region ran on the host"), 1;
  if (misaligned)
    return puts("FAIL: member is misaligned on the device"), 1;
  if (s.out[0] != 3 || s.out[1] != 3 || s.in[0] != 1 || s.gap != 77 || s.tag != 't' || s.tail != 88)
    return puts("FAIL: separate members"), 1;
#pragma omp target map(tofrom : s, s.extra[0 : 2])
  {
    s.gap += s.extra[0];
    s.tail += s.extra[1];
    s.extra[1] = 60;
  }
  if (s.gap != 82 || s.tail != 94 || s.extra != extra || extra[1] != 60)
    return puts("FAIL: whole struct with a member section"), 1;
  if (omp_target_is_present(&s.in, omp_get_default_device()))
    return puts("FAIL: still mapped"), 1;
  puts("PASS");
  return 0;
}
