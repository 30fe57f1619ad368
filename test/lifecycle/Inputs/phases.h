// Offloads in every phase of one module's life, each time with a kernel not launched before, and
// prints the phase. All phases before the one that FIRST_PHASE names are left out.
#pragma once

#include "offload.h"

#define QUOTE(name) #name
#define TEXT_OF(name) QUOTE(name)

// Clang names a region after its function, so each module's functions need names of their own.
namespace MODULE {

enum Phase { ElfConstructor, Constructor, Body, ThreadLocal, AtExit, Destructor, ElfDestructor };

int visits_on_device = 0;
#pragma omp declare target(visits_on_device)
/// Destroyed on the device only after the last phase of every module.
struct Witness {
  volatile bool alive = true;
  ~Witness() { alive = false; }
};
Witness witness;
#pragma omp declare target(witness)
int visits = 0;
int *kept = nullptr; // Mapped from the first phase to the last.
void *raw = nullptr;

template <Phase Now> void visit(const char *name) {
  const char *first = getenv("FIRST_PHASE");
  if (first && strcmp(first, name) != 0)
    return;
  unsetenv("FIRST_PHASE");

  if (!kept) {
    kept = new int(0);
#pragma omp target enter data map(to : kept[0 : 1])
    raw = omp_target_alloc(256, omp_get_default_device());
    REQUIRE(raw);
  }
  int *cell = kept;
  int seen = -1;
#pragma omp target map(from : seen) map(present, alloc : cell[0 : 1])
  {
    ++cell[0];
    seen = omp_is_initial_device() || !witness.alive ? -1 : (100 * Now) + ++visits_on_device;
  }
  REQUIRE(seen == (100 * Now) + ++visits);
#pragma omp target update from(cell[0 : 1])
  REQUIRE(*cell == visits);
  puts(name);
}

void let_go() {
  if (int *cell = kept) {
#pragma omp target exit data map(delete : cell[0 : 1])
    omp_target_free(raw, omp_get_default_device());
    delete cell;
    kept = nullptr;
    visits = 0;
#pragma omp target
    visits_on_device = 0;
  }
}

struct Static {
  Static() { visit<Constructor>(TEXT_OF(MODULE) " constructor"); }
  ~Static() {
    visit<Destructor>(TEXT_OF(MODULE) " destructor");
    let_go();
  }
} static_object;

struct PerThread {
  ~PerThread() { visit<ThreadLocal>(TEXT_OF(MODULE) " thread-local destructor"); }
};

[[gnu::constructor]] void enter() { visit<ElfConstructor>(TEXT_OF(MODULE) " ELF constructor"); }

[[gnu::destructor]] void leave() {
  visit<ElfDestructor>(TEXT_OF(MODULE) " ELF destructor");
  let_go();
}

void run() {
  // Registered before any use, so that all a driver registers is due earlier.
  atexit([] { visit<AtExit>(TEXT_OF(MODULE) " atexit"); });
  static thread_local PerThread per_thread;
  visit<Body>(TEXT_OF(MODULE) " body");
}

} // namespace MODULE

extern "C" void ENTRY() { MODULE::run(); }
