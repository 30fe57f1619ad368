#include "test/drivers/level_zero_sim/executor.h"

#include "common/support/text.h"
#include "test/drivers/level_zero_sim/memory.h"

#include <atomic>
#include <condition_variable>
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

namespace ze_sim {
namespace {

struct Channels {
  std::mutex mutex;
  std::condition_variable returned;
  bool started = false;
  std::vector<int> idle;
};

Channels &channels() {
  static Channels &instance = *new Channels;
  return instance;
}

constinit std::atomic<bool> lost = false;

std::string executor_path() {
  Dl_info self{};
  dladdr(&lost, &self);
  const std::string library = self.dli_fname;
  return library.substr(0, library.rfind('/')) + "/ze-sim-executor";
}

std::vector<int> start_executor() {
  std::vector<int> ours;
  std::vector<int> theirs;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Each file first moves clear of the numbers that the executor expects them at.
  const auto pass = [&](int file) {
    theirs.push_back(fcntl(file, F_DUPFD_CLOEXEC, kArenaFile + 1 + kChannels));
    posix_spawn_file_actions_adddup2(&actions, theirs.back(), kArenaFile + theirs.size() - 1);
  };
  pass(arena().file);
  for (int channel = 0; channel < kChannels; ++channel) {
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "no socket is left");
    ours.push_back(ends[0]);
    pass(ends[1]);
    close(ends[1]);
  }

  std::string path = executor_path();
  std::string address = davit::formatted("%p", static_cast<void *>(arena().addresses));
  char *arguments[] = {path.data(), address.data(), nullptr};
  pid_t child = 0;
  require(posix_spawn(&child, path.c_str(), &actions, nullptr, arguments, environ) == 0,
          "cannot start %s", path.c_str());
  waitpid(child, nullptr, 0);
  posix_spawn_file_actions_destroy(&actions);
  for (const int file : theirs)
    close(file);
  return ours;
}

} // namespace

Reply ask_executor(Request request, const std::string &body) {
  Channels &all = channels();
  std::unique_lock lock(all.mutex);
  if (!std::exchange(all.started, true))
    all.idle = start_executor();
  all.returned.wait(lock, [&] { return !all.idle.empty(); });
  const int channel = all.idle.back();
  all.idle.pop_back();
  lock.unlock();

  std::string reply;
  const bool answered =
      send_message(channel, packed(request) + body) && receive_message(channel, reply);
  lock.lock();
  all.idle.push_back(channel);
  all.returned.notify_one();
  if (!answered) {
    lost = true;
    return {false, "the executor has died"};
  }
  return {reply.front() != 0, reply.substr(sizeof(bool))};
}

bool device_is_lost() { return lost; }

void recover_device() {
  Channels &all = channels();
  const std::lock_guard lock(all.mutex);
  if (!lost.exchange(false))
    return;
  for (const int channel : std::exchange(all.idle, {}))
    close(channel);
  all.started = false;
}

} // namespace ze_sim
