// The entry points that code built with -fsanitize=offload calls.
#include "libomptarget/sanitizer/sanitizer.h"

#include "libomptarget/api/call.h"
#include "libomptarget/sanitizer/tracker.h"

#include <cerrno>
#include <unistd.h>

using namespace davit;
using namespace davit::sanitizer;

namespace {

constinit std::atomic<bool> has_detached_task = false;

/// The program does not expect that an access changes errno.
template <class Work> void in_runtime(Work work) {
  const int error = errno;
  if (const Gate gate(Gate::Purpose::Bookkeeping); gate.entry() == Gate::Entry::Open)
    work();
  errno = error;
}

} // namespace

extern "C" {
[[gnu::visibility("default")]] constinit uint8_t *__tgt_sanitizer_shadow = nullptr;
}

/// Constructors call it, so the loader lets only one thread in.
DAVIT_API void __tgt_sanitizer_start() {
  Result<uint8_t *> shadow = start();
  if (!shadow.ok()) {
    log_line("error: ", "%s", shadow.status().text().c_str());
    _exit(1);
  }
  __tgt_sanitizer_shadow = *shadow;
}

DAVIT_API void __tgt_sanitizer_constructed() { forget_writes_to_variables(); }

DAVIT_API void __tgt_sanitizer_access(const void *pointer, uint64_t bytes, HostSite *site) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  uint8_t flags = 0;
  for (const uint8_t granule : host_shadow::of(address, bytes))
    flags |= granule;
  bool is_possible = true;
  if (flags & (site->access & kReads ? kCallOnRead : host_shadow::kAsk) && !site->is_reported)
    in_runtime([&] { is_possible = check_access(address, bytes, *site); });
  if (!is_possible)
    lifecycle::exit_with_failure();
  if (flags & kCallOnWrite && site->access & kWrites)
    host_shadow::note_write(address, bytes, *site);
}

DAVIT_API void __tgt_sanitizer_lend(const void *pointer) {
  in_runtime([&] { lend(reinterpret_cast<uintptr_t>(pointer)); });
}

DAVIT_API void __tgt_sanitizer_synchronise() { in_runtime(synchronise); }

DAVIT_API void __tgt_sanitizer_await(int32_t count, const Dependence *dependences) {
  in_runtime([&] { await({dependences, static_cast<size_t>(count)}); });
}

DAVIT_API void __tgt_sanitizer_call(const char *site) { routine_site = site; }
DAVIT_API void __tgt_sanitizer_return() { routine_site = nullptr; }

DAVIT_API void __tgt_sanitizer_detach() { has_detached_task = true; }

/// Whether a thread that has made a target task can wait for its tasks at once. It could not for
/// one whose event it has yet to fulfil.
DAVIT_API int __tgt_sanitizer_may_wait() { return !has_detached_task; }
