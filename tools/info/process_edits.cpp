#include "tools/info/process_edits.h"

#include <dlfcn.h>

namespace davit {

Result<std::vector<ProcessEditReport>> probe_process_edits(const std::string &library_folder) {
  void *runtime = dlopen((library_folder + "/libomptarget.so.22.1").c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto probe = reinterpret_cast<decltype(&davit_probe_process_edit)>(
      runtime ? dlsym(runtime, "davit_probe_process_edit") : nullptr);
  if (!probe)
    return failure("Davit's libomptarget does not load: %s", dlerror());
  std::vector<ProcessEditReport> reports;
  for (ProcessEditReport report{}; probe(reports.size(), &report);)
    reports.push_back(report);
  return reports;
}

} // namespace davit
