#include "tools/link/ir/describe.h"

#include "common/support/fortran_names.h"
#include "tools/link/ir/names.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace davit {
namespace {

constexpr StringRef kOrigin = "davit.origin";

std::string source_name(StringRef symbol) {
  return fortran_name(symbol).value_or(demangle(symbol));
}

template <class Place> MDNode *origin(const Function &function, const Place *place) {
  std::string text = describe(function);
  if (place && place->getLine())
    text += (" (" + place->getFilename() + ":" + Twine(place->getLine()) + ")").str();
  return MDNode::get(function.getContext(), MDString::get(function.getContext(), text));
}

} // namespace

std::string describe(const GlobalValue &value) {
  // Clang names a region's functions after the file, the enclosing function and the line.
  static const Regex region("^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l([0-9]+)");
  SmallVector<StringRef, 3> parts;
  if (region.match(value.getName(), &parts))
    return "the target region in '" + source_name(parts[1]) + "' at line " + parts[2].str();
  // Copies have a suffix after a dot, and the parallel regions of other functions have one too.
  StringRef name = value.getName();
  name = name.substr(0, std::min(name.find('.', 1), name.find("_omp_outlined", 1)));
  return "'" + source_name(name) + "'";
}

void remember_origin(Instruction &instruction) {
  instruction.setMetadata(kOrigin,
                          origin(*instruction.getFunction(), instruction.getDebugLoc().get()));
}

void remember_origin(Function &function) {
  function.setMetadata(kOrigin, origin(function, function.getSubprogram()));
  if (const DISubprogram *place = function.getSubprogram(); place && place->getLine())
    function.addFnAttr(kPlace, (place->getFilename() + ":" + Twine(place->getLine())).str());
}

StringRef place_of(const Function &function) {
  return function.hasFnAttribute(kPlace) ? function.getFnAttribute(kPlace).getValueAsString()
                                         : "davit-link";
}

std::string describe_origin(const Instruction &instruction) {
  const Function &function = *instruction.getFunction();
  for (const MDNode *known : {instruction.getMetadata(kOrigin), function.getMetadata(kOrigin)})
    if (known)
      return cast<MDString>(known->getOperand(0))->getString().str();
  return describe(function);
}

} // namespace davit
