#include "tools/ld/device_only.h"

#include <map>

namespace davit::ld {
namespace {

/// If the host uses a shared library's definition, the device must not use another.
std::set<std::string> exports_of(const std::vector<InputFile> &libraries) {
  std::set<std::string> names;
  for (const InputFile &library : libraries)
    if (library.kind == InputFile::Kind::SharedLibrary)
      names.merge(symbols_of(library.objects[0].bytes).defined);
  return names;
}

} // namespace

void add_device_only_members(ImagePlan &plan, const Selection &selection) {
  // The first member that defines each symbol.
  std::map<std::string, const Unit *> offered;
  for (const Unit &unit : selection.spare)
    for (const DevicePart *part : parts_for(plan.arch, unit))
      for (const std::string &name : symbols_of(part->code).defined)
        offered.emplace(name, &unit);
  if (offered.empty())
    return;

  Symbols image;
  const auto count_in = [&](const DevicePart &part) {
    Symbols symbols = symbols_of(part.code);
    image.defined.merge(symbols.defined);
    image.undefined.merge(symbols.undefined);
  };
  for (const ImagePlan::Input &input : plan.inputs)
    count_in(*input.part);
  std::optional<std::set<std::string>> exported;
  while (!image.undefined.empty()) {
    const std::string name = image.undefined.extract(image.undefined.begin()).value();
    const auto offer = offered.find(name);
    if (offer == offered.end() || image.defined.contains(name))
      continue;
    if (!exported)
      exported = exports_of(selection.libraries);
    if (exported->contains(name))
      continue;
    for (const DevicePart *part : parts_for(plan.arch, *offer->second)) {
      plan.inputs.push_back({offer->second, part});
      count_in(*part);
    }
  }
}

} // namespace davit::ld
