// Runs images that stock Clang linked: host code, and GPU code that holds LLVM's device runtime,
// with which the host talks through the variables below.
#include "libomptarget/images/loaded_image.h"

#include "common/abi/cxx_abi.h"
#include "common/abi/sanitizer_abi.h"
#include "common/support/settings.h"
#include "libomptarget/process/edits.h"
#include "libomptarget/process/loaded_object.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace davit {
namespace {

/// __omp_rtl_device_environment
struct DeviceEnvironment {
  uint32_t debug_kind;
  uint32_t device_count;
  uint32_t device_number;
  uint32_t dynamic_memory_bytes;
  uint64_t clock_frequency;
  const void *indirect_calls;
  uint64_t indirect_call_count;
  uint64_t hardware_parallelism;
};

/// __omp_rtl_device_memory_pool
struct HeapDescriptor {
  void *begin;
  uint64_t size;
};

/// __davit_teams, in a host image from davit-cc.
struct HostTeams {
  std::atomic<uint32_t> count;
  std::atomic<uint32_t> thread_limit;

  /// Threads that launch side by side seldom have to write.
  void set(const LaunchRequest &request) {
    if (count != request.max_teams || thread_limit != request.teams_thread_limit) {
      count = request.max_teams;
      thread_limit = request.teams_thread_limit;
    }
  }
};

/// The start of KERNEL_kernel_environment.
struct KernelConfiguration {
  static constexpr uint8_t kGeneric = 1;
  static constexpr uint8_t kNoLoop = 4;

  uint8_t uses_state_machine;
  uint8_t may_nest;
  uint8_t mode; ///< 0 for an ompx_bare kernel.
  int32_t min_threads, max_threads, min_teams, max_teams;
  int32_t reduction_bytes;
  int32_t reduction_slots; ///< Padding since Clang 23, whose teams have a slot each.
};

/// Every kernel has an argument that points to one. It is all zero but for the address of the
/// buffer for reductions across teams, which Clang 23 moved to the front.
using LaunchEnvironment = std::array<void *, 4>;

/// For omp_get_wtime, where the plugin gives no rate: NVIDIA GPUs count nanoseconds.
constexpr uint64_t kDefaultClockHertz = 1'000'000'000;
constexpr uint32_t kDefaultThreads = 256;

struct StockKernel {
  Module::Kernel kernel;
  KernelConfiguration configuration{};
};

/// Clang passes 0 or -1 for a clause that is absent.
uint32_t first_given(std::initializer_list<uint32_t> values) {
  return *std::ranges::find_if(values,
                               [](uint32_t value) { return static_cast<int32_t>(value) > 0; });
}

Geometry stock_geometry(const StockKernel &stock, const davit_device_info &device,
                        const LaunchRequest &request) {
  const KernelConfiguration &configuration = stock.configuration;
  Geometry geometry;
  if (configuration.mode == 0) {
    for (size_t i = 0; i < 3; ++i) {
      geometry.groups[i] = first_given({request.teams[i], 1});
      geometry.group_size[i] = first_given({request.threads[i], 1});
    }
    return geometry;
  }
  const uint32_t wanted =
      first_given({request.threads[0], request.teams_thread_limit,
                   static_cast<uint32_t>(configuration.max_threads), kDefaultThreads});
  // In generic mode the main thread has a warp to itself.
  const uint32_t extra = configuration.mode == KernelConfiguration::kGeneric ? device.warp_size : 0;
  const uint32_t threads = std::min(wanted + extra, stock.kernel.info.max_group_size);

  const uint64_t resident = uint64_t{device.compute_units} * device.threads_per_unit / threads;
  const uint64_t per_team = configuration.mode & KernelConfiguration::kGeneric ? 1 : threads;
  const uint64_t covering = (request.trip_count + per_team - 1) / per_team;
  uint64_t teams = request.trip_count > 0 ? std::min(covering, 4 * resident) : resident;
  // Without a loop, fewer teams would drop iterations. The plugin refuses what cannot be launched.
  const bool has_loop = !(configuration.mode & KernelConfiguration::kNoLoop);
  if (!has_loop)
    teams = covering;
  else if (request.teams[0] > INT32_MAX) // -1: there is no teams construct.
    teams = 1;
  else if (const uint32_t given = first_given({request.teams[0], request.max_teams, INT32_MAX});
           given != INT32_MAX)
    teams = given;
  geometry.groups[0] = static_cast<uint32_t>(
      std::clamp<uint64_t>(teams, 1, has_loop ? device.max_groups : UINT32_MAX));
  geometry.group_size[0] = threads;
  return geometry;
}

/// An array of the addresses of `arguments`, and last that of a null launch environment.
const void *addresses_of(std::span<const uint64_t> arguments, Queue &queue) {
  const size_t count = arguments.size() + 1;
  auto *addresses = reinterpret_cast<uint64_t *>(queue.temporary(2 * count * sizeof(uint64_t)));
  uint64_t *values = addresses + count;
  *std::ranges::copy(arguments, values).out = 0;
  for (size_t i = 0; i < count; ++i)
    addresses[i] = reinterpret_cast<uintptr_t>(&values[i]);
  return addresses;
}

class StockImage final : public LoadedImage {
public:
  StockImage(const ImageToLoad &source, std::unique_ptr<Module> module)
      : device_(source.device), open_(*device_.opened()), entries_(source.entries),
        is_host_(source.image.code.format == DAVIT_CODE_HOST_ELF), module_(std::move(module)),
        kernels_(std::make_unique<Lazy<StockKernel>[]>(entries_.kernels.size())) {}

