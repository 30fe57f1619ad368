#include "plugins/host/call.h"

#include "plugins/host/own_threads.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <tuple>

namespace davit::host_plugin {
namespace {

constexpr uint32_t kInRegisters = 6;
constexpr uint32_t kFewArguments = 16;
constexpr uint32_t kMaxArguments = 4096;

/// The x86-64 ABI puts a large struct on the stack exactly where integer arguments after the sixth
/// go, and a function ignores arguments beyond its own. So one signature fits every kernel.
template <uint32_t Capacity>
[[gnu::noinline]] __attribute__((no_sanitize("undefined"))) void call(void *function,
                                                                      const davit_launch &launch) {
  uint64_t first[kInRegisters] = {};
  struct Rest {
    uint64_t words[Capacity - kInRegisters];
  } rest;
  for (uint32_t i = 0; i < launch.argument_count; ++i)
    std::memcpy(i < kInRegisters ? &first[i] : &rest.words[i - kInRegisters], launch.arguments[i],
                sizeof(uint64_t));
  using Function = void(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, Rest);
  reinterpret_cast<Function *>(function)(first[0], first[1], first[2], first[3], first[4], first[5],
                                         rest);
}

void call(const davit_kernel &kernel, const davit_launch &launch) {
  if (launch.argument_count <= kFewArguments)
    call<kFewArguments>(kernel.function, launch);
  else
    call<kMaxArguments>(kernel.function, launch);
}

/// The settings with which libomp starts a thread: those of a device that has run nothing yet.
Result<Libomp::Controls> initial_controls(const Libomp &libomp) {
  static constinit std::atomic<const Libomp::Controls *> initial = nullptr;
  if (!initial) [[unlikely]] {
    auto read = std::make_unique<Libomp::Controls>();
    // That thread stays: libomp would keep it from ending until its helper threads' tasks have.
    DAVIT_TRY(run_on_own_thread(libomp.stack_bytes(), [&] {
      libomp.unbind_this_thread();
      *read = libomp.controls();
    }));
    if (const Libomp::Controls *none = nullptr; initial.compare_exchange_strong(none, read.get()))
      std::ignore = read.release();
  }
  return *initial;
}

} // namespace

Status call_kernel(const davit_kernel &kernel, const davit_launch &launch) {
  const uint32_t count = launch.argument_count;
  if (count > kMaxArguments)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the region uses %u variables, and the host device takes %u; gather some of "
                   "them in a struct",
                   count, kMaxArguments);
  if (std::any_of(launch.argument_sizes, launch.argument_sizes + count,
                  [](size_t size) { return size != sizeof(uint64_t); }))
    return failure(DAVIT_ERROR_UNSUPPORTED, "each argument of a host kernel must have 8 bytes");

  if (!kernel.libomp) {
    call(kernel, launch);
    return {};
  }
  const Libomp &libomp = *kernel.libomp;
  const Libomp::Controls initial = DAVIT_UNWRAP(initial_controls(libomp));
  const auto run = [&] {
    const Libomp::Controls outer = libomp.controls();
    if (outer != initial)
      libomp.set_controls(initial);
    call(kernel, launch);
    if (outer != initial || libomp.may_set_controls())
      libomp.set_controls(outer);
  };
  if (!libomp.can_stand_for_initial_thread() || libomp.stack_bytes() > main_stack_bytes())
    return run_on_own_thread(libomp.stack_bytes(), [&] {
      libomp.unbind_this_thread();
      run();
    });
  run();
  return {};
}

} // namespace davit::host_plugin
