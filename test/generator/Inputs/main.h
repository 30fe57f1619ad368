// The end of every generated file. Usage: PROGRAM [FIRST_SEED [SECONDS_FOR_EACH]]
// With -DHOST_ONLY it prints the host's results and offloads nothing.
int main(int argc, char **argv) {
  const long first = argc > 1 ? atol(argv[1]) : 0;
  const int seconds = argc > 2 ? atoi(argv[2]) : 0;
  int count = 0, agreed = 0;
  // After a crash, the unfinished line shows the seed and the side that it was on.
  setvbuf(stdout, NULL, _IONBF, 0);
  alarm(seconds);
  in_device_memory = 1;
#pragma omp target update to(in_device_memory)
  in_device_memory = 0;

  for (size_t i = 0; i < sizeof programs / sizeof *programs; ++i) {
    const Program *program = &programs[i];
    if (program->seed < first)
      continue;
    alarm(seconds);
    printf("seed %ld (%s): host ", program->seed, program->kind);
    const uint64_t input = mix(program->seed), expected = program->run(input, 0);
#ifdef HOST_ONLY
    printf("%016lx\n", expected);
#else
    printf("%016lx, device ", expected);
    const uint64_t actual = program->run(input, 1);
    printf("%016lx: %s\n", actual, actual == expected ? "agrees" : "differs");
    ++count;
    agreed += actual == expected;
#endif
  }
#ifndef HOST_ONLY
  printf("%d of %d agree\n", agreed, count);
#endif
  return agreed != count;
}
