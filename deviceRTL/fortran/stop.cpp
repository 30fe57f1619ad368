// `stop`, `error stop` and run-time errors. Each ends the kernel as a failure does.
#include "common/abi/fortran_abi.h"
#include "deviceRTL/fortran/library.h"
#include "deviceRTL/libc/output.h"

namespace davit::fortran {
namespace {

struct Ending {
  DeviceFailure kind;
  int line_or_code;
  uint32_t stop_flags = 0;
  const char *text = nullptr;
  uint64_t length = FailureReport::kTextBytes;
  const char *file = nullptr;
};

[[gnu::noinline, gnu::cold]] void record(DeviceFailure kind, int line_or_code, uint32_t stop_flags,
                                         const char *text, uint64_t length, const char *file,
                                         uint32_t team, uint32_t thread) {
  FailureReport *report = claim_failure(kind);
  if (!report)
    return;
  report->line = line_or_code;
  report->team = team;
  report->thread = thread;
  report->stop_flags = stop_flags;
  copy_text(report->message, text, length);
  copy_text(report->file, file);
  report->function[0] = '\0';
}

[[noreturn]] void end(const Ending &ending) {
  record(ending.kind, ending.line_or_code, ending.stop_flags, ending.text, ending.length,
         ending.file, team_number(), hardware::thread_id());
  __davit_stop_thread();
}

uint32_t stop_flags(bool is_error, bool is_quiet) {
  return (is_error ? kIsErrorStop : 0) | (is_quiet ? kIsQuietStop : 0);
}

} // namespace

void crash(const char *message, Place place) {
  end({.kind = DeviceFailure::Message,
       .line_or_code = place.line,
       .text = message,
       .file = place.file});
}

extern "C" {

void DAVIT_FLANG(StopStatement)(int code, bool is_error, bool is_quiet) {
  end({DeviceFailure::FortranStop, code, stop_flags(is_error, is_quiet)});
}

void DAVIT_FLANG(StopStatementText)(const char *text, uint64_t length, bool is_error,
                                    bool is_quiet) {
  end({DeviceFailure::FortranStop, 0, stop_flags(is_error, is_quiet) | kStopHasText, text, length});
}

void DAVIT_FLANG(Exit)(int status) { end({DeviceFailure::FortranStop, status, kIsQuietStop}); }
void DAVIT_FLANG(Abort)() { end({DeviceFailure::Abort, 0}); }

void DAVIT_FLANG(ReportFatalUserError)(const char *message, const char *file, int line) {
  crash(message, {file, line});
}
}

} // namespace davit::fortran
