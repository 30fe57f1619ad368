// Keeps what a driver built from portable code on disk, so that the next run need not build it.
#pragma once

#include "common/support/status.h"

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace davit {

/// Names one binary: a hash of the code and of everything else that the result depends on.
class CacheKey {
public:
  /// `builder` holds the plugin's name, the device's, the driver's version and the build options.
  CacheKey(std::string_view code, std::initializer_list<std::string_view> builder);
  const std::string &name() const { return name_; }

private:
  std::string name_;
};

/// Any number of threads and processes may share a cache. It takes no lock and reports no error:
/// a folder that is missing, full, read-only or not private only costs a build.
class KernelCache {
public:
  static constexpr uint64_t kDefaultCapacity = uint64_t{512} << 20;

  /// In the folder that DAVIT_CACHE_DIR, XDG_CACHE_HOME or HOME gives.
  KernelCache();
  /// Entries go in a subfolder of `root` that belongs to this user alone.
  explicit KernelCache(const std::string &root, uint64_t capacity = kDefaultCapacity);

  /// Calls `load` with the saved binary. If there is none, or `load` fails, calls `build` and saves
  /// the binary that it returns, unless that is empty. Either callback leaves its module with the
  /// caller. Traces "kernel cache hit" or "building kernels", followed by the key.
  Status load_or_build(const CacheKey &key, const std::function<Status(std::string_view)> &load,
                       const std::function<Result<std::string>()> &build) const;

  /// Nothing for an entry that is absent or damaged.
  std::optional<std::string> read(const CacheKey &key) const;
  /// Then removes the entries that were used longest ago, until the rest fit the capacity.
  void write(const CacheKey &key, std::string_view binary) const;

  /// Empty if the user has no cache folder.
  const std::string &folder() const { return folder_; }

private:
  std::string folder_;
  uint64_t capacity_;
};

} // namespace davit
