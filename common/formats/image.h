// The device image that davit-link writes into a program and the runtime reads back.
//
// Variables are not part of the code modules. They form one data segment that the runtime places
// in device memory, so that modules can be built one by one, on first use, and still share them.
#pragma once

#include "common/abi/kernel_traits.h"
#include "common/abi/launch_abi.h"
#include "common/abi/launch_facts.h"
#include "common/abi/workspace.h"
#include "common/support/status.h"

#include <davit/plugin.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace davit {

inline constexpr uint32_t kImageVersion = 2;

/// Every string_view points into the bytes that were decoded, or at what the writer keeps alive.
struct Image {
  struct Module {
    uint32_t format = 0; ///< One davit_code_format.
    uint32_t needs = 0;  ///< See device_needs.h.
    std::string_view code;
    std::string_view cubin; ///< The same as the PTX in `code`, or empty. Since format 2.
    bool operator==(const Module &) const = default;
  };

  struct Parameter {
    LaunchValue source = LaunchValue::Argument;
    /// Which capture, not counting Clang's launch environment pointer; or which step is Computed.
    uint32_t argument = 0;
    auto operator<=>(const Parameter &) const = default;
  };

  struct Variant {
    uint32_t module = 0;
    std::string_view entry; ///< The kernel's name inside that module.
    KernelTraits traits;
    std::vector<Parameter> parameters;
    WorkspaceNeeds workspace; ///< Since format 2, as are the next.
    LaunchFacts facts;
    /// Modules with the same entry that make use of what only some devices have, the best first.
    std::vector<uint32_t> better_modules;
    bool operator==(const Variant &) const = default;
  };

  struct Kernel {
    std::string_view name; ///< As in the host's offload entry.
    /// One for each shape that assumes nothing. A specialised one may follow each.
    std::vector<Variant> variants;
    bool operator==(const Kernel &) const = default;
  };

  /// A variable that the host can name.
  struct Variable {
    std::string_view name;
    uint64_t offset = 0;
    uint64_t size = 0;
    bool operator==(const Variable &) const = default;
  };

  struct DataSegment {
    uint64_t size = 0;
    uint64_t alignment = 1;
    std::string_view initial; ///< The first bytes; the rest are zero.
    /// Offsets within `initial` of 64-bit words to which the segment's address is added.
    std::vector<uint64_t> relocations;
    std::vector<Variable> variables;
    bool operator==(const DataSegment &) const = default;
  };

  std::string_view arch;       ///< "spirv64", "sm_90", "gfx90a:xnack+".
  std::vector<Module> modules; ///< Never empty, so that a device can be asked about the code.
  std::vector<Kernel> kernels;
  DataSegment data;

  bool operator==(const Image &) const = default;
};

/// Kernels of these names, if present, run on one thread after loading and before unloading.
inline constexpr std::string_view kConstructorKernel = "__davit_constructors";
inline constexpr std::string_view kDestructorKernel = "__davit_destructors";
/// Stores the count of the device's clock where its one argument points.
inline constexpr std::string_view kClockKernel = "__davit_clock";

bool has_image_magic(std::string_view bytes);
std::string encode_image(const Image &image);
/// Checks every index and offset, so that users of the result need not.
Result<Image> decode_image(std::string_view bytes);

} // namespace davit
