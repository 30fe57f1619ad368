// What passes between the test driver and its executor, the process that runs kernels on OpenCL.
//
// Being another process gives the "GPU" an address space of its own: a kernel that follows a host
// pointer faults, and the OpenCL driver's exit handlers never run in the program under test.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <sys/socket.h>

namespace ze_sim {

/// The executor starts with the arena's file at this descriptor, and the channels after it.
inline constexpr int kArenaFile = 3;
/// A channel carries one request at a time, so this many kernels and builds can be in progress.
inline constexpr int kChannels = 8;
/// All allocations lie in one sparse file, which both processes map at the same address.
inline constexpr size_t kArenaBytes = size_t{64} << 30;

enum class Request : uint32_t {
  BuildSpirv,     ///< Bytes. Replies with a program, or fails with the build log.
  LoadBinary,     ///< Bytes. Replies with a program.
  GetBinary,      ///< A program. Replies with bytes.
  ReleaseProgram, ///< A program.
  CreateKernel,   ///< A program and a name. Replies with KernelFacts.
  ReleaseKernel,  ///< A kernel.
  ForbidAtomics,  ///< A Range of whole pages.
  Launch          ///< A kernel, a Grid, and an Argument for each parameter, followed by its value.
};

struct KernelFacts {
  uint64_t kernel;
  uint64_t group_memory_bytes;
  uint32_t parameter_count;
};

struct Range {
  char *begin;
  size_t size;
};

struct Grid {
  size_t items[3];
  size_t group_size[3];
};

struct Argument {
  size_t size;
  bool is_group_memory; ///< Then no value follows.
};

template <class T> std::string packed(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof(T)};
}

/// Removes a value from the front of `bytes`.
template <class T> T unpack(std::string_view &bytes) {
  T value{};
  std::memcpy(static_cast<void *>(&value), bytes.data(), sizeof(T));
  bytes.remove_prefix(sizeof(T));
  return value;
}

/// A reply is a bool that says whether the request succeeded, then its result or why it failed.
/// These two return false once the other process has gone.
inline bool send_message(int channel, const std::string &message) {
  const std::string framed = packed(message.size()) + message;
  for (size_t sent = 0; sent < framed.size();) {
    const ssize_t count = send(channel, &framed[sent], framed.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR)
      return false;
    sent += count < 0 ? 0 : count;
  }
  return true;
}

inline bool receive_message(int channel, std::string &message) {
  const auto receive = [&](void *to, size_t size) {
    for (size_t received = 0; received < size;) {
      const ssize_t count = recv(channel, static_cast<char *>(to) + received, size - received, 0);
      if (count == 0 || (count < 0 && errno != EINTR))
        return false;
      received += count < 0 ? 0 : count;
    }
    return true;
  };
  size_t size = 0;
  if (!receive(&size, sizeof size))
    return false;
  message.resize(size);
  return receive(message.data(), size);
}

} // namespace ze_sim
