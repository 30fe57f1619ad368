#include "tools/link/ir/switches.h"

#include "tools/link/ir/describe.h"
#include "tools/link/ir/names.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

using namespace llvm;

namespace davit {
namespace {

struct Description {
  StringRef name;
  StringRef effect;
};

/// In the order of the enumeration.
constexpr Description kDescriptions[] = {
    {"constant-arrays", "a variable-length array of constant size is an ordinary variable"},
    {"barrier-removal", "a barrier that follows another is dropped"},
    {"captures-by-value", "what a parallel region only reads is passed to it in registers"},
    {"cpu-variant", "SPIR-V kernels get a second variant, with teams of one thread"},
    {"group-memory", "a team's variables live in the group's fast memory"},
    {"hardware-barriers", "teams run in SPMD or generic mode, and not in cooperative mode"},
    {"loops", "a statically scheduled loop becomes one plain loop"},
    {"packed-reductions", "partial results move between threads in registers"},
    {"spmd-mode", "all threads run the code between parallel regions"},
    {"threads-as-teams", "each thread plays a team, where teams have no parallel region"},
    {"vectorisation", "simple loops of the CPU variant are vectorised"},
    {"whole-group", "a region that has all of the group's threads does not test for idle ones"}};
static_assert(std::size(kDescriptions) == static_cast<size_t>(Optimisation::Count));

} // namespace

Status Switches::disable(StringRef names) {
  for (const StringRef piece : llvm::split(names, ',')) {
    const StringRef name = piece.trim();
    const Description *found = find_if(kDescriptions, [&](const Description &candidate) {
      return candidate.name.equals_insensitive(name);
    });
    if (name.equals_insensitive("all"))
      disabled_.set();
    else if (found != std::end(kDescriptions))
      disabled_.set(found - kDescriptions);
    else
      return failure("--disable= knows no optimisation '%s'; give 'all' or some of these:\n%s",
                     name.str().c_str(), help().c_str());
  }
  return {};
}

std::string Switches::help() {
  std::string text;
  for (const auto &[name, effect] : kDescriptions)
    text += formatv("  {0,-19}{1}\n", name, effect);
  return text;
}

bool Switches::apply(Optimisation which, const Function &where, const char *obstacle) const {
  if (!is_on(which))
    obstacle = "it is disabled";
  if (shows_remarks_ && !where.hasFnAttribute(kRuntimeFunction)) {
    const std::string remark =
        describe(where) + ": " + kDescriptions[static_cast<size_t>(which)].name.str() +
        (obstacle ? " is not used, because " + std::string(obstacle) : " is used");
    if (remarks_shown_.insert(remark).second)
      errs() << "davit-link: remark: " << remark << "\n";
  }
  return !obstacle;
}

} // namespace davit
