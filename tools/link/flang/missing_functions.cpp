// Leaves word for the link, so that it can say which statement or intrinsic needs a run-time
// function that the device's library lacks.
#include "tools/link/flang/library_calls.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace davit::flang {
namespace {

struct Meaning {
  const char *pattern; ///< Of the name without its prefix. The first that matches counts.
  const char *words;
};

constexpr Meaning kMeanings[] = {
    {"^ioBeginInternal.*Output", "a `write` to a character variable"},
    {"^io.*Input", "`read`"},
    {"^ioBeginOpen", "`open`"},
    {"^ioBeginClose", "`close`"},
    {"^io(Begin)?Inquire", "`inquire`"},
    {"^ioBegin(Rewind|Backspace|Endfile|Wait)", "`rewind`, `backspace`, `endfile` or `wait`"},
    {"^ioOutputNamelist", "a `write` of a namelist"},
    {"^ioOutputInteger128", "output of an integer(16)"},
    {"^io", "a specifier of an input or output statement"},
    {"^Pause", "`pause`"},
    {"^SystemClock", "`system_clock`"},
    {"^Reduce", "`reduce`"},
    {"^Bessel", "`bessel_jn` or `bessel_yn` of a range of orders"},
    {"^(fe|MapException|SupportHalting|[GS]etUnderflowMode|Get.*TypeSize)",
     "the exception flags and modes of `ieee_exceptions`"},
};

std::string meaning_of(StringRef name) {
  for (const Meaning &meaning : kMeanings)
    if (Regex(meaning.pattern).match(name))
      return meaning.words;
  // Most are named after their intrinsic, and then the types of its arguments.
  static const Regex kTypes(
      "(Integer|Unsigned|Real|Complex|Logical|F)?_?(10|16|128|[12348])(_[0-9]+)?$");
  const std::string intrinsic = kTypes.sub("", name);
  return "`" + convertToSnakeFromCamelCase(intrinsic) + "`" +
         (intrinsic == name ? "" : " of this kind");
}

} // namespace

void name_what_may_be_missing(Module &device) {
  for (Function &function : device)
    if (StringRef name = function.getName(); name.consume_front(kFlangRuntimePrefix))
      function.addFnAttr(kRemedy, "'" + function.getName().str() + "' is for " + meaning_of(name) +
                                      ", which a GPU cannot do; use it outside the region.");
}

} // namespace davit::flang
