// The `interop` construct, and the routines that read a driver's native handles from its object.
#include "libomptarget/api/call.h"
#include "libomptarget/launch/target_tasks.h"

#include <array>

using namespace davit;

namespace {

/// The properties of <omp.h>, which numbers them from -1 downwards.
enum Property : int8_t {
  kRuntimeId = -1,
  kRuntimeName = -2,
  kVendor = -3,
  kVendorName = -4,
  kDeviceNumber = -5,
  kPlatform = -6,
  kDevice = -7,
  kContext = -8,
  kTargetSync = -9
};

/// omp_interop_rc_t. The three types double as the code for "it has this type instead".
enum Outcome : int8_t {
  kNoValue = 1,
  kSuccess = 0,
  kEmpty = -1,
  kOutOfRange = -2,
  kInteger = -3,
  kPointer = -4,
  kString = -5
};

constexpr std::array<std::pair<const char *, Outcome>, 9> kProperties{{{"fr_id", kInteger},
                                                                       {"fr_name", kString},
                                                                       {"vendor", kInteger},
                                                                       {"vendor_name", kString},
                                                                       {"device_num", kInteger},
                                                                       {"platform", kPointer},
                                                                       {"device", kPointer},
                                                                       {"device_context", kPointer},
                                                                       {"targetsync", kPointer}}};

/// The numbers and names are those of OpenMP's Additional Definitions.
struct ForeignRuntime {
  std::string_view plugin;
  intptr_t id;
  const char *name;
  intptr_t vendor;
  const char *vendor_name;
  std::array<const char *, 4> handle_types; ///< From kPlatform to kTargetSync.
};

constexpr std::array<ForeignRuntime, 5> kRuntimes{{
    {"cuda", 2, "cuda_driver", 11, "nvidia", {nullptr, "CUdevice", "CUcontext", "CUstream"}},
    {"opencl_spirv",
     3,
     "opencl",
     0,
     "unknown",
     {"cl_platform_id", "cl_device_id", "cl_context", "cl_command_queue"}},
    {"level_zero",
     6,
     "level_zero",
     8,
     "intel",
     {"ze_driver_handle_t", "ze_device_handle_t", "ze_context_handle_t",
      "ze_command_list_handle_t"}},
    {"amdgpu", 7, "hsa", 1, "amd", {nullptr, "hsa_agent_t *", nullptr, "hsa_queue_t *"}},
    {"", 0, nullptr, 0, "unknown", {}},
}};

constexpr int32_t kTargetSyncType = 2;

struct Interop {
  Device &device;
  const ForeignRuntime &runtime;
  davit_queue *queue = nullptr;
  davit_native_handles handles{.size = sizeof(davit_native_handles)};

  intptr_t value(int property) const {
    const auto address = [](const void *pointer) { return reinterpret_cast<intptr_t>(pointer); };
    const std::array values{runtime.id,
                            address(runtime.name),
                            runtime.vendor,
                            address(runtime.vendor_name),
                            intptr_t{device.number},
                            address(handles.platform),
                            address(handles.device),
                            address(handles.context),
                            address(handles.queue)};
    return values[static_cast<size_t>(kRuntimeId - property)];
  }
};

bool is_property(int property) { return property <= kRuntimeId && property >= kTargetSync; }
Outcome type_of(int property) {
  return kProperties[static_cast<size_t>(kRuntimeId - property)].second;
}

Outcome check(const Interop *interop, int property, Outcome wanted) {
  if (!interop)
    return kEmpty;
  if (!is_property(property))
    return kOutOfRange;
  if (type_of(property) != wanted)
    return type_of(property);
  // A CUdevice is a number, and the first is 0.
  const bool may_be_zero = property == kVendor || property == kDeviceNumber ||
                           (property == kDevice && interop->runtime.id != 0);
  return may_be_zero || interop->value(property) != 0 ? kSuccess : kNoValue;
}

intptr_t read(const Interop *interop, int property, Outcome wanted, int *outcome) {
  const Outcome found = check(interop, property, wanted);
  if (outcome)
    *outcome = found;
  return found == kSuccess ? interop->value(property) : 0;
}

void wait_for(const Ident *location, int32_t thread, int32_t count, Dependence *dependences) {
  if (count > 0)
    target_tasks::wait_for_dependences(location, thread, count, dependences, 0, nullptr, 0);
}

Construct interop_construct(const Ident *location, const void *return_address) {
  return {Construct::Kind::Routine, location, return_address, "interop"};
}

} // namespace

