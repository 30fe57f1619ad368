#include "libomptarget/lifecycle/driver_load_scope.h"

#include "libomptarget/lifecycle/lifecycle.h"
#include "libomptarget/lifecycle/watchdog.h"
#include "libomptarget/process/edits.h"

namespace davit {

DriverLoadScope::DriverLoadScope(Kind kind) : kind_(kind) {
  watchdog::expect_loading(kind != Kind::None);
  if (kind == Kind::None)
    return;
  caller_.emplace();
  capture_.emplace(kind == Kind::Load);
  if (kind == Kind::Load)
    return;
  if (!driver_calls::is_installed())
    edits::report_missing(edits::Edit::DriverCalls);
  lifecycle::this_thread().starts_driver = kind == Kind::Start;
  lifecycle::begin_loading();
}

DriverLoadScope::~DriverLoadScope() {
  if (kind_ == Kind::None || kind_ == Kind::Load)
    return;
  lifecycle::end_loading();
  lifecycle::this_thread().starts_driver = false;
  if (!DriverCapture::holds_all_drivers())
    lifecycle::shut_down_before_drivers();
}

} // namespace davit
