// Which of the process's libraries make up drivers. Those are pinned, and their ELF destructors
// wait for the end of teardown.
#pragma once

#include "libomptarget/process/loaded_object.h"

#include <string>
#include <vector>

namespace davit {

bool is_in_driver(const void *address);

namespace driver_libraries {

/// Unlike a LoadedObject, this may outlive the library.
struct Candidate {
  std::string path;
  const void *address;
};

/// Makes a library part of a driver. Do so after those that it needs. Nothing if it is gone, or is
/// part of one already.
std::optional<LoadedObject> adopt(const Candidate &candidate);

/// False for the program, its OpenMP libraries and the languages' own, which a driver only uses.
bool could_be_part_of_driver(const LoadedObject &object);

/// The libraries of drivers that were loaded behind Davit's back: those that define one of the
/// `symbols`, what they need, and what they have evidently opened. In the order of their loading.
std::vector<Candidate> find_unknown(const char *const *symbols);

/// Whether the library defines a symbol that `find_unknown` has been given, or has evidently been
/// opened by one that does.
bool is_recognised(const LoadedObject &library);

void run_finalizers();

} // namespace driver_libraries
} // namespace davit
