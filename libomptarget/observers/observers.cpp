#include "libomptarget/observers/observers.h"

#include "common/support/settings.h"

#include <mutex>

namespace davit {

void start_observers(int device_count) {
  static constinit std::once_flag once;
  std::call_once(once, [&] {
    start_text_trace();
    start_timeline();
    const std::string report = settings::kReport.text();
    if (report.starts_with("profile"))
      start_profile_table();
    if (report.ends_with("check"))
      start_checker();
    connect_ompt_tool(device_count);
  });
}

} // namespace davit
