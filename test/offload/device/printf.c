// Text from a device is what the host's printf would make, whole, and in order with the host's.
// RUN: %exe > out 2> err && FileCheck --match-full-lines --strict-whitespace %s < out
// RUN: grep -qx 'to stderr 3' err && test "$(grep -c '^item [0-9]* of many$' out)" = 100
#include "davit_test.h"

#include <stdarg.h>

static void print_twice(const char *format, ...) {
  va_list list;
  va_start(list, format);
  vprintf(format, list);
  va_end(list);
  va_start(list, format);
  vfprintf(stdout, format, list);
  va_end(list);
}

int main(int argc, char **argv) {
  int on_device = 0;
  char format[] = "made at run time: %d %s\n", unended[3] = {'a', 'b', 'c'};
  const char *missing = argv[argc];
  // clang-format off
  puts("before");
  //      CHECK:before
#pragma omp target map(on_device)
  {
    on_device = ON_DEVICE;
    char local[] = "stack";
    printf("%d %i %u %x %#o %c %%\n", -1, 2, 3000000000U, 255, 8, 'z');
    // CHECK-NEXT:-1 2 3000000000 ff 010 z %
    printf("%hhd %hu %ld %llx %zu %d\n", (signed char)-3, (unsigned short)65535, -(1L << 40), ~0ULL, sizeof(long), 6);
    // CHECK-NEXT:-3 65535 -1099511627776 ffffffffffffffff 8 6
    printf("%d %f %.2e %g %a %+08.2lf\n", 1, 1.5F, 12345.678, 1e-10, 0.5, 3.14159);
    // CHECK-NEXT:1 1.500000 1.23e+04 1e-10 0x1p-1 +0003.14
    printf("<%5d|%-5d|%05d|%*d|%*d|%.*f|%.*d>\n", 1, 2, 3, 4, 4, -4, 5, 1, 6.25F + 0.01F, -1, 0);
    // CHECK-NEXT:<    1|2    |00003|   4|5   |6.3|0>
    printf("<%s|%7s|%-7s|%.2s|%.*s|%s|%s|%p>\n", "literal", local, local, unended, 3, unended, "", missing, (void *)16);
    // CHECK-NEXT:<literal|  stack|stack  |ab|abc||(null)|0x10>
    printf("%d %.19Lf %Lg %s\n", 1, 1 + 0x1p-62L, 1e4000L, local);
    // CHECK-NEXT:1 1.0000000000000000002 1e+4000 stack
    printf(format, 7, local);
    // CHECK-NEXT:made at run time: 7 stack
    print_twice("listed %d %.1f %s\n", 1, 2.5, local);
    // CHECK-NEXT:listed 1 2.5 stack
    // CHECK-NEXT:listed 1 2.5 stack
    printf("no arguments, ");
    putchar('c');
    fputs(" and ", stdout);
    puts("100%d");
    // CHECK-NEXT:no arguments, c and 100%d
    fprintf(stderr, "to stderr %d\n", 3);
  }
  puts("between");
  // CHECK-NEXT:between
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 100; ++i)
    printf("item %d of %s\n", i, "many");
  // CHECK-COUNT-100:item {{[0-9]+}} of many
  return test_result(on_device);
  // CHECK-NEXT:PASS
  // clang-format on
}
