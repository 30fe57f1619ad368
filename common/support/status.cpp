#include "common/support/status.h"

#include "common/support/text.h"

#include <cinttypes>
#include <cstdarg>

namespace davit {
namespace {

struct OwnedError : davit_error {
  std::string call_text;
  std::string message_text;
};

} // namespace

Status driver_failure(davit_error_kind kind, std::string_view call, int64_t code,
                      std::string_view message) {
  auto *error = new OwnedError{{}, std::string(call), std::string(message)};
  error->kind = kind;
  error->code = code;
  error->call = error->call_text.c_str();
  error->message = error->message_text.c_str();
  error->release = [](davit_error *self) { delete static_cast<OwnedError *>(self); };
  return error;
}

Status failure(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const std::string message = format_list(format, arguments);
  va_end(arguments);
  return driver_failure(DAVIT_ERROR_FAILED, "", 0, message);
}

Status failure(davit_error_kind kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const std::string message = format_list(format, arguments);
  va_end(arguments);
  return driver_failure(kind, "", 0, message);
}

std::string Status::text() const {
  if (ok())
    return {};
  if (!*error_->call)
    return error_->message;
  return formatted("%s [%s returned %" PRId64 "]", error_->message, error_->call, error_->code);
}

Status Status::within(std::string_view context) && {
  if (ok())
    return {};
  return driver_failure(error_->kind, error_->call, error_->code,
                        std::string(context) + ": " + error_->message);
}

Status Status::clone() const {
  return ok() ? Status()
              : driver_failure(error_->kind, error_->call, error_->code, error_->message);
}

} // namespace davit
