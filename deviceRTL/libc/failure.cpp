// assert, abort and traps. The first failure is left in the Output buffer and the kernel ends as
// if all were well: after a real trap, a driver lets nobody read that buffer.
#include "deviceRTL/libc/output.h"

namespace davit {
namespace {

[[gnu::noinline, gnu::cold]] void record(DeviceFailure kind, const char *message, const char *file,
                                         uint32_t line, const char *function, uint32_t team,
                                         uint32_t thread) {
  FailureReport *report = claim_failure(kind);
  if (!report)
    return;
  report->line = line;
  report->team = team;
  report->thread = thread;
  copy_text(report->message, message);
  copy_text(report->file, file);
  copy_text(report->function, function);
}

[[noreturn]] void stop(DeviceFailure kind, const char *message = nullptr,
                       const char *file = nullptr, uint32_t line = 0,
                       const char *function = nullptr) {
  record(kind, message, file, line, function, team_number(), hardware::thread_id());
  __davit_stop_thread();
}

} // namespace

void fail(const char *message) {
  record(DeviceFailure::Message, message, nullptr, 0, nullptr, team_number(),
         hardware::thread_id());
}

} // namespace davit

using davit::DeviceFailure;

extern "C" {

void __assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
  davit::stop(DeviceFailure::Assertion, condition, file, line, function);
}

void __davit_trap() { davit::stop(DeviceFailure::Trap); }
void abort() { davit::stop(DeviceFailure::Abort); }
void __davit_trap_at(const char *file, unsigned line) {
  davit::stop(DeviceFailure::Trap, nullptr, file, line);
}
void __davit_abort_at(const char *file, unsigned line) {
  davit::stop(DeviceFailure::Abort, nullptr, file, line);
}
void exit(int) { davit::stop(DeviceFailure::Message, "exit was called"); }
void __cxa_pure_virtual() {
  davit::stop(DeviceFailure::Message, "a pure virtual function was called");
}
void __cxa_bad_cast() { davit::stop(DeviceFailure::Message, "std::bad_cast was thrown"); }
void __cxa_bad_typeid() { davit::stop(DeviceFailure::Message, "std::bad_typeid was thrown"); }
void __cxa_throw_bad_array_new_length() {
  davit::stop(DeviceFailure::Message, "std::bad_array_new_length was thrown");
}

/// What davit-link makes of libc++'s variadic std::__libcpp_verbose_abort.
void __davit_verbose_abort(const char *format, const void *arguments) {
  const bool is_only_text = format[0] == '%' && format[1] == 's' && !format[2];
  davit::stop(DeviceFailure::Message,
              is_only_text ? *static_cast<const char *const *>(arguments) : format);
}
}

// libstdc++'s headers call these where the host would throw.
// NOLINTBEGIN(bugprone-std-namespace-modification,cert-dcl58-cpp)
namespace std {

#define DAVIT_THROW(name, ...)                                                                     \
  void __throw_##name(__VA_ARGS__) {                                                               \
    davit::stop(DeviceFailure::Message, "std::" #name " was thrown");                              \
  }
DAVIT_THROW(bad_alloc)
DAVIT_THROW(bad_array_new_length)
DAVIT_THROW(bad_cast)
DAVIT_THROW(bad_exception)
DAVIT_THROW(bad_function_call)
DAVIT_THROW(bad_typeid)
DAVIT_THROW(domain_error, const char *)
DAVIT_THROW(future_error, int)
DAVIT_THROW(invalid_argument, const char *)
DAVIT_THROW(ios_failure, const char *)
DAVIT_THROW(ios_failure, const char *, int)
DAVIT_THROW(length_error, const char *)
DAVIT_THROW(logic_error, const char *)
DAVIT_THROW(out_of_range, const char *)
DAVIT_THROW(overflow_error, const char *)
DAVIT_THROW(range_error, const char *)
DAVIT_THROW(runtime_error, const char *)
DAVIT_THROW(system_error, int)
DAVIT_THROW(underflow_error, const char *)

inline namespace __1 { // libc++'s
DAVIT_THROW(runtime_error, const char *)
DAVIT_THROW(system_error, int, const char *)
} // namespace __1

void terminate() { davit::stop(DeviceFailure::Message, "std::terminate was called"); }

void __glibcxx_assert_fail(const char *file, int line, const char *function,
                           const char *condition) {
  __assert_fail(condition, file, line, function);
}

} // namespace std
// NOLINTEND(bugprone-std-namespace-modification,cert-dcl58-cpp)

/// What davit-link makes of the variadic std::__throw_out_of_range_fmt.
extern "C" void __davit_throw_out_of_range(const char *format, const void *) {
  std::__throw_out_of_range(format);
}
