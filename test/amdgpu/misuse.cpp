// usage: misuse MISTAKE CODE_OBJECT
// A correct HSA program, but for the one mistake that it is told to make.
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace {

const char *chosen = "";
bool makes(std::string_view mistake) { return mistake == chosen; }

void check(hsa_status_t status, int line = __builtin_LINE()) {
  if (status != HSA_STATUS_SUCCESS) {
    std::fprintf(stderr, "line %d: status %#x\n", line, status);
    std::exit(1);
  }
}

template <class Handle> hsa_status_t collect(Handle handle, void *vector) {
  static_cast<std::vector<Handle> *>(vector)->push_back(handle);
  return HSA_STATUS_SUCCESS;
}

template <class T> T *allocate(hsa_agent_t owner, size_t pool) {
  std::vector<hsa_amd_memory_pool_t> pools;
  check(hsa_amd_agent_iterate_memory_pools(owner, collect, &pools));
  void *memory = nullptr;
  check(hsa_amd_memory_pool_allocate(pools.at(pool), 512, 0, &memory));
  return static_cast<T *>(memory);
}

uint64_t kernel_object(hsa_executable_t executable, hsa_agent_t gpu, const char *name) {
  hsa_executable_symbol_t symbol;
  uint64_t object = 0;
  check(hsa_executable_get_symbol_by_name(executable, name, &gpu, &symbol));
  check(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object));
  return object;
}

uint64_t enqueue(hsa_queue_t *queue, uint64_t kernel, void *arguments, hsa_signal_t done) {
  const int scope = makes("no-fence") ? HSA_FENCE_SCOPE_NONE : HSA_FENCE_SCOPE_SYSTEM;
  const int header = HSA_PACKET_TYPE_KERNEL_DISPATCH |
                     !makes("no-barrier-bit") << HSA_PACKET_HEADER_BARRIER |
                     scope << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                     scope << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  const uint64_t index =
      hsa_queue_add_write_index_relaxed(queue, 1 + makes("full-queue") * queue->size) +
      makes("full-queue") * queue->size;
  static_cast<hsa_kernel_dispatch_packet_t *>(queue->base_address)[index % queue->size] = {
      .header = uint16_t(makes("early-doorbell") ? HSA_PACKET_TYPE_INVALID : header),
      .setup = 1,
      .workgroup_size_x = 1,
      .workgroup_size_y = 1,
      .workgroup_size_z = 1,
      .grid_size_x = !makes("empty-grid"),
      .grid_size_y = 1,
      .grid_size_z = 1,
      .kernel_object = kernel,
      .kernarg_address = arguments,
      .completion_signal = done};
  return index;
}

void wait(hsa_signal_t signal) {
  while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                   HSA_WAIT_STATE_BLOCKED) != 0) {
  }
}

/// Runs two kernels on a zeroed int of the GPU, and returns it.
int compute(hsa_agent_t cpu, hsa_agent_t gpu, uint64_t first, uint64_t second) {
  int pageable = 0;
  int *on_gpu = allocate<int>(gpu, 0);
  int *on_host = allocate<int>(cpu, 0);
  int **arguments = allocate<int *>(cpu, makes("plain-arguments") ? 0 : 1);
  check(hsa_amd_agents_allow_access(1, &gpu, nullptr, arguments));
  if (!makes("no-grant"))
    check(hsa_amd_agents_allow_access(1, &gpu, nullptr, on_host));
  check(hsa_amd_memory_fill(on_gpu, 0, 1));
  *arguments = makes("kernel-reads-host") ? &pageable : on_gpu;

  hsa_queue_t *queue = nullptr;
  hsa_signal_t computed;
  hsa_signal_t copied;
  check(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue));
  check(hsa_signal_create(2, 0, nullptr, &computed));
  check(hsa_signal_create(1, 0, nullptr, &copied));
  // The copy is queued before the kernels that it waits for, which only an asynchronous one
  // survives.
  check(hsa_amd_memory_async_copy(makes("pageable-copy") ? &pageable : on_host, cpu, on_gpu, gpu,
                                  sizeof(int), 1, &computed, copied));
  enqueue(queue, first, arguments, computed);
  const uint64_t last = enqueue(queue, second, arguments, computed);
  hsa_signal_store_screlease(queue->doorbell_signal, hsa_signal_value_t(last));
  wait(copied);
  const int result = makes("host-reads-device") ? *on_gpu : *on_host;

  check(hsa_queue_destroy(queue));
  check(hsa_signal_destroy(computed));
  if (!makes("leak"))
    check(hsa_signal_destroy(copied));
  if (makes("dead-signal"))
    wait(copied);
  for (void *memory : std::initializer_list<void *>{on_gpu, on_host, arguments})
    check(hsa_amd_memory_pool_free(memory));
  if (makes("double-free"))
    check(hsa_amd_memory_pool_free(on_gpu));
  return result;
}

} // namespace

int main(int, char **argv) {
  chosen = argv[1];
  std::vector<char> code(1 << 20);
  FILE *file = std::fopen(argv[2], "r");
  code.resize(std::fread(code.data(), 1, code.size(), file));
  std::fclose(file);

  check(hsa_init());
  if (int status = 0; makes("fork") && fork() != 0 && ::wait(&status) > 0)
    return status != 0;
  std::vector<hsa_agent_t> agents;
  check(hsa_iterate_agents(collect, &agents));
  const hsa_agent_t gpu = agents.at(1);
  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  check(hsa_code_object_reader_create_from_memory(code.data(), code.size(), &reader));
  check(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR, nullptr,
                                  &executable));
  check(hsa_executable_load_agent_code_object(executable, gpu, reader, nullptr, nullptr));
  check(hsa_executable_freeze(executable, nullptr));
  const char *second = makes("unknown-opcode")        ? "unknown_opcode.kd"
                       : makes("beyond-group-memory") ? "beyond_group_memory.kd"
                                                      : "append_2.kd";
  std::printf("%d\n", compute(agents.at(0), agents.at(makes("wrong-gpu") ? 2 : 1),
                              kernel_object(executable, gpu, "append_1.kd"),
                              kernel_object(executable, gpu, second)));
  if (makes("early-reader"))
    check(hsa_code_object_reader_destroy(reader));
  check(hsa_executable_destroy(executable));
  check(hsa_code_object_reader_destroy(reader));
  check(hsa_shut_down());
  if (makes("after-shutdown"))
    check(hsa_shut_down());
}
