#include "test/drivers/level_zero_sim/objects.h"

#include "common/support/text.h"

#include <cstdio>
#include <cstdlib>
#include <pthread.h>
#include <string_view>
#include <unordered_map>

namespace ze_sim {
namespace {

struct Record {
  std::string_view kind;
  size_t children = 0;
};

std::unordered_map<const void *, Record> &records() {
  static auto &instance = *new std::unordered_map<const void *, Record>;
  return instance;
}

constinit bool forked = false;

} // namespace

void require(bool condition, const char *format, ...) {
  if (condition)
    return;
  va_list arguments;
  va_start(arguments, format);
  std::fprintf(stderr, "level-zero-sim: %s\n", davit::format_list(format, arguments).c_str());
  va_end(arguments);
  std::abort();
}

Lock lock_driver() {
  require(!forked, "the driver was called in a child forked after zeInit");
  static std::mutex &mutex = *new std::mutex;
  return Lock(mutex);
}

void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

bool is_forked_child() { return forked; }

Object::Object(const char *kind, const Object *parent) : kind_(kind), parent_(parent) {
  records()[this] = {kind};
  if (parent_)
    ++records()[parent_].children;
}

Object::~Object() {
  if (records()[this].children > 0)
    for (const auto &[object, record] : records())
      require(static_cast<const Object *>(object)->parent_ != this,
              "the %s is destroyed before its %s", kind_,
              static_cast<const Object *>(object)->kind_);
  if (parent_)
    --records()[parent_].children;
  records().erase(this);
}

void require_live(const void *handle, const char *kind) {
  const auto found = records().find(handle);
  require(found != records().end() && found->second.kind == kind, "%p is not a live %s", handle,
          kind);
}

} // namespace ze_sim