  ~StockImage() override {
    if (is_host_)
      StockImage::run_destructors().ignore();
  }

  Status start(const ImageToLoad &source) {
    take_host_destructors();
    DAVIT_TRY(is_host_ ? name_host_tables() : place_indirect_calls());
    const davit_device_info &info = device_.info;
    DAVIT_TRY(write_if_present(
        "__omp_rtl_device_environment",
        DeviceEnvironment{.device_count = static_cast<uint32_t>(source.device_count),
                          .device_number = static_cast<uint32_t>(device_.number),
                          .clock_frequency =
                              info.clock_hertz ? info.clock_hertz : kDefaultClockHertz,
                          .indirect_calls = indirect_calls_.data(),
                          .indirect_call_count = entries_.indirect_functions.size(),
                          .hardware_parallelism = uint64_t{info.compute_units} *
                                                  info.threads_per_unit / info.warp_size}));
    if (is_host_) {
      if (Result<std::span<char>> found = module_->variable("__davit_teams"); found.ok())
        host_teams_ = reinterpret_cast<HostTeams *>(found->data());
      if (Result<std::span<char>> found = module_->variable(sanitizer::kLaunchVariable); found.ok())
        sanitizer_launch_ = reinterpret_cast<uint64_t *>(found->data());
      return {};
    }
    DAVIT_TRY(refuse_host_calls(source.image.code));
    DAVIT_TRY(place_heap());
    if (module_->kernel("nvptx$device$init").ok() || module_->kernel("nvptx$device$fini").ok())
      return failure(DAVIT_ERROR_UNSUPPORTED,
                     "the NVIDIA image has global constructors or destructors in LLVM's form, "
                     "which Davit does not run; rebuild the program with davit-cc");
    return run_if_present("amdgcn.device.init");
  }

  Result<char *> variable(const OffloadEntry &entry) override {
    const std::span<char> found = DAVIT_UNWRAP(module_->variable(entry.name));
    DAVIT_TRY(check_variable_size(entry, found.size()));
    return found.data();
  }

  Status launch(Queue &queue, const KernelCall &call) override {
    const StockKernel &stock = *DAVIT_UNWRAP(kernels_[call.kernel].get(
        [&] { return prepare(entries_.kernels[call.kernel].name, call.label); }));
    if (host_teams_)
      host_teams_->set(call.request);
    if (sanitizer_launch_)
      *sanitizer_launch_ = call.sanitizer;
    // Host code makes its own teams, through libomp.
    const Geometry geometry =
        is_host_ ? Geometry{} : stock_geometry(stock, device_.info, call.request);
    char *environment =
        is_host_ ? nullptr
                 : DAVIT_UNWRAP(launch_environment(queue, stock.configuration, call, geometry));
    LaunchArguments arguments(call.arguments.size() + 1);
    add_arguments(arguments, queue, call, environment);
    return queue.launch(stock.kernel.handle, arguments.describe(geometry, call.group_memory_bytes),
                        {.kernel = call.label,
                         .requested_teams = call.request.teams[0],
                         .info = &stock.kernel.info});
  }

