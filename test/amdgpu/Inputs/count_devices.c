#include <omp.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  const int devices = omp_get_num_devices();
  if (devices > 0) {
#pragma omp target
    puts("a kernel, so that the program has an image");
  }
  printf("%d devices, loaded ", devices);
  FILE *maps = fopen("/proc/self/maps", "r");
  for (char line[4200]; fgets(line, sizeof line, maps);)
    if (strstr(line, "libhsa-runtime64")) {
      fputs(strchr(line, '/'), stdout);
      break;
    }
  fclose(maps);
}
