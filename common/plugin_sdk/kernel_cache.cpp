// An entry is a file named by its key: the binary, then a checksum of the key and the binary.
// It appears by rename, so a reader sees all of it or none. A crash of the machine can still leave
// it short, which the checksum catches more cheaply than an fsync would prevent.
#include "common/plugin_sdk/kernel_cache.h"

#include "common/plugin_sdk/driver.h"
#include "common/support/settings.h"
#include "common/support/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dirent.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vector>

namespace davit {
namespace {

constexpr size_t kDigestLength = 32;

class Descriptor {
public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor &) = delete;
  ~Descriptor() {
    if (number_ >= 0)
      close(number_);
  }
  operator int() const { return number_; }

private:
  int number_;
};

std::string digest(std::string_view first, std::initializer_list<std::string_view> rest) {
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_128bits_reset(&state);
  const auto add = [&](std::string_view part) {
    const uint64_t size = part.size(); // Keeps {"ab", "c"} apart from {"a", "bc"}.
    XXH3_128bits_update(&state, &size, sizeof size);
    XXH3_128bits_update(&state, part.data(), part.size());
  };
  add(first);
  std::ranges::for_each(rest, add);
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return formatted("%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

std::string default_root() {
  if (std::string chosen = settings::kCacheDir.text(); !chosen.empty())
    return chosen;
  if (const char *base = secure_getenv("XDG_CACHE_HOME"); base && *base == '/')
    return std::string(base) + "/davit";
  if (const char *home = secure_getenv("HOME"); home && *home == '/')
    return std::string(home) + "/.cache/davit";
  return {};
}

void make_folders(const std::string &path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

/// Entries are code that will run, so nobody else may be able to replace them.
int open_private_folder(const std::string &path) {
  const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  struct stat status{};
  if (folder < 0 || (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
                     (status.st_mode & (S_IWGRP | S_IWOTH)) == 0))
    return folder;
  close(folder);
  errno = EPERM;
  return -1;
}

/// Repeats a pread or pwrite until all the bytes have moved.
template <class Transfer, class Byte>
bool transfer_all(Transfer transfer, int file, Byte *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t moved =
        TEMP_FAILURE_RETRY(transfer(file, bytes + done, size - done, static_cast<off_t>(done)));
    if (moved <= 0)
      return false;
    done += static_cast<size_t>(moved);
  }
  return true;
}

/// Writing past `ulimit -f` would kill the program with SIGXFSZ.
uint64_t largest_file() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

bool write_atomically(int folder, const std::string &name, std::string_view content) {
  // Process IDs repeat between the nodes that share a home folder.
  uint64_t unique = 0;
  if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) < 0)
    return false;
  const std::string draft = formatted("%s.%016" PRIx64, name.c_str(), unique);
  const Descriptor file(
      openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file < 0)
    return false;
  if (transfer_all(pwrite, file, content.data(), content.size()) &&
      renameat(folder, draft.c_str(), folder, name.c_str()) == 0)
    return true;
  const int cause = errno;
  unlinkat(folder, draft.c_str(), 0);
  errno = cause;
  return false;
}

/// Drafts that a killed process left behind age and go like any entry.
void evict(int folder, uint64_t capacity) {
  struct File {
    std::pair<time_t, long> used;
    uint64_t size;
    std::string name;
  };
  DIR *listing = fdopendir(openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!listing)
    return;
  std::vector<File> files;
  uint64_t total = 0;
  while (const dirent *entry = readdir(listing)) {
    struct stat status{};
    if (std::strspn(entry->d_name, "0123456789abcdef") != kDigestLength ||
        fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                     static_cast<uint64_t>(status.st_size),
                     entry->d_name});
    total += files.back().size;
  }
  closedir(listing);
  std::ranges::sort(files, {}, &File::used);
  for (auto oldest = files.begin(); total > capacity; total -= oldest++->size)
    unlinkat(folder, oldest->name.c_str(), 0);
}

} // namespace

CacheKey::CacheKey(std::string_view code, std::initializer_list<std::string_view> builder)
    : name_(digest(code, builder)) {}

KernelCache::KernelCache() : KernelCache(default_root()) {}

KernelCache::KernelCache(const std::string &root, uint64_t capacity)
    : folder_(root.empty() ? "" : formatted("%s/kernels-%u", root.c_str(), geteuid())),
      capacity_(capacity) {}

Status KernelCache::load_or_build(const CacheKey &key,
                                  const std::function<Status(std::string_view)> &load,
                                  const std::function<Result<std::string>()> &build) const {
  if (const std::optional<std::string> saved = read(key)) {
    const Status loaded = load(*saved);
    if (loaded.ok()) {
      trace("kernel cache hit %s", key.name().c_str());
      return {};
    }
    trace("the driver refused cached kernels %s: %s", key.name().c_str(), loaded.text().c_str());
  }
  trace("building kernels %s", key.name().c_str());
  const std::string binary = DAVIT_UNWRAP(build());
  if (!binary.empty())
    write(key, binary);
  return {};
}

std::optional<std::string> KernelCache::read(const CacheKey &key) const {
  const Descriptor folder(open_private_folder(folder_));
  const Descriptor file(
      openat(folder, key.name().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (file < 0 || fstat(file, &status) != 0)
    return std::nullopt;
  const auto size = static_cast<size_t>(status.st_size);
  if (size < kDigestLength || size > capacity_)
    return std::nullopt;
  std::string content(size, 0);
  const std::string_view binary(content.data(), size - kDigestLength);
  if (!transfer_all(pread, file, content.data(), size) ||
      !content.ends_with(digest(binary, {key.name()})))
    return std::nullopt;
  futimens(file, nullptr); // Access times are not kept on most file systems.
  content.resize(binary.size());
  return content;
}

void KernelCache::write(const CacheKey &key, std::string_view binary) const {
  if (folder_.empty() || binary.size() + kDigestLength > std::min(capacity_, largest_file()))
    return;
  make_folders(folder_);
  const Descriptor folder(open_private_folder(folder_));
  if (folder >= 0 &&
      write_atomically(folder, key.name(), std::string(binary) + digest(binary, {key.name()})))
    evict(folder, capacity_);
  else
    trace("cannot save kernels in %s (%m); set DAVIT_CACHE_DIR to a folder of your own",
          folder_.c_str());
}

} // namespace davit
