#include "libomptarget/process/ompt_tool.h"

#include <atomic>

extern "C" void ompt_libomp_connect(ompt_start_tool_result_t *connector);

namespace davit::ompt_tool {
namespace {

constinit std::atomic<ompt_function_lookup_t> lookup_function = nullptr;
constinit std::atomic<void (*)()> end_function = nullptr;

// libomp calls the first only if there is a tool, and the second when it finalises the tool.
constinit ompt_start_tool_result_t connector{[](ompt_function_lookup_t given, int, ompt_data_t *) {
                                               lookup_function = given;
                                               return 1;
                                             },
                                             [](ompt_data_t *) {
                                               if (const auto function = end_function.load())
                                                 function();
                                             },
                                             {}};

} // namespace

ompt_function_lookup_t lookup() {
  [[maybe_unused]] static const bool is_connected = (ompt_libomp_connect(&connector), true);
  return lookup_function;
}

void at_end(void (*function)()) { end_function = function; }

bool follows_tasks() {
  const ompt_function_lookup_t find = lookup();
  ompt_callback_t callback = nullptr;
  return find && reinterpret_cast<ompt_get_callback_t>(find("ompt_get_callback"))(
                     ompt_callback_task_schedule, &callback) != 0;
}

} // namespace davit::ompt_tool
