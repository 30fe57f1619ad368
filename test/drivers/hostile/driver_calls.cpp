// Stands between a plugin and any of the four drivers. All their functions take only integers and
// pointers, so one forwarder serves for each, and a table says what it makes or releases.
#include "test/drivers/hostile/referee.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <mutex>
#include <span>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

// NOLINTBEGIN(performance-no-int-to-ptr): arguments and ELF tables are plain numbers here.
namespace hostile {
namespace {

using Word = uintptr_t;
using Function = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

enum class Effect : uint8_t {
  None,
  Makes,     ///< Returns a status.
  Returns,   ///< Returns the object, and any status through argument `at`.
  MayMake,   ///< Makes an object if argument `at` is not null.
  Releases,  ///< Carried out even when made to fail, as the plugin ABI assumes.
  Waits,     ///< The same, so that no work outlives its memory.
  Infallible ///< Has no way to report an error.
};

struct Rule {
  std::string_view prefix;
  Effect effect = Effect::None;
  std::string_view kind;
  size_t at = 0; ///< Counted from 1.
};

using enum Effect;
// The first match counts.
// clang-format off
constexpr Rule kRules[] = {
    {"clCreateContext", Returns, "context", 6},       {"clReleaseContext", Releases, "context"},
    {"clCreateCommandQueue", Returns, "queue", 4},    {"clReleaseCommandQueue", Releases, "queue"},
    {"clCreateProgramWithIL", Returns, "program", 4}, {"clReleaseProgram", Releases, "program"},
    {"clCreateProgramWithBinary", Returns, "program", 7},
    {"clCreateProgramWithSource", Returns, "program", 5},
    {"clCreateKernel", Returns, "kernel", 3},         {"clReleaseKernel", Releases, "kernel"},
    {"clCloneKernel", Returns, "kernel", 2},
    {"clSVMAlloc", Returns, "memory"},                {"clSVMFree", Releases, "memory"},
    {"clDeviceMemAlloc", Returns, "memory", 6},       {"clMemFree", Releases, "memory"},
    {"clSharedMemAlloc", Returns, "memory", 6},       {"clMemBlockingFree", Releases, "memory"},
    {"clHostMemAlloc", Returns, "memory", 5},
    {"clCreateBuffer", Returns, "buffer", 5},         {"clReleaseMemObject", Releases, "buffer"},
    {"clRetainEvent", Makes, "event"},                {"clReleaseEvent", Releases, "event"},
    {"clEnqueueNDRangeKernel", MayMake, "event", 9},  {"clEnqueueMem", MayMake, "event", 8},
    {"clEnqueueSVMMem", MayMake, "event", 8},         {"clEnqueueMarker", MayMake, "event", 4},
    {"clEnqueueBarrier", MayMake, "event", 4},        {"clGetExtensionFunction", Infallible},
    {"clEnqueueMapBuffer", Returns, "mapping", 10},   {"clEnqueueUnmap", Releases, "mapping"},
    {"clFinish", Waits},                              {"clWaitForEvents", Waits},

    {"zeContextCreate", Makes, "context"},            {"zeContextDestroy", Releases, "context"},
    {"zeCommandListCreate", Makes, "list"},           {"zeCommandListDestroy", Releases, "list"},
    {"zeCommandQueueCreate", Makes, "queue"},         {"zeCommandQueueDestroy", Releases, "queue"},
    {"zeModuleCreate", Makes, "module"},              {"zeModuleDestroy", Releases, "module"},
    {"zeKernelCreate", Makes, "kernel"},              {"zeKernelDestroy", Releases, "kernel"},
    {"zeEventPoolCreate", Makes, "pool"},             {"zeEventPoolDestroy", Releases, "pool"},
    {"zeEventCreate", Makes, "event"},                {"zeEventDestroy", Releases, "event"},
    {"zeMemAlloc", Makes, "memory"},                  {"zeMemFree", Releases, "memory"},
    {"zeEventHostSynchronize", Waits},                {"zeCommandListHostSynchronize", Waits},
    {"zeModuleBuildLogDestroy", Waits},               {"zelCheck", Infallible},

    {"hsa_init", Makes, "runtime"},                   {"hsa_shut_down", Releases, "runtime"},
    {"hsa_queue_create", Makes, "queue"},             {"hsa_queue_destroy", Releases, "queue"},
    {"hsa_signal_create", Makes, "signal"},           {"hsa_signal_destroy", Releases, "signal"},
    {"hsa_amd_signal_create", Makes, "signal"},
    {"hsa_executable_create", Makes, "module"},       {"hsa_executable_destroy", Releases, "module"},
    {"hsa_code_object_reader_create", Makes, "reader"},
    {"hsa_code_object_reader_destroy", Releases, "reader"},
    {"hsa_amd_memory_pool_allocate", Makes, "memory"},
    {"hsa_amd_memory_pool_free", Releases, "memory"},
    {"hsa_amd_memory_lock", Makes, "pin"},            {"hsa_amd_memory_unlock", Releases, "pin"},
    {"hsa_signal_", Infallible},                      {"hsa_queue_", Infallible},
    {"hsa_status_string", Infallible},

    {"cuDevicePrimaryCtxRetain", Makes, "context"},
    {"cuDevicePrimaryCtxRelease", Releases, "context"},
    {"cuStreamCreate", Makes, "stream"},              {"cuStreamDestroy", Releases, "stream"},
    {"cuEventCreate", Makes, "event"},                {"cuEventDestroy", Releases, "event"},
    {"cuModuleLoad", Makes, "module"},                {"cuModuleUnload", Releases, "module"},
    {"cuMemAlloc", Makes, "memory"},                  {"cuMemFree", Releases, "memory"},
    {"cuMemHostAlloc", Makes, "memory"},
    {"cuMemHostRegister", Makes, "pin"},              {"cuMemHostUnregister", Releases, "pin"},
    {"cuStreamSynchronize", Waits},                   {"cuEventSynchronize", Waits},
    {"cuCtxSynchronize", Waits},                      {"cuGetError", Infallible},
    {"cuCtxSetCurrent", Waits},                       {"cuCtxP", Waits},
};

struct Driver {
  std::string_view prefix;
  int32_t failed;
  int32_t lost;
};
constexpr Driver kDrivers[] = {
    {"cl", -6 /* OUT_OF_HOST_MEMORY */, -5 /* OUT_OF_RESOURCES */},
    {"ze", 0x7ffffffe /* UNKNOWN */, 0x70000001 /* DEVICE_LOST */},
    {"hsa_", 0x1000 /* ERROR */, 0x1026 /* FATAL */},
    {"cu", 999 /* UNKNOWN */, 700 /* ILLEGAL_ADDRESS */},
};
// clang-format on

struct Entry {
  char name[64];
  Function real;
  Rule rule;
  const Driver *driver;
};

constexpr size_t kMostFunctions = 128;
constinit std::array<Entry, kMostFunctions> entries{};
constinit size_t entry_count = 0;
constinit std::mutex entries_mutex;

void *stand_in_for(const char *name, void *real);

Word forward(const Entry &entry, const std::array<Word, 12> &arguments) {
  const Rule &rule = entry.rule;
  if (rule.effect == Infallible) {
    const Word result = std::apply(entry.real, arguments);
    if (rule.prefix != "clGetExtensionFunction")
      return result;
    return reinterpret_cast<Word>(stand_in_for(reinterpret_cast<const char *>(arguments[1]),
                                               reinterpret_cast<void *>(result)));
  }

  const Fault fault = arrive(Level::Driver, entry.name);
  if (fault == Fault::Hang)
    hang();
  if (rule.effect == Releases)
    account(rule.kind, -1);
  const Word output = rule.at ? arguments[rule.at - 1] : 0;
  if (fault != Fault::None) {
    if (rule.effect == Releases || rule.effect == Waits)
      std::apply(entry.real, arguments);
    const int32_t code = fault == Fault::Lose ? entry.driver->lost : entry.driver->failed;
    if (rule.effect == Returns && output)
      *reinterpret_cast<int32_t *>(output) = code;
    return rule.effect == Returns ? 0 : code;
  }

  const Word result = std::apply(entry.real, arguments);
  const bool succeeded = rule.effect == Returns ? result != 0 : static_cast<int32_t>(result) == 0;
  if (succeeded &&
      (rule.effect == Makes || rule.effect == Returns || (rule.effect == MayMake && output)))
    account(rule.kind, 1);
  return result;
}

template <size_t Index, class... Words> Word forwarder(Words... arguments) {
  return forward(entries[Index], {arguments...});
}

constexpr auto kForwarders = []<size_t... Indices>(std::index_sequence<Indices...>) {
  return std::array<Function, kMostFunctions>{forwarder<Indices>...};
}(std::make_index_sequence<kMostFunctions>());

void *stand_in_for(const char *name, void *real) {
  const auto is_prefix = [&](const auto &row) {
    return std::string_view(name).starts_with(row.prefix);
  };
  const auto *driver = std::ranges::find_if(kDrivers, is_prefix);
  if (!real || driver == std::end(kDrivers))
    return real;
  const std::scoped_lock lock(entries_mutex);
  if (entry_count == kMostFunctions)
    violation("the plugin looked up more than %zu functions", kMostFunctions);
  const auto *rule = std::ranges::find_if(kRules, is_prefix);
  Entry &entry = entries[entry_count];
  entry = {{}, reinterpret_cast<Function>(real), rule == std::end(kRules) ? Rule() : *rule, driver};
  std::string_view(name).copy(entry.name, sizeof entry.name - 1);
  count_calls_of(Level::Driver);
  return reinterpret_cast<void *>(kForwarders[entry_count++]);
}

void *find_symbol(void *library, const char *name) {
  return stand_in_for(name, dlsym(library, name));
}

} // namespace

void intercept_driver_calls(void *plugin_library) {
  link_map *plugin = nullptr;
  dlinfo(plugin_library, RTLD_DI_LINKMAP, static_cast<void *>(&plugin));
  const auto value_of = [&](int64_t tag) {
    const Elf64_Dyn *entry = plugin->l_ld;
    while (entry->d_tag != tag)
      ++entry;
    return entry->d_un.d_val;
  };
  const auto *symbols = reinterpret_cast<const Elf64_Sym *>(value_of(DT_SYMTAB));
  const auto *names = reinterpret_cast<const char *>(value_of(DT_STRTAB));
  for (const Elf64_Rela &slot : std::span(reinterpret_cast<Elf64_Rela *>(value_of(DT_JMPREL)),
                                          value_of(DT_PLTRELSZ) / sizeof(Elf64_Rela))) {
    if (std::strcmp(names + symbols[ELF64_R_SYM(slot.r_info)].st_name, "dlsym") != 0)
      continue;
    const Word address = plugin->l_addr + slot.r_offset;
    mprotect(reinterpret_cast<void *>(address & -Word(getpagesize())), 1, PROT_READ | PROT_WRITE);
    *reinterpret_cast<decltype(&find_symbol) *>(address) = find_symbol;
  }
}

} // namespace hostile
// NOLINTEND(performance-no-int-to-ptr)