  Status run_destructors() override {
    if (sanitizer_launch_)
      *sanitizer_launch_ = 0;
    for (const auto destructor : std::exchange(host_destructors_, {}))
      destructor();
    return is_host_ ? Status() : run_if_present("amdgcn.device.fini");
  }

private:
  void add_arguments(LaunchArguments &arguments, Queue &queue, const KernelCall &call,
                     const char *environment) const {
    if (is_host_ && call.is_of_clang_23)
      return arguments.add(addresses_of(call.arguments, queue));
    if (!call.is_of_clang_23)
      arguments.add(environment);
    for (const uint64_t argument : call.arguments)
      arguments.add(argument);
    if (call.is_of_clang_23)
      arguments.add(environment);
  }

  // At exit the loader would run them before the destructors of libraries that still offload.
  void take_host_destructors() {
    if (!is_host_ || entries_.kernels.empty() || !edits::allowed(edits::Edit::LoadOrder))
      return;
    if (auto code = module_->variable(entries_.kernels.front().name); code.ok())
      if (const auto library = LoadedObject::containing(code->data());
          library && library->is_device_code())
        host_destructors_ = library->take_finalizers();
  }

  /// LLVM's optimiser removes the client from an image that does not use it. Where all of its
  /// device runtime is left but none of its C library, only an explicit __llvm_omp_host_call can
  /// reach the client. That gets one port and no buffer, so that a call faults and cannot hang.
  Status refuse_host_calls(const davit_code &code) {
    const auto names = [&](std::string_view symbol) {
      return std::string_view(static_cast<const char *>(code.bytes), code.size).find(symbol) !=
             std::string_view::npos;
    };
    if (names("__llvm_omp_host_call") && !names("__llvm_libc"))
      return write_if_present("__llvm_rpc_client", uint32_t{1});
    for (const char *client : {"__llvm_rpc_client", "__llvm_libc_rpc_client"})
      if (module_->variable(client).ok())
        return failure(DAVIT_ERROR_UNSUPPORTED,
                       "the image calls the host through %s, as printf and malloc of LLVM's C "
                       "library for GPUs do, "
                       "and Davit has no server for that; rebuild the program with davit-cc",
                       client);
    return {};
  }

  template <class T> Status write_if_present(const char *name, const T &value) {
    Result<std::span<char>> found = module_->variable(name);
    if (!found.ok())
      return found.status().is(DAVIT_ERROR_NOT_FOUND) ? Status() : std::move(found).status();
    return write_device(open_, found->data(), &value, std::min(sizeof value, found->size()));
  }

  Status run_if_present(const char *name) {
    Result<Module::Kernel> kernel = module_->kernel(name);
    if (!kernel.ok())
      return kernel.status().is(DAVIT_ERROR_NOT_FOUND) ? Status() : std::move(kernel).status();
    QueueLease lease(open_);
    DAVIT_TRY(
        DAVIT_UNWRAP(lease.get())
            ->launch(kernel->handle, LaunchArguments(0).describe({}, 0), {.info = &kernel->info}));
    return lease.finish();
  }

  /// Tells the host device's code which of the host's virtual tables each of its own stands for.
  Status name_host_tables() {
    for (const OffloadEntry &entry : entries_.indirect_functions) {
      if (!std::string_view(entry.name).starts_with(kVirtualTablePrefix))
        continue;
      // The size that comes with it may be that of the symbol for the start of its section.
      if (Result<std::span<char>> place = module_->variable(entry.name); place.ok())
        DAVIT_TRY(write_device(open_, place->data(), static_cast<const void *>(&entry.address),
                               sizeof entry.address));
    }
    return {};
  }

