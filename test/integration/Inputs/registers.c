// Stands for a binary with device code, which tells its runtime so as it is loaded.
#include <stdio.h>

#ifndef NO_IMAGE
void __tgt_register_lib(void *descriptor);

__attribute__((constructor)) static void register_images(void) {
  static void *descriptor[4];
  __tgt_register_lib(descriptor);
}
#endif

int main(void) {
  int is_done = 0;
#pragma omp target map(from : is_done)
  is_done = 1;
  return is_done && puts("ran") < 0;
}
