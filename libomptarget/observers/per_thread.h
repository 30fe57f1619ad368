// What the two profilers share: state that threads do not contend for, and quick readable names.
#pragma once

#include "libomptarget/device/events.h"
#include "libomptarget/lifecycle/lifecycle.h"
#include "libomptarget/support/source_text.h"

#include <array>
#include <mutex>
#include <unordered_map>

namespace davit {

template <class State> class PerThread {
public:
  template <class Use> void with_own(Use use) { visit(shards_[lifecycle::thread_slot()], use); }
  template <class Use> void with_each(Use use) {
    for (Shard &shard : shards_)
      visit(shard, use);
  }

private:
  struct alignas(64) Shard {
    std::mutex mutex;
    State state;
  };
  template <class Use> static void visit(Shard &shard, Use &use) {
    const std::lock_guard lock(shard.mutex);
    use(shard.state);
  }

  std::array<Shard, lifecycle::kThreadSlots> shards_;
};

/// Remembers the text for each of the program's records, by its address. The texts are interned.
class NameCache {
public:
  /// `dress` prepares a text for where it will be shown.
  explicit NameCache(std::string (*dress)(std::string_view)) : dress_(dress) {}

  const char *place(const Construct &construct) {
    if (!construct.location)
      return text(construct.title());
    return find(construct.location, [&] { return place_of(construct.location); });
  }
  const char *variable(const Operation &operation) {
    if (!operation.variable)
      return text("(unnamed)");
    return find(operation.variable, [&] {
      const std::string_view expression = expression_of(operation.variable);
      return std::string(expression.empty() ? "(unnamed)" : expression);
    });
  }
  const char *text(const char *lasting) {
    return find(lasting, [&] { return std::string(lasting); });
  }
  /// For when a library may have been replaced by another at the same address.
  void forget() { texts_.clear(); }

private:
  template <class Read> const char *find(const void *record, Read read) {
    const char *&known = texts_[record];
    if (!known)
      known = interned(dress_(read()));
    return known;
  }

  std::string (*dress_)(std::string_view);
  std::unordered_map<const void *, const char *> texts_;
};

} // namespace davit
