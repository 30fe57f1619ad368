// Turns the report of the validation layer's leak checker into a failure.
#pragma once

namespace ze_sim {

/// The checker prints a table to std::cerr at exit, and marks a leak only by a word in it. From now
/// on a table without that word is hidden, and one with it ends the program with a failure.
void watch_leak_report();

} // namespace ze_sim
