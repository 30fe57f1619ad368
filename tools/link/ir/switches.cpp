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
    {"barrier-removal", "a barrier with no access on one side is dropped"},
    {"captures-by-value", "what a parallel region only reads is passed to it in registers"},
    {"cpu-variant", "SPIR-V kernels get a second variant, with teams of one thread"},
    {"cubin", "ptxas, if there is one, compiles the PTX now and not at the first run"},
    {"disjoint-arrays", "a variant assumes that the arrays which it writes overlap no other"},
    {"group-memory", "a team's variables live in the group's fast memory"},
    {"hardware-barriers", "teams run in SPMD or generic mode, and not in cooperative mode"},
    {"loops", "a statically scheduled loop becomes one plain loop"},
    {"native-atomics", "on AMD GPUs, an atomic on the GPU's own memory is one instruction"},
    {"objects-as-arguments", "small firstprivate structs and lambdas are kernel arguments"},
    {"packed-reductions", "partial results move between threads in registers"},
    {"powers", "pow with a simple constant exponent becomes arithmetic"},
    {"read-only-loads", "a variant assumes that the arrays which it only reads do not change"},
    {"reciprocals", "an integer division by a captured value becomes a multiplication"},
    {"single-pass", "a variant assumes that each thread or team has at most one iteration"},
    {"spmd-mode", "all threads run the code between parallel regions"},
    {"threads-as-teams", "each thread plays a team, where teams have no parallel region"},
    {"unrolling", "constant loops over a thread's array, or with an early exit, are unrolled"},
    {"vectorisation", "loops of the CPU variant are vectorised"},
    {"whole-group", "a region that has all of the group's threads does not test for idle ones"},
    {"wide-accesses", "a variant assumes that arrays are aligned, and merges accesses to them"}};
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

Status Switches::show_remarks(StringRef kind) {
  const RemarkKind *found = find_if(
      kRemarkKinds, [&](const RemarkKind &known) { return kind.equals_insensitive(known.name); });
  if (kind.empty())
    shows_remarks_.set();
  else if (found != std::end(kRemarkKinds))
    shows_remarks_.set(found - kRemarkKinds);
  else
    return failure("--remarks= takes 'used' or 'missed', not '%s'", kind.str().c_str());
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
  const RemarkKind &kind = kRemarkKinds[obstacle != nullptr];
  if ((shows_remarks_[obstacle != nullptr] || where.hasFnAttribute(kind.attribute)) &&
      !where.hasFnAttribute(kRuntimeFunction)) {
    const auto &[name, effect] = kDescriptions[static_cast<size_t>(which)];
    const std::string remark =
        formatv("{0}: remark: {1}: {2} is {3} {4}", place_of(where), describe(where), name,
                obstacle ? "not used, because" : "used:", obstacle ? StringRef(obstacle) : effect);
    if (remarks_shown_.insert(remark).second)
      errs() << remark << " [" << kind.option << "=davit]\n";
  }
  return !obstacle;
}

} // namespace davit
