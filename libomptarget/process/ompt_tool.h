// The connection to libomp through which Davit learns of an OMPT tool. libomp keeps only one.
#pragma once

#include <omp-tools.h>

namespace davit::ompt_tool {

/// Finds the tool's target callbacks by name. Null if there is no tool.
ompt_function_lookup_t lookup();
/// `function` is called before the tool is finalised.
void at_end(void (*function)());
/// Whether a tool is told of each task's end.
bool follows_tasks();

} // namespace davit::ompt_tool
