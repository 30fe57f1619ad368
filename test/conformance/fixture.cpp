#include "test/conformance/fixture.h"

#include "common/support/text.h"

#include <chrono>
#include <stdexcept>

namespace davit::conformance {

testing::AssertionResult succeeded(const Status &status) {
  return status.ok() ? testing::AssertionSuccess() : testing::AssertionFailure() << status.text();
}

testing::AssertionResult failed(davit_error *error, std::optional<davit_error_kind> kind) {
  if (!error)
    return testing::AssertionFailure() << "the call succeeded";
  if (!error->call || !error->message || !*error->message || !error->release)
    return testing::AssertionFailure() << "the error lacks its call, message or release";
  const Status owned(error);
  if (kind && !owned.is(*kind))
    return testing::AssertionFailure()
           << "the error's kind is " << error->kind << ", not " << *kind << ": " << owned.text();
  return testing::AssertionSuccess();
}

void require(const Status &status) {
  if (!status.ok())
    throw std::runtime_error(status.text());
}

Session &session() {
  static Session the_session;
  return the_session;
}

std::vector<NamedCode> Session::accepted_codes(uint32_t number) const {
  std::vector<NamedCode> codes = all_codes();
  std::erase_if(codes, [&](const NamedCode &candidate) {
    return !candidate.builds() || !Status(plugin.device_accepts(number, &candidate.code)).ok();
  });
  return codes;
}

Status Session::start(std::optional<uint32_t> wanted) {
  DAVIT_TRY(plugin.init(&device_count));
  std::string refusals;
  for (index = wanted.value_or(0); index < device_count && index == wanted.value_or(index);
       ++index) {
    info = {.size = sizeof info};
    DAVIT_TRY(plugin.device_info(index, &info));
    if (info.unusable) {
      refusals += formatted("\n  %s is unusable: %s", info.name, info.unusable);
      continue;
    }
    const std::vector<NamedCode> codes = accepted_codes(index);
    if (codes.empty())
      return failure("%s (%s) accepts none of the suite's kernels", info.name, info.arch);
    code = codes.front().code;
    DAVIT_TRY(plugin.device_open(index, &device));
    return plugin.module_load(device, &code, &module);
  }
  DAVIT_TRY(plugin.deinit());
  return failure(DAVIT_ERROR_NO_DRIVER, "no device to test, of %u%s", device_count,
                 refusals.c_str());
}

Status Session::stop() {
  Status status = plugin.module_unload(std::exchange(module, nullptr));
  status.also(plugin.device_close(std::exchange(device, nullptr)));
  status.also(plugin.deinit());
  return status;
}

Words pattern(size_t count, Word seed) {
  Words words(count);
  for (size_t i = 0; i < count; ++i)
    words[i] = (seed << 32 | i) * 0x9e3779b97f4a7c15;
  return words;
}

Launch::Launch(Words arguments, uint32_t groups, uint32_t group_size)
    : values_(std::move(arguments)), sizes_(values_.size(), sizeof(Word)),
      launch_{.size = sizeof launch_, .groups = {groups, 1, 1}, .group_size = {group_size, 1, 1}} {
  for (Word &value : values_)
    pointers_.push_back(&value);
}

void Launch::add_group_memory(uint32_t bytes) {
  if (session().code.format == DAVIT_CODE_SPIRV) {
    pointers_.push_back(nullptr);
    sizes_.push_back(bytes);
  } else {
    launch_.dynamic_group_memory_bytes = bytes;
  }
}

const davit_launch *Launch::get() {
  launch_.argument_count = pointers_.size();
  launch_.arguments = pointers_.data();
  launch_.argument_sizes = sizes_.data();
  return &launch_;
}

void PluginTest::TearDown() {
  for (davit_queue *made : queues_)
    EXPECT_OK(plugin.queue_finish(made));
  for (davit_queue *made : queues_)
    EXPECT_OK(plugin.queue_destroy(made));
  for (const auto &[kind, memory] : allocations_)
    EXPECT_OK(plugin.memory_free(device, kind, memory));
  queues_.clear();
  allocations_.clear();
}

davit_queue *PluginTest::new_queue(uint32_t flags) {
  davit_queue *made = nullptr;
  require(plugin.queue_create(device, flags, &made));
  return queues_.emplace_back(made);
}

Word *PluginTest::allocate(size_t words, davit_memory_kind kind) {
  void *memory = nullptr;
  require(plugin.memory_allocate(device, kind, words * sizeof(Word), &memory));
  allocations_.emplace_back(kind, memory);
  return static_cast<Word *>(memory);
}

Word *PluginTest::upload(const Words &words) {
  Word *memory = allocate(words.size());
  require(plugin.copy(queue, DAVIT_COPY_TO_DEVICE, memory, words.data(),
                      words.size() * sizeof(Word), nullptr));
  require(plugin.queue_finish(queue));
  return memory;
}

Words PluginTest::download(const Word *from, size_t count) {
  Words words(count);
  require(
      plugin.copy(queue, DAVIT_COPY_TO_HOST, words.data(), from, count * sizeof(Word), nullptr));
  require(plugin.queue_finish(queue));
  return words;
}

davit_kernel *PluginTest::kernel(const char *name, davit_module *from) {
  davit_kernel *found = nullptr;
  davit_kernel_info kernel_info{.size = sizeof kernel_info};
  require(plugin.module_kernel(from, name, &found, &kernel_info));
  return found;
}

void PluginTest::launch(davit_queue *on, const char *name, Launch &&launch, davit_event **done) {
  require(plugin.launch(on, kernel(name), launch.get(), done));
}

void PluginTest::multiply_add(davit_queue *on, Word *data, size_t count, Word factor, Word term,
                              davit_event **done) {
  launch(on, "multiply_add",
         Launch({address(data), count, factor, term}, runs_groups() ? 2 : 1,
                std::min(info.max_group_size, 64U)),
         done);
}

Word PluginTest::slow_steps() {
  static const Word steps = [&] {
    using namespace std::chrono;
    Word *data = upload({1});
    const auto time_of = [&](Word count) {
      const auto start = steady_clock::now();
      launch(queue, "scramble", Launch({address(data), count}));
      require(plugin.queue_finish(queue));
      return steady_clock::now() - start;
    };
    // Each count is tried twice, as the first launch may compile and any may be preempted.
    Word count = 1024;
    while (time_of(count) < 20ms || time_of(count) < 20ms)
      count *= 2;
    return count;
  }();
  return steps;
}

Word PluginTest::scrambled(Word state, Word steps) {
  for (Word i = 0; i < steps; ++i)
    state = (state ^ state >> 7) + i;
  return state;
}

} // namespace davit::conformance
