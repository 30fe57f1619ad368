#include "tools/ld/image_plan.h"

#include "common/support/text.h"

#include <cstdio>

namespace davit::ld {
namespace {

Arguments architectures_of(const Unit &unit) {
  Arguments archs;
  for (const DevicePart &part : unit.parts)
    if (!part.is_linked)
      add_once(archs, part.arch);
  return archs;
}

/// The first unit with regions that `arch` cannot run.
const Unit *first_missing(const std::string &arch, const std::vector<const Unit *> &units) {
  const auto found = std::ranges::find_if(
      units, [&](const Unit *unit) { return unit->has_regions && parts_for(arch, *unit).empty(); });
  return found == units.end() ? nullptr : *found;
}

std::string describe(const Unit &unit) {
  return unit.name + " is compiled for " + joined(architectures_of(unit), ",");
}

/// A static library may be built for many more architectures than the program. So those of its
/// members count only if the link and the program's own objects name none that will do.
Arguments wanted_architectures(const std::vector<const Unit *> &units, const Arguments &asked_for) {
  Arguments wanted = asked_for;
  for (const Unit *unit : units)
    if (!unit->is_member)
      for (const std::string &arch : architectures_of(*unit))
        add_once(wanted, arch);
  const auto is_complete = [&](const std::string &arch) {
    return !first_missing(arch, units) && std::ranges::any_of(units, [&](const Unit *unit) {
      return !parts_for(arch, *unit).empty();
    });
  };
  if (wanted.empty())
    for (const Unit *unit : units)
      for (const std::string &arch : architectures_of(*unit))
        add_once(wanted, arch);
  if (std::ranges::none_of(wanted, is_complete))
    for (const Unit *unit : units)
      for (const std::string &arch : architectures_of(*unit))
        if (is_complete(arch))
          add_once(wanted, arch);
  return std::ranges::any_of(wanted, is_complete) ? wanted : Arguments();
}

Status no_common_architecture(const std::vector<const Unit *> &units) {
  std::string list;
  std::set<Arguments> seen;
  for (const Unit *unit : units)
    if (unit->has_regions && seen.insert(architectures_of(*unit)).second)
      list += "  " + describe(*unit) + "\n";
  return failure("no device could run all the target regions:\n%sCompile these files with the same "
                 "--offload-arch=.",
                 list.c_str());
}

} // namespace

std::vector<const DevicePart *> parts_for(const std::string &arch, const Unit &unit) {
  const bool has_exact = contains(architectures_of(unit), arch);
  std::vector<const DevicePart *> parts;
  for (const DevicePart &part : unit.parts)
    if (!part.is_linked && (has_exact ? part.arch == arch : part.suits(arch)) &&
        (parts.empty() || parts[0]->arch == part.arch))
      parts.push_back(&part);
  return parts;
}

Result<std::vector<ImagePlan>> plan_images(const std::vector<Unit> &units,
                                           const Arguments &asked_for) {
  std::vector<const Unit *> unlinked;
  for (const Unit &unit : units) {
    if (unit.parts.empty())
      return failure("%s has target regions but no device code; compile its source with davit-cc "
                     "--offload-arch=, and without --offload-host-only",
                     unit.name.c_str());
    // An object with a finished image registers that itself.
    if (!architectures_of(unit).empty())
      unlinked.push_back(&unit);
  }
  std::vector<ImagePlan> plans;
  if (unlinked.empty())
    return plans;
  const Arguments wanted = wanted_architectures(unlinked, asked_for);
  if (wanted.empty())
    return no_common_architecture(unlinked);

  for (const std::string &arch : wanted) {
    ImagePlan plan{arch};
    bool has_regions = false;
    for (const Unit *unit : unlinked) {
      const std::vector<const DevicePart *> parts = parts_for(arch, *unit);
      for (const DevicePart *part : parts)
        plan.inputs.push_back({unit, part});
      if (parts.empty())
        plan.left_out.push_back(unit->name);
      has_regions |= unit->has_regions && !parts.empty();
    }
    const Unit *missing = first_missing(arch, unlinked);
    if (missing)
      std::fprintf(stderr,
                   "davit-ld: warning: %s, so its target regions cannot run on %s; compile it "
                   "with --offload-arch=%s\n",
                   describe(*missing).c_str(), arch.c_str(), arch.c_str());
    if (missing ? has_regions : !plan.inputs.empty())
      plans.push_back(std::move(plan));
  }
  return plans;
}

} // namespace davit::ld
