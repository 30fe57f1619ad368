#include "tools/link/flang/fir_notes.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Support/Path.h>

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

StringRef alias_of_place(StringRef line) { return line.rsplit(" loc(").second.rtrim(')'); }

} // namespace

class FirNotes::Reader {
public:
  Reader(FirNotes &notes, StringRef fir) : notes_(notes) {
    for (const StringRef line : split(fir, '\n'))
      if (line.starts_with("#loc"))
        places_.insert(line.split(" = "));
    for (const StringRef line : split(fir, '\n'))
      read(line.ltrim());
  }

private:
  struct Place {
    StringRef file;
    unsigned line = 0;
    unsigned column = 0;
  };

  // loc("file":line:column)
  Place place_of(StringRef line) const {
    const auto [start, numbers] = places_.lookup(alias_of_place(line)).rtrim(')').rsplit("\":");
    Place place{sys::path::filename(start.split('"').second)};
    numbers.split(':').first.getAsInteger(10, place.line);
    numbers.split(':').second.getAsInteger(10, place.column);
    return place;
  }

  void read(StringRef line) {
    watch_do_statement(line);
    const auto [result, definition] = line.split(" = ");
    if (result.starts_with("func.func "))
      procedure_ = result.split('@').second.split('(').first;
    if (!result.starts_with("%"))
      return;
    const auto [operation, rest] = definition.split(' ');
    operations_[result.split(':').first] = operation;
    // A construct declares its variables once more, from parameters of its own.
    if (operation == "hlfir.declare" && (!rest.starts_with("%arg") || rest.contains("dummy_scope")))
      read_declaration(rest);
  }

  //   %10:2 = hlfir.declare %9 {fortran_attrs = #fir.var_attrs<target>, uniq_name = "_QFEx"} …
  //   %13:2 = hlfir.declare %10#0 {uniq_name = "_QFEalias"} …
  void read_declaration(StringRef text) {
    const StringRef symbol = text.split("uniq_name = \"").second.split('"').first;
    const StringRef name = symbol.rsplit('E').second;
    const StringRef origin = operations_.lookup(text.take_front(text.find_first_of("#( ")));
    const Declared kind = kind_of(text, origin);
    if (Declared &known = notes_.declarations_[procedure_].try_emplace(name, kind).first->second;
        known != kind)
      known = Declared::Plain;

    if (text.contains("!fir.shapeshift<") || text.contains("!fir.shift<"))
      with_lower_bounds_.insert(symbol);
    else if (origin == "fir.embox" && text.contains("!fir.shape<") &&
             with_lower_bounds_.contains(symbol))
      notes_.refusals.push_back((place_of(text).file + ":" + Twine(place_of(text).line) +
                                 ": Flang would give the teams a copy of '" + name +
                                 "' without its lower bounds; write `target` and `teams` as two "
                                 "directives, and make it private in only one")
                                    .str());
  }

  //   … = fir.do_loop … {                      fir.store %count to %left … loc(#loc8)
  //     fir.store %arg to %j#0 … loc(#loc8)    fir.store %first to %j#0 … loc(#loc8)
  //                                            cf.br ^bb2 loc(#loc8)
  void watch_do_statement(StringRef line) {
    const auto is_its_store = [&](StringRef other) {
      return other.starts_with("fir.store ") && alias_of_place(other) == alias_of_place(line);
    };
    if ((is_its_store(line) && last_.contains("fir.do_loop ")) ||
        (line.starts_with("cf.br ") && is_its_store(last_) && is_its_store(last_but_one_)))
      notes_.do_statements.emplace(place_of(line).line, place_of(line).column);
    last_but_one_ = std::exchange(last_, line);
  }

  FirNotes &notes_;
  StringMap<StringRef> places_;
  StringMap<StringRef> operations_; ///< The one that last defined each value.
  StringSet<> with_lower_bounds_;
  StringRef procedure_, last_, last_but_one_;
};

FirNotes::FirNotes(StringRef fir) { const Reader reader(*this, fir); }

Declared FirNotes::declared(StringRef procedure, StringRef name) const {
  const auto names = declarations_.find(procedure);
  return names == declarations_.end() ? Declared::Plain : names->second.lookup(name);
}

} // namespace davit::flang