  Status place_indirect_calls() {
    std::vector<IndirectCall> calls;
    for (const OffloadEntry &entry : entries_.indirect_functions) {
      IndirectCall &call =
          calls.emplace_back(IndirectCall{reinterpret_cast<uintptr_t>(entry.address)});
      DAVIT_TRY(
          read_device(open_, &call.device, DAVIT_UNWRAP(variable(entry)), sizeof call.device));
    }
    if (calls.empty())
      return {};
    std::ranges::sort(calls, {}, &IndirectCall::host);
    const size_t size = calls.size() * sizeof(IndirectCall);
    indirect_calls_ = DAVIT_UNWRAP(open_.memory.buffer(DAVIT_MEMORY_DEVICE, size));
    return write_device(open_, indirect_calls_.data(), calls.data(), size);
  }

  // LLVM's allocator keeps its state in the image, so images cannot share a heap.
  Status place_heap() {
    constexpr const char *kName = "__omp_rtl_device_memory_pool";
    if (!module_->variable(kName).ok())
      return {};
    heap_ = DAVIT_UNWRAP(open_.memory.buffer(DAVIT_MEMORY_DEVICE,
                                             std::max<size_t>(settings::kHeapSize.number(), 1)));
    return write_if_present(kName, HeapDescriptor{heap_.data(), heap_.size()});
  }

  Result<std::unique_ptr<StockKernel>> prepare(const std::string &name, const char *label) {
    Result<Module::Kernel> kernel = module_->kernel(name);
    if (kernel.status().is(DAVIT_ERROR_NOT_FOUND))
      return missing_kernel(label);
    auto stock = std::make_unique<StockKernel>(StockKernel{DAVIT_UNWRAP(std::move(kernel))});
    if (is_host_)
      return stock;
    // A bare kernel has none.
    if (Result<std::span<char>> found = module_->variable(name + "_kernel_environment"); found.ok())
      DAVIT_TRY(read_device(open_, &stock->configuration, found->data(),
                            std::min(sizeof stock->configuration, found->size())));
    return stock;
  }

  static Result<char *> launch_environment(Queue &queue, const KernelConfiguration &configuration,
                                           const KernelCall &call, const Geometry &geometry) {
    if (call.is_of_clang_23 && call.group_memory_bytes > 0)
      return failure(DAVIT_ERROR_UNSUPPORTED,
                     "Davit cannot give dynamic group memory to the device "
                     "runtime of stock Clang 23; rebuild the program with davit-cc");
    const size_t slots =
        call.is_of_clang_23 ? geometry.groups[0] : std::max(configuration.reduction_slots, 0);
    const size_t buffer_bytes = std::max(configuration.reduction_bytes, 0) * slots;
    if (buffer_bytes == 0 && !call.is_of_clang_23)
      return static_cast<char *>(nullptr);
    char *block = DAVIT_UNWRAP(queue.scratch(DAVIT_MEMORY_ALIGNMENT + buffer_bytes));
    LaunchEnvironment environment{};
    environment[call.is_of_clang_23 ? 0 : 1] = block + DAVIT_MEMORY_ALIGNMENT;
    const void *kept =
        std::memcpy(queue.temporary(sizeof environment),
                    static_cast<const void *>(environment.data()), sizeof environment);
    DAVIT_TRY(queue.upload(block, kept, sizeof environment));
    return block;
  }

  Device &device_;
  OpenDevice &open_;
  const OffloadEntries &entries_;
  const bool is_host_;
  HostTeams *host_teams_ = nullptr;
  uint64_t *sanitizer_launch_ = nullptr;
  std::vector<LoadedObject::Finalizer> host_destructors_;
  Buffer indirect_calls_;
  Buffer heap_;
  const std::unique_ptr<Module> module_;
  const std::unique_ptr<Lazy<StockKernel>[]> kernels_;
};

} // namespace

Result<std::unique_ptr<LoadedImage>> load_stock_image(const ImageToLoad &source) {
  auto image = std::make_unique<StockImage>(
      source, DAVIT_UNWRAP(Module::load(source.device, source.image.code)));
  DAVIT_TRY(image->start(source));
  return std::unique_ptr<LoadedImage>(std::move(image));
}

} // namespace davit
