// davit-conformance: drives any plugin through its table and checks it against davit/plugin.h.
#include "common/discovery/plugin_loader.h"
#include "common/support/settings.h"
#include "common/support/text.h"
#include "test/conformance/fixture.h"

#include <cinttypes>
#include <cstdio>
#include <filesystem>

namespace davit::conformance {
namespace {

constexpr int kNoDevice = 77;

thread_local const char *call_in_progress = nullptr;

void call_begins(const char *call, davit_call_kind /*kind*/) {
  if (call_in_progress)
    ADD_FAILURE() << call << " began inside " << call_in_progress;
  call_in_progress = call;
}

void call_ends(int64_t code);

davit_host host = {.size = sizeof(davit_host),
                   .trace = [](const char *line) { std::fprintf(stderr, "trace: %s\n", line); },
                   .call_begins = call_begins,
                   .call_ends = call_ends};

void call_ends(int64_t code) {
  if (!call_in_progress)
    ADD_FAILURE() << "call_ends without call_begins";
  else if (host.trace_level > 1)
    std::fprintf(stderr, "trace: %s returned %" PRId64 "\n", call_in_progress, code);
  call_in_progress = nullptr;
}

size_t thread_count() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
}

Status prepare(const char *path, std::optional<uint32_t> index) {
  host.trace_level = settings::kDebug.number();
  session().plugin = DAVIT_UNWRAP(open_plugin({.path = std::filesystem::absolute(path)}));
  const size_t threads = thread_count();
  DAVIT_TRY(session().plugin.load(&host));
  session().threads_started_by_load = thread_count() - threads;
  return session().start(index);
}

int run(int argc, char **argv) {
  const std::optional<uint64_t> index = argc == 3 ? parse_number(argv[2]) : std::nullopt;
  if (argc < 2 || *argv[1] == '-' || argc != (index ? 3 : 2) || index > UINT32_MAX) {
    std::fputs("usage: davit-conformance PLUGIN.so [DEVICE_INDEX] [--gtest_OPTION...]\n"
               "Exits with 77 if the plugin has no usable device. LIBOMPTARGET_DEBUG=1 shows the\n"
               "plugin's trace, and 2 its driver calls.\n",
               stderr);
    return 2;
  }
  if (const Status status = prepare(argv[1], index); !status.ok()) {
    std::fprintf(stderr, "davit-conformance: %s\n", status.text().c_str());
    return status.is(DAVIT_ERROR_NO_DRIVER) ? kNoDevice : 1;
  }
  std::printf("Plugin %s, device %u: %s (%s)\n", session().plugin.name, session().index,
              session().info.name, session().info.driver_version);
  const int result = RUN_ALL_TESTS();
  if (const Status status = session().stop(); !status.ok()) {
    std::fprintf(stderr, "davit-conformance: in teardown: %s\n", status.text().c_str());
    return 1;
  }
  return result;
}

} // namespace
} // namespace davit::conformance

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  return davit::conformance::run(argc, argv);
}
