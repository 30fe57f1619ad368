// LIBOMPTARGET_PROFILE: a timeline in the Trace Event format, written as the program runs.
#include "common/discovery/rank.h"
#include "common/support/files.h"
#include "common/support/json.h"
#include "common/support/settings.h"
#include "common/support/text.h"
#include "libomptarget/device/device.h"
#include "libomptarget/observers/observers.h"
#include "libomptarget/observers/per_thread.h"
#include "libomptarget/support/process_threads.h"

#include <cerrno>
#include <charconv>
#include <cstring>
#include <fcntl.h>
#include <set>
#include <unistd.h>

namespace davit {
namespace {

constexpr size_t kBufferBytes = size_t{64} << 10;
/// Each device is shown as a process, numbered above every real one.
constexpr uint64_t kFirstDeviceProcess = uint64_t{1} << 22;

struct Microseconds {
  uint64_t nanoseconds;
};

/// Events not yet written. Appending is by hand, since printf would cost more than a region does.
struct Pending {
  void put(std::string_view text) { json.append(text); }
  void put(uint64_t number) {
    char digits[20];
    json.append(digits, std::to_chars(digits, std::end(digits), number).ptr - digits);
  }
  void put(Microseconds time) {
    put(time.nanoseconds / 1000);
    put(1000 + time.nanoseconds % 1000);
    json[json.size() - 4] = '.';
  }
  template <class... Parts> void add(const Parts &...parts) { (put(parts), ...); }

  void name_once(uint64_t process, uint64_t thread, const char *kind) {
    if (named.emplace(process, thread).second)
      add(",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":", process, ",\"tid\":", thread,
          ",\"args\":{\"name\":\"", kind, " ", thread, "\"}}");
  }
  /// Leaves the event open, in its "args".
  void begin_span(const char *name, const char *category, uint64_t process, uint64_t thread,
                  uint64_t start, uint64_t end, const Construct &construct) {
    add(",\n{\"ph\":\"X\",\"name\":", name, ",\"cat\":", category, ",\"pid\":", process,
        ",\"tid\":", thread, ",\"ts\":", Microseconds{start},
        ",\"dur\":", Microseconds{end - start}, ",\"args\":{\"source\":", names.place(construct));
  }

  std::string json;
  NameCache names{json_string};
  std::set<std::pair<uint64_t, uint64_t>> named;
};

std::string process_name(uint64_t process, const std::string &name) {
  return R"({"ph":"M","name":"process_name","pid":)" + std::to_string(process) +
         R"(,"args":{"name":)" + json_string(name) + "}}";
}

class Timeline final : public Observer {
public:
  Timeline(int file, std::string path) : file_(file), path_(std::move(path)) {
    write_out("[" + process_name(process_, program_invocation_name));
  }

  void device_opens(Device &device) override {
    write_out(",\n" + process_name(kFirstDeviceProcess + device.number, device.name));
  }
  void image_loads(Device &, std::string_view) override {
    pending_.with_each([](Pending &pending) { pending.names.forget(); });
  }

  void operation_completes(const Operation &operation) override {
    const Construct &construct = *operation.construct;
    const uint64_t process = kFirstDeviceProcess + construct.device->number;
    record([&](Pending &pending) {
      const bool is_kernel = operation.kind == Operation::Kind::Kernel;
      pending.name_once(process, operation.queue, "queue");
      pending.begin_span(is_kernel ? pending.names.text(construct.region->label)
                                   : pending.names.variable(operation),
                         pending.names.text(operation.title()), process, operation.queue,
                         operation.start_ns, operation.end_ns, construct);
      if (is_kernel)
        pending.add(",\"teams\":", volume(operation.geometry.groups),
                    ",\"threads\":", volume(operation.geometry.group_size), "}}");
      else
        pending.add(",\"bytes\":", operation.bytes, "}}");
    });
  }

  void construct_ends(Construct &construct) override {
    static constinit thread_local uint64_t thread = 0;
    if (thread == 0)
      thread = static_cast<uint64_t>(thread_id());
    const uint64_t end = lifecycle::monotonic_ns();
    record([&](Pending &pending) {
      pending.name_once(process_, thread, "host thread");
      pending.begin_span(pending.names.text(construct.title()), "\"host\"", process_, thread,
                         construct.begin_ns, end, construct);
      pending.add(",\"device\":", static_cast<uint64_t>(construct.device->number), "}}");
    });
  }

  void finish() override {
    pending_.with_each([&](Pending &pending) { write_out(std::exchange(pending.json, {})); });
    write_out("]\n");
    const std::lock_guard lock(writing_);
    close(std::exchange(file_, -1));
  }

private:
  template <class Append> void record(Append append) {
    pending_.with_own([&](Pending &pending) {
      append(pending);
      if (pending.json.size() >= kBufferBytes) {
        write_out(pending.json);
        pending.json.clear();
      }
    });
  }

  void write_out(std::string_view text) {
    const std::lock_guard lock(writing_);
    if (file_ < 0 || write_all(file_, text))
      return;
    warn("the timeline %s ends early: %s", path_.c_str(), std::strerror(errno));
    close(std::exchange(file_, -1));
  }

  int file_;
  const std::string path_;
  const uint64_t process_ = static_cast<uint64_t>(getpid());
  std::mutex writing_;
  PerThread<Pending> pending_;
};

/// "run.json" becomes "run.3.json" on rank 3.
std::string with_rank(std::string path) {
  if (const std::optional<uint32_t> rank = world_rank())
    path.insert(path.size() - (path.ends_with(".json") ? 5 : 0), formatted(".%u", *rank));
  return path;
}

} // namespace

void start_timeline() {
  const std::string wanted = settings::kProfile.text();
  if (wanted.empty())
    return;
  const std::string path = with_rank(wanted);
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0)
    return warn("%s: %s cannot be written (%s), so there is no timeline; name a file in a folder "
                "that exists and is writable",
                settings::kProfile.name, path.c_str(), std::strerror(errno));
  events::require({.timing = true});
  events::subscribe(*new Timeline(file, path));
}

} // namespace davit
