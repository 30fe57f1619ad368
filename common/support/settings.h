// Davit's settings, declared once. Variables of launchers and drivers are read where they matter.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace davit {

struct Setting {
  enum class Type : uint8_t {
    Text,
    Path,     ///< May start with ~. Ignored in a setuid program.
    Number,   ///< May end in K, M or G.
    Duration, ///< Such as 90, 90s, 5m or 1.5h. Its number is whole seconds, and 0 for `never`.
    Switch,   ///< 1/0, on/off, true/false, yes/no.
    Choice
  };

  const char *name;
  Type type;
  const char *fallback;
  const char *meaning;
  const char *choices = ""; ///< Separated by '|'.

  /// The value without surrounding spaces or quotes; the fallback if it is unset, empty or invalid.
  /// A Choice comes back in lower case.
  std::string text() const;
  uint64_t number() const;
  bool enabled() const;
  /// Whether the environment gives it a valid value.
  bool is_set() const;
};

namespace settings {
using enum Setting::Type;

// clang-format off
#define DAVIT_SETTINGS(SETTING)                                                                    \
  SETTING(kDevices, "DAVIT_DEVICES", Text, "",                                                     \
          "which devices to use, in order, such as gpu, 0, pocl, cuda:1 or opencl:cpu,host")       \
  SETTING(kAvailableDevices, "OMP_AVAILABLE_DEVICES", Text, "",                                    \
          "chooses among those by OpenMP's traits, such as kind(gpu)&&vendor(amd),*")              \
  SETTING(kPluginPath, "DAVIT_PLUGIN_PATH", Path, "",                                              \
          "absolute folders, separated by colons, to search for plugins first")                    \
  SETTING(kCacheDir, "DAVIT_CACHE_DIR", Path, "",                                                  \
          "where built kernels are kept; by default $XDG_CACHE_HOME/davit or ~/.cache/davit")      \
  SETTING(kHostDevices, "DAVIT_HOST_DEVICES", Number, "1",                                         \
          "how many devices the host plugin offers, to try out code for several")                  \
  SETTING(kKernelShape, "DAVIT_KERNEL_SHAPE", Choice, "auto",                                      \
          "gpu runs the GPU variant of every kernel, even on a CPU", "auto|gpu")                   \
  SETTING(kStrict, "DAVIT_STRICT", Switch, "off",                                                  \
          "poison new device memory and unmapped pointers, so that a missing map shows")           \
  SETTING(kLendMemory, "DAVIT_LEND_MEMORY", Switch, "off",                                         \
          "meet unified_shared_memory by page-locking the process for each kernel, if need be")    \
  SETTING(kZeroCopy, "DAVIT_ZERO_COPY", Switch, "on",                                              \
          "leave mapped data in place on a GPU that shares the host's memory, such as an MI300A")  \
  SETTING(kReport, "DAVIT_REPORT", Choice, "none",                                                 \
          "what to report at exit; davit-run sets it", "none|profile|check|profile,check")         \
  SETTING(kTimeout, "DAVIT_TIMEOUT", Duration, "20",                                               \
          "the time after which a driver call or the shutdown counts as stuck")                    \
  SETTING(kGiveUp, "DAVIT_GIVE_UP", Duration, "",                                                  \
          "when a stuck driver call ends the program; by default after 10 or 45 timeouts")         \
  SETTING(kEditProcess, "DAVIT_EDIT_PROCESS", Switch, "on",                                        \
          "off keeps Davit from editing glibc's, libomp's and the drivers' private state")         \
  SETTING(kHoldExitHandlers, "DAVIT_HOLD_EXIT_HANDLERS", Switch, "on",                             \
          "delay the drivers' exit handlers until Davit has shut down")                            \
  SETTING(kCudaPath, "CUDA_PATH", Path, "", "the CUDA toolkit whose parts davit-link uses")        \
  SETTING(kRocmPath, "ROCM_PATH", Path, "", "the ROCm whose runtime and device libraries are used")\
  SETTING(kDebug, "LIBOMPTARGET_DEBUG", Number, "0",                                               \
          "1 traces the runtime's steps; 2 adds each driver call")                                 \
  SETTING(kInfo, "LIBOMPTARGET_INFO", Number, "0",                                                 \
          "a bit mask of reports on kernels, mappings and transfers")                              \
  SETTING(kProfile, "LIBOMPTARGET_PROFILE", Path, "",                                              \
          "a file to which a timeline is written, for Perfetto")                                   \
  SETTING(kHeapSize, "LIBOMPTARGET_HEAP_SIZE", Number, "64M",                                      \
          "bytes that malloc can hand out on each device")                                         \
  SETTING(kStackSize, "LIBOMPTARGET_STACK_SIZE", Number, "16K",                                    \
          "bytes of stack that each device thread has for recursion and variable-length arrays")   \
  SETTING(kTargetOffload, "OMP_TARGET_OFFLOAD", Choice, "default",                                 \
          "whether regions must, may or must not run on a device", "default|mandatory|disabled")
// clang-format on

#define DAVIT_DECLARE_SETTING(constant, ...) inline constexpr Setting constant{__VA_ARGS__};
DAVIT_SETTINGS(DAVIT_DECLARE_SETTING)
#undef DAVIT_DECLARE_SETTING

std::span<const Setting> all();
/// One line for each unknown DAVIT_ variable and each invalid value, with the nearest valid one.
std::vector<std::string> mistakes();

} // namespace settings
} // namespace davit
