#include "test/conformance/codes.h"

#include "code_table.h"

// The byte after each file is the NUL that PTX must end with.
#define DAVIT_EMBED(format, symbol, path)                                                          \
  asm(".pushsection .rodata\n.balign 16\n" #symbol "_begin:\n.incbin \"" path "\"\n" #symbol       \
      "_end:\n.byte 0\n.popsection");                                                              \
  extern "C" const char symbol##_begin[], symbol##_end[];
DAVIT_CODES(DAVIT_EMBED)

namespace davit::conformance {
namespace {

NamedCode named(const char *name, davit_code_format format, const char *begin, const char *end) {
  return {name, {format, begin, static_cast<size_t>(end - begin + (format == DAVIT_CODE_PTX))}};
}

} // namespace

std::vector<NamedCode> all_codes() {
#define DAVIT_LIST(format, symbol, path)                                                           \
  named(#symbol, DAVIT_CODE_##format, symbol##_begin, symbol##_end),
  return {DAVIT_CODES(DAVIT_LIST)};
}

} // namespace davit::conformance
