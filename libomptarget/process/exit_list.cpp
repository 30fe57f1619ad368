#include "libomptarget/process/exit_list.h"

#include "libomptarget/process/loaded_object.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cxxabi.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(performance-no-int-to-ptr): the list holds addresses in scrambled form.
namespace davit::exit_list {
namespace {

// As in glibc's stdlib/exit.h.
enum Flavour : int64_t { BeingFilled = 1, WithLibrary = 4 };
struct Entry {
  int64_t flavour;
  uintptr_t scrambled_function;
  void *argument;
  void *library;
};
struct Block {
  Block *older;
  size_t used;
  std::array<Entry, 32> entries;
};
constexpr int kScrambleRotation = 17;

using Register = int (*)(void (*)(void *), void *, void *);
constinit std::atomic<Register> libcs_register = nullptr;
constinit std::atomic<Block **> newest = nullptr;
constinit std::atomic<uintptr_t> scramble_key = 0;

/// Stands for the library of two handlers that exist only to be found. Their bodies differ so that
/// their addresses do.
constinit char marker = 0;
void first_probe(void * /*unused*/) { marker = 1; }
void second_probe(void * /*unused*/) { marker = 2; }

uintptr_t key_of(const Entry &entry) {
  // Each probe has its own function for an argument.
  return std::rotr(entry.scrambled_function, kScrambleRotation) ^
         reinterpret_cast<uintptr_t>(entry.argument);
}

/// The key, if both probes are in the block and agree on it.
std::optional<uintptr_t> key_in(const Block &block) {
  if (block.used > block.entries.size())
    return std::nullopt;
  std::vector<uintptr_t> keys;
  for (const Entry &entry : std::span(block.entries).first(block.used))
    if (entry.flavour == WithLibrary && entry.library == &marker)
      keys.push_back(key_of(entry));
  if (keys.size() < 2 || !std::ranges::all_of(keys, [&](uintptr_t key) { return key == keys[0]; }))
    return std::nullopt;
  return keys[0];
}

/// Copies through the kernel, which refuses a bad address instead of faulting. A sanitizer
/// would object to `write`.
bool copy_if_readable(const std::array<int, 2> &pipe, const void *from, Block &to) {
  const ssize_t size = syscall(SYS_write, pipe[1], from, sizeof to);
  return size > 0 && read(pipe[0], &to, size) == sizeof to;
}

/// The list's head is one of libc's variables, and the probes are in the block that it points to.
[[gnu::no_sanitize("address", "thread")]] bool search(const LoadedObject &libc,
                                                      const std::array<int, 2> &pipe) {
  for (uintptr_t &word : libc.initialised_variables()) {
    const auto *candidate = reinterpret_cast<const void *>(word);
    if (Block block; word != 0 && copy_if_readable(pipe, candidate, block)) {
      if (const std::optional<uintptr_t> key = key_in(block)) {
        scramble_key = *key;
        newest = reinterpret_cast<Block **>(&word);
        return true;
      }
    }
  }
  return false;
}

} // namespace

// Not a sanitizer's or a filter, which would register a function of its own.
void prepare() {
  if (const std::optional<LoadedObject> libc = LoadedObject::c_library(); libc && !libcs_register)
    libcs_register = reinterpret_cast<Register>(libc->definition("__cxa_atexit"));
}

bool locate() {
  if (newest)
    return true;
  prepare();
  const std::optional<LoadedObject> libc = LoadedObject::c_library();
  const Register add = libcs_register;
  std::array<int, 2> pipe{};
  if (!libc || !add || pipe2(pipe.data(), O_CLOEXEC | O_NONBLOCK) != 0)
    return false;
  // Again if the first pair was split between two blocks.
  for (int attempt = 0; attempt < 3 && !newest; ++attempt) {
    for (const auto probe : {first_probe, second_probe})
      add(probe, reinterpret_cast<void *>(probe), &marker);
    search(*libc, pipe);
  }
  abi::__cxa_finalize(&marker);
  close(pipe[0]);
  close(pipe[1]);
  return newest;
}

// glibc's lock for the list cannot be had. But until exit it frees no block, and changes an entry
// only when that entry's library is closed.
std::optional<std::vector<Handler>> take(bool (*is_chosen)(const void *owner)) {
  if (!locate())
    return std::nullopt;
  std::vector<Handler> taken;
  for (Block *block = std::atomic_ref(*newest.load()); block; block = block->older) {
    for (size_t at = std::atomic_ref(block->used); at > 0; --at) {
      Entry &entry = block->entries[at - 1];
      const std::atomic_ref flavour(entry.flavour);
      if (flavour != WithLibrary)
        continue;
      auto *function = reinterpret_cast<void *>(
          std::rotr(entry.scrambled_function, kScrambleRotation) ^ scramble_key);
      const Handler handler{reinterpret_cast<void (*)(void *)>(function), entry.argument,
                            entry.library ? entry.library : function};
      if (is_chosen(handler.owner) && flavour.exchange(BeingFilled) == WithLibrary)
        taken.push_back(handler);
    }
  }
  std::ranges::reverse(taken);
  return taken;
}

} // namespace davit::exit_list
// NOLINTEND(performance-no-int-to-ptr)
