// What the self-test's report says of the machine, and which devices it tests.
#pragma once

#include "tools/info/self_test/journal.h"

#include <filesystem>

namespace davit::self_test {

struct Context {
  std::filesystem::path home; ///< Holds bin/ and lib/.
  std::chrono::seconds limit; ///< For each check.
  Journal &journal;
};

struct Device {
  std::string id; ///< As DAVIT_DEVICES spells it.
  std::string name;
  std::string arch;
  std::string plugin_path;
  std::vector<std::string> features;
};

void describe_system(const Context &context);

/// Those that programs may use. Only children start drivers, so a broken one hides no other's.
std::vector<Device> find_devices(const Context &context);

} // namespace davit::self_test
