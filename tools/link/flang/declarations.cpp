//   %10:2 = hlfir.declare %9 {fortran_attrs = #fir.var_attrs<target>, uniq_name = "_QFEx"} …
//   %13:2 = hlfir.declare %10#0 {uniq_name = "_QFEalias"} …
#include "tools/link/flang/declarations.h"

#include <llvm/ADT/StringExtras.h>

using namespace llvm;

namespace davit::flang {
namespace {

/// `origin` is the operation that gives the variable's address.
Declared kind_of(StringRef declaration, StringRef origin) {
  if (origin == "hlfir.declare" || origin == "fir.box_addr")
    return Declared::Alias;
  if (origin == "hlfir.designate")
    return Declared::AliasOfPart;
  const StringRef attributes = declaration.split("#fir.var_attrs<").second.split('>').first;
  return is_contained(split(attributes, ", "), "target") ? Declared::Target : Declared::Plain;
}

} // namespace

StringMap<Declarations> read_declarations(StringRef fir) {
  StringMap<Declarations> all;
  StringRef procedure;
  StringMap<StringRef> operations; // The one that last defined each value.
  for (const StringRef line : split(fir, '\n')) {
    const auto [result, definition] = line.ltrim().split(" = ");
    if (result.starts_with("func.func "))
      procedure = result.split('@').second.split('(').first;
    if (!result.starts_with("%"))
      continue;
    const auto [operation, rest] = definition.split(' ');
    operations[result.split(':').first] = operation;
    // A construct declares its variables once more, from parameters of its own.
    if (operation != "hlfir.declare" || (rest.starts_with("%arg") && !rest.contains("dummy_scope")))
      continue;
    const StringRef symbol = rest.split("uniq_name = \"").second.split('"').first;
    const Declared kind =
        kind_of(rest, operations.lookup(rest.take_front(rest.find_first_of("#( "))));
    if (Declared &known = all[procedure].try_emplace(symbol.rsplit('E').second, kind).first->second;
        known != kind)
      known = Declared::Plain;
  }
  return all;
}

} // namespace davit::flang
