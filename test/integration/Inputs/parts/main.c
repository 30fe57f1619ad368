// Has no OpenMP of its own, so that any compiler builds it.
#include <stdio.h>

int first(void);
int second(void);

int main(void) {
  puts(first() == 1 && second() == 1 ? "PASS" : "FAIL");
  return 0;
}
