// Start-up, shutdown, and the checks on every call.
#include "test/drivers/hsa_sim/runtime.h"

#include "common/support/text.h"
#include "test/drivers/hsa_sim/model.h"

#include <cstdio>
#include <cstdlib>
#include <pthread.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" void *__dso_handle;
extern "C" int __real___cxa_atexit(void (*)(void *), void *, void *);
/// Drops the exit handlers of the LLVM code in this library, so that it can decode to the end.
extern "C" int __wrap___cxa_atexit(void (*)(void *), void *, void *) { return 0; }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace davit::sim {
namespace {

struct State {
  std::mutex mutex;
  std::mutex start_and_stop;
  unsigned users = 0;
  bool started_before = false;
  bool forked_while_open = false;
  bool statics_destroyed = false;
  uint64_t last_handle = 0x5100'0000;
  uint64_t failable_calls = 0;
};

State &state() { return immortal<State>(); }

void report(const char *format, va_list arguments) {
  std::fprintf(stderr, "hsa-sim: %s\n", format_list(format, arguments).c_str());
}

void check_process(const char *call) {
  if (state().forked_while_open)
    fatal("%s in a forked child", call);
  if (state().statics_destroyed)
    fatal("%s after the runtime's static objects were destroyed", call);
}

void first_start() {
  pthread_atfork(nullptr, nullptr, [] { state().forked_while_open |= state().users > 0; });
  // ROCr makes statics during hsa_init, which therefore die before the program's own.
  if (number_from("HSA_SIM_LATE_STATICS"))
    __real___cxa_atexit([](void *) { state().statics_destroyed = true; }, nullptr,
                        static_cast<void *>(&__dso_handle));
}

} // namespace

uint64_t number_from(const char *variable) {
  const char *text = std::getenv(variable);
  return parse_number(text ? text : "").value_or(0);
}

void fatal(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(format, arguments);
  va_end(arguments);
  std::abort();
}

void note(const char *format, ...) {
  static const bool tracing = number_from("HSA_SIM_TRACE") != 0;
  if (!tracing)
    return;
  va_list arguments;
  va_start(arguments, format);
  report(format, arguments);
  va_end(arguments);
}

bool xnack_enabled() {
  static const bool enabled = number_from("HSA_XNACK") == 1 && !model().lacks_xnack;
  return enabled;
}

Lock lock_runtime() { return Lock(state().mutex); }

Lock enter(const char *call) {
  check_process(call);
  Lock lock = lock_runtime();
  if (state().users == 0)
    fatal("%s %s", call, state().started_before ? "after hsa_shut_down" : "before hsa_init");
  return lock;
}

bool told_to_fail(const char *call) {
  static const uint64_t chosen = number_from("HSA_SIM_FAIL_CALL");
  if (++state().failable_calls != chosen)
    return false;
  note("failing %s", call);
  return true;
}

uint64_t fresh_handle() { return state().last_handle += 64; }

void Leaks::add(size_t count, const char *kind) {
  if (count > 0)
    lines.push_back(formatted("%zu x %s", count, kind));
}

} // namespace davit::sim

using namespace davit::sim;

hsa_status_t hsa_init() {
  check_process("hsa_init");
  const std::scoped_lock lock(state().start_and_stop, state().mutex);
  if (told_to_fail())
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  if (!state().started_before)
    first_start();
  state().started_before = true;
  if (state().users++ == 0)
    note("started");
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_shut_down() {
  check_process("hsa_shut_down");
  const std::scoped_lock alone(state().start_and_stop);
  Lock lock = enter();
  if (state().users == 1) {
    Leaks leaks;
    shut_down_queues(leaks);
    shut_down_copies(lock, leaks);
    shut_down_signals(lock, leaks);
    shut_down_loader(leaks);
    shut_down_memory(leaks);
    if (!leaks.lines.empty() && !number_from("HSA_SIM_ALLOW_LEAKS"))
      fatal("leaked at hsa_shut_down: %s", davit::joined(leaks.lines, ", ").c_str());
    note("shut down");
  }
  --state().users;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_status_string(hsa_status_t status, const char **text) {
  switch (int{status}) {
#define DAVIT_NAME_STATUS(name)                                                                    \
  case name:                                                                                       \
    return answer<const char *>(static_cast<void *>(text), #name)
    DAVIT_NAME_STATUS(HSA_STATUS_SUCCESS);
    DAVIT_NAME_STATUS(HSA_STATUS_ERROR);
    DAVIT_NAME_STATUS(HSA_STATUS_ERROR_EXCEPTION);
    DAVIT_NAME_STATUS(HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
    DAVIT_NAME_STATUS(HSA_STATUS_ERROR_INVALID_ALLOCATION);
    DAVIT_NAME_STATUS(HSA_STATUS_ERROR_INVALID_ARGUMENT);
    DAVIT_NAME_STATUS(HSA_STATUS_ERROR_INVALID_CODE_OBJECT);
    DAVIT_NAME_STATUS(HSA_STATUS_ERROR_INVALID_SYMBOL_NAME);
    DAVIT_NAME_STATUS(HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION);
    DAVIT_NAME_STATUS(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    DAVIT_NAME_STATUS(HSA_STATUS_ERROR_VARIABLE_UNDEFINED);
#undef DAVIT_NAME_STATUS
  default:
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}