// Each of the three waits for its dependences and for the queue, which `nowait` allows.
DAVIT_API void __tgt_interop_init(const Ident *location, int32_t thread, Interop **object,
                                  int32_t type, int32_t device, int32_t count,
                                  Dependence *dependences, int32_t /*nowait*/) {
  wait_for(location, thread, count, dependences);
  *object = nullptr;
  Construct construct = interop_construct(location, __builtin_return_address(0));
  offload(construct, device, [&](Runtime &, OpenDevice &open) -> Status {
    const davit_plugin &plugin = construct.device->plugin;
    const ForeignRuntime &runtime =
        *std::ranges::find_if(kRuntimes, [&](const ForeignRuntime &known) {
          return known.plugin.empty() || known.plugin == plugin.name;
        });
    auto interop = std::make_unique<Interop>(Interop{*construct.device, runtime});
    if (type == kTargetSyncType)
      interop->queue = DAVIT_UNWRAP(open.lend_queue());
    if (plugin.native_handles)
      DAVIT_TRY(plugin.native_handles(open.driver.device, interop->queue, &interop->handles));
    ++construct.device->interop_objects;
    *object = interop.release();
    return {};
  });
}

DAVIT_API void __tgt_interop_use(const Ident *location, int32_t thread, Interop **object,
                                 int32_t /*device*/, int32_t count, Dependence *dependences,
                                 int32_t /*nowait*/) {
  wait_for(location, thread, count, dependences);
  const Interop *interop = *object;
  Construct construct = interop_construct(location, __builtin_return_address(0));
  if (interop && interop->queue)
    offload(construct, interop->device.number, [&](Runtime &, OpenDevice &open) -> Status {
      return open.driver.plugin->queue_finish(interop->queue);
    });
}

DAVIT_API void __tgt_interop_destroy(const Ident *location, int32_t thread, Interop **object,
                                     int32_t /*device*/, int32_t count, Dependence *dependences,
                                     int32_t /*nowait*/) {
  wait_for(location, thread, count, dependences);
  const std::unique_ptr<Interop> interop(std::exchange(*object, nullptr));
  Construct construct = interop_construct(location, __builtin_return_address(0));
  if (interop)
    offload(construct, interop->device.number, [&](Runtime &, OpenDevice &open) {
      --interop->device.interop_objects;
      return interop->queue ? open.take_back(interop->queue) : Status();
    });
}

DAVIT_API intptr_t omp_get_interop_int(const Interop *interop, int property, int *outcome) {
  return read(interop, property, kInteger, outcome);
}

DAVIT_API void *omp_get_interop_ptr(const Interop *interop, int property, int *outcome) {
  return reinterpret_cast<void *>(read(interop, property, kPointer, outcome));
}

DAVIT_API const char *omp_get_interop_str(const Interop *interop, int property, int *outcome) {
  return reinterpret_cast<const char *>(read(interop, property, kString, outcome));
}

DAVIT_API const char *omp_get_interop_name(const Interop *interop, int property) {
  return interop && is_property(property)
             ? kProperties[static_cast<size_t>(kRuntimeId - property)].first
             : nullptr;
}

DAVIT_API const char *omp_get_interop_type_desc(const Interop *interop, int property) {
  if (!interop || !is_property(property))
    return nullptr;
  if (type_of(property) == kPointer)
    return interop->runtime.handle_types[static_cast<size_t>(kPlatform - property)];
  return type_of(property) == kInteger ? "int" : "const char *";
}

/// Davit defines none beyond OpenMP's.
DAVIT_API int omp_get_num_interop_properties(const Interop *) { return 0; }

DAVIT_API const char *omp_get_interop_rc_desc(const Interop *, int outcome) {
  constexpr std::array kTexts = {"the property has no value",      "success",
                                 "the object is omp_interop_none", "there is no such property",
                                 "the property is an integer",     "the property is a pointer",
                                 "the property is a string",       "another error"};
  const auto index = static_cast<size_t>(kNoValue - outcome);
  return index < kTexts.size() ? kTexts[index] : nullptr;
}
