// Errors as values. A Status is one pointer, and the same object that crosses the plugin ABI.
#pragma once

#include <davit/plugin.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace davit {

class [[nodiscard]] Status {
public:
  Status() = default;
  /// Takes over the result of a plugin call.
  Status(davit_error *error) : error_(error) {}
  Status(Status &&other) noexcept : error_(other.release()) {}
  Status &operator=(Status &&other) noexcept {
    std::swap(error_, other.error_);
    return *this;
  }
  ~Status() {
    if (error_)
      error_->release(error_);
  }

  bool ok() const { return !error_; }
  bool is(davit_error_kind kind) const { return error_ && error_->kind == kind; }
  /// The message, with the driver call and its code if there is one. Empty when ok.
  std::string text() const;
  /// The same error with "context: " before its message.
  Status within(std::string_view context) &&;
  /// A second error that says the same.
  Status clone() const;
  /// Keeps the first failure of a sequence that must run to its end, such as a teardown.
  void also(Status next) {
    if (ok())
      *this = std::move(next);
  }
  /// Hands the error across the plugin ABI.
  davit_error *release() { return std::exchange(error_, nullptr); }
  void ignore() const {}

private:
  davit_error *error_ = nullptr;
};

[[gnu::format(printf, 1, 2), gnu::cold]] Status failure(const char *format, ...);
[[gnu::format(printf, 2, 3), gnu::cold]] Status failure(davit_error_kind kind, const char *format,
                                                        ...);
[[gnu::cold]] Status driver_failure(davit_error_kind kind, std::string_view call, int64_t code,
                                    std::string_view message);

/// A value, or the failure that explains its absence.
template <class T> class [[nodiscard]] Result {
public:
  Result(T value) : value_(std::move(value)) {}
  Result(Status status) : status_(std::move(status)) {}

  bool ok() const { return status_.ok(); }
  const Status &status() const & { return status_; }
  Status status() && { return std::move(status_); }
  // NOLINTBEGIN(bugprone-unchecked-optional-access): ok() is the check.
  T &operator*() { return *value_; }
  T *operator->() { return &*value_; }
  // NOLINTEND(bugprone-unchecked-optional-access)

private:
  std::optional<T> value_;
  Status status_;
};

} // namespace davit

/// Returns from the caller if `expression`, a Status or a plugin call, failed.
#define DAVIT_TRY(expression)                                                                      \
  do {                                                                                             \
    if (::davit::Status davit_status = (expression); !davit_status.ok()) [[unlikely]]              \
      return davit_status;                                                                         \
  } while (false)

/// Yields the value of a Result, or returns its failure from the caller.
#define DAVIT_UNWRAP(expression)                                                                   \
  __extension__({                                                                                  \
    auto davit_result = (expression);                                                              \
    if (!davit_result.ok()) [[unlikely]]                                                           \
      return std::move(davit_result).status();                                                     \
    std::move(*davit_result);                                                                      \
  })
