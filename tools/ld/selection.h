// The device code of exactly those objects and archive members that the host's linker takes.
#pragma once

#include "tools/ld/linker_trace.h"
#include "tools/ld/object_files.h"

namespace davit::ld {

/// An object that has device code, or target regions and so should have.
struct Unit {
  std::string name; ///< `x.o` or `libx.a(x.o)`.
  bool is_member = false;
  bool has_regions = false;
  std::vector<DevicePart> parts;
};

struct Selection {
  std::vector<Unit> units;
  std::vector<Unit> spare;          ///< The members that the linker left out.
  std::vector<InputFile> libraries; ///< Archives and shared libraries.
};

Result<Selection> select_inputs(const TrialLink &trial);

} // namespace davit::ld
