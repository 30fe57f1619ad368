#include "test/drivers/hostile/referee.h"

#include "common/support/text.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <unistd.h>

namespace hostile {
namespace {

struct Plan {
  Fault fault = Fault::None;
  std::string call;
  uint64_t occurrence = 0;
};

Plan read_plan() {
  const char *text = std::getenv("HOSTILE_FAULT");
  if (!text || !*text)
    return {};
  const std::vector<std::string_view> parts = davit::split(text, ':');
  const std::map<std::string_view, Fault> faults{
      {"fail", Fault::Fail}, {"lose", Fault::Lose}, {"hang", Fault::Hang}};
  if (parts.size() != 3 || !faults.contains(parts[0]))
    violation("HOSTILE_FAULT=%s is not ACTION:CALL:N", text);
  return {faults.at(parts[0]), std::string(parts[1]), davit::parse_number(parts[2]).value_or(0)};
}

struct Object {
  const void *parent;
  const char *kind;
  unsigned further_uses = 0; ///< A plugin may give out one event several times.
};

struct Books {
  /// The one that made the first call. A child forked before that has a driver of its own.
  std::atomic<pid_t> process = 0;
  const Plan plan = read_plan();
  std::mutex mutex;
  Level counted = Level::Table;
  uint64_t calls = 0;
  uint64_t matches = 0;
  bool lost = false;
  Level lost_at = Level::Table;
  std::map<std::string, int, std::less<>> driver_objects;
  std::map<const void *, Object> objects;
};

Books &books() {
  static Books &instance = *new Books;
  return instance;
}

constinit std::atomic<const char *> killed_by = nullptr;

struct Mortal {
  const char *name;
  ~Mortal() { killed_by = name; }
};

const Mortal kMadeAtLoad{"the static made at load"};

[[gnu::destructor]] void report() {
  killed_by = "the ELF destructor";
  if (books().process == 0)
    return;
  if (books().process != getpid())
    violation("the driver's ELF destructor ran in a forked child");
  const std::scoped_lock lock(books().mutex);
  std::string leaks;
  for (const auto &[kind, count] : books().driver_objects)
    if (count != 0)
      leaks += davit::formatted(" %d %s", count, kind.c_str());
  for (const auto &[address, object] : books().objects)
    leaks += davit::formatted(" %s", object.kind);
  std::fprintf(stderr, "hostile: %lu calls, %s%s\n", books().calls,
               leaks.empty() ? "nothing leaked" : "LEAKED", leaks.c_str());
}

} // namespace

void violation(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::fprintf(stderr, "hostile: VIOLATION: %s\n", davit::format_list(format, arguments).c_str());
  va_end(arguments);
  std::abort();
}

void require_life(std::string_view name) {
  if (const char *killer = killed_by)
    violation("%s was called after %s", std::string(name).c_str(), killer);
}

Fault arrive(Level level, std::string_view name) {
  require_life(name);
  Books &state = books();
  if (pid_t first = 0; !state.process.compare_exchange_strong(first, getpid()) && first != getpid())
    violation("%s was called in a forked child", std::string(name).c_str());
  const std::scoped_lock lock(state.mutex);
  state.calls += level == state.counted;
  if (state.lost)
    return level == state.lost_at ? Fault::Lose : Fault::None;
  const Plan &plan = state.plan;
  const bool matches = plan.call.empty() ? level == state.counted : name.starts_with(plan.call);
  if (!matches || ++state.matches != plan.occurrence)
    return Fault::None;
  if (plan.fault == Fault::Hang && !call_should_be_prompt) {
    std::fprintf(stderr, "hostile: spared %s, which may be slow\n", std::string(name).c_str());
    return Fault::None;
  }
  std::fprintf(stderr, "hostile: striking %s\n", std::string(name).c_str());
  state.lost = plan.fault == Fault::Lose;
  state.lost_at = level;
  return plan.fault;
}

void hang() {
  while (true)
    pause();
}

void count_calls_of(Level level) { books().counted = level; }

void make_static_at_init() { static const Mortal mortal{"the static made by init"}; }
void make_static_at_build() { static const Mortal mortal{"the static made by a build"}; }
void make_static_at_launch() { static const Mortal mortal{"the static made by a launch"}; }

void account(std::string_view kind, int change) {
  const std::scoped_lock lock(books().mutex);
  if ((books().driver_objects[std::string(kind)] += change) < 0)
    violation("a %s was released that was never made", std::string(kind).c_str());
}

void created(const void *object, const void *parent, const char *kind) {
  const std::scoped_lock lock(books().mutex);
  const auto [entry, is_new] = books().objects.emplace(object, Object{parent, kind});
  if (is_new)
    return;
  if (std::string_view(kind) != "event" || std::string_view(entry->second.kind) != "event")
    violation("a new %s has the handle of a live object", kind);
  ++entry->second.further_uses;
}

void released(const void *object) {
  const std::scoped_lock lock(books().mutex);
  if (const auto shared = books().objects.find(object);
      shared != books().objects.end() && shared->second.further_uses > 0) {
    --shared->second.further_uses;
    return;
  }
  const auto found = books().objects.extract(object);
  if (!found)
    violation("an object was released that is not alive");
  for (const auto &[address, other] : books().objects)
    if (other.parent == object)
      violation("a %s was released before its %s", found.mapped().kind, other.kind);
}

const void *parent_of(const void *object) {
  const std::scoped_lock lock(books().mutex);
  const auto found = books().objects.find(object);
  if (found == books().objects.end())
    violation("an object was used that is not alive");
  return found->second.parent;
}

} // namespace hostile

/// The library's DT_FINI, which is where libcuda shuts itself down.
extern "C" void hostile_fini() { hostile::killed_by = "the DT_FINI function"; }
