// A library that offloads while it is opened, in use, and closed, if LIBRARY_MODE asks for that.
#include "Inputs/offload.h"

static int ticket = 100;
#pragma omp declare target(ticket)

static bool mode_has(const char *word) {
  const char *mode = getenv("LIBRARY_MODE");
  return mode && strstr(mode, word);
}

/// 101 on the first call after each load.
extern "C" int next_ticket() {
  int got = -1;
#pragma omp target map(from : got)
  got = omp_is_initial_device() ? -1 : ++ticket;
  return got;
}

extern "C" void deferred() { offload_deferred(5); }

static struct Static {
  Static() {
    if (mode_has("constructor"))
      offload_deferred(40);
  }
  ~Static() {
    if (mode_has("destructor"))
      offload(41);
  }
} static_object;
