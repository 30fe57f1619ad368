#include "libomptarget/observers/observers.h"

#include <mutex>

namespace davit {

void start_observers() {
  static constinit std::once_flag once;
  std::call_once(once, [] { start_text_trace(); });
}

} // namespace davit
