// A kernel prints far more than the device's buffer holds. No line is lost or torn, and each
// thread's lines keep their order.
// RUN: passes %exe
#include "davit_test.h"

#include <string.h>
#include <unistd.h>

// A call's record holds its whole format, so these flags fill the buffer at little cost.
#define TIMES_32(text) TIMES_2(TIMES_2(TIMES_2(TIMES_2(TIMES_2(text)))))
#define TIMES_2(text) text text
enum { kThreads = 128, kLines = 200 };

int main(void) {
  int on_device = 0, next[kThreads] = {0};
  FILE *log = tmpfile();
  const int terminal = dup(1);
  dup2(fileno(log), 1);
  for (int lines = kLines; lines > 0; lines -= kLines - 1) {
    const int first = lines == kLines ? 0 : kLines;
#pragma omp target teams distribute parallel for map(on_device)
    for (int thread = 0; thread < kThreads; ++thread) {
      for (int line = first; line < first + lines; ++line)
        printf("%" TIMES_32(TIMES_32("-")) "d %d\n", thread, line);
      if (thread == 0)
        on_device = ON_DEVICE;
    }
  }
  fflush(stdout);
  dup2(terminal, 1);
  rewind(log);
  for (int thread, line; fscanf(log, "%d %d", &thread, &line) == 2;)
    CHECK(thread >= 0 && thread < kThreads && line == next[thread]++);
  for (int thread = 0; thread < kThreads; ++thread)
    CHECK_EQ(next[thread], kLines + 1);
  return test_result(on_device);
}
