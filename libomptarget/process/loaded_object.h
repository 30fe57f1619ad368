// The ELF objects of this process, and the edits that the lifecycle makes to them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <link.h>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace davit {

/// Valid for as long as the object stays loaded. Finding one does not take the loader's main lock.
class LoadedObject {
public:
  using Finalizer = void (*)();
  struct Redirection {
    const char *name;
    const void *replacement;
  };

  static std::vector<LoadedObject> all();
  static std::optional<LoadedObject> containing(const void *address);

  const char *path() const { return path_; }
  uintptr_t base() const { return base_; }
  /// Loaded by a plugin from memory, not from a file.
  bool is_device_code() const { return std::string_view(path_).starts_with("/proc/"); }
  bool contains(const void *address) const;

  /// Makes later lookups of `name`, which this object must define, give `replacement`.
  bool redirect_symbol(const char *name, const void *replacement) const;
  /// Makes this object's own calls of these functions, if it has any, go to their replacements.
  void redirect_imports(std::initializer_list<Redirection> redirections) const;
  /// Keeps the loader from running the object's ELF destructors, and returns them in the order
  /// in which it would have.
  std::vector<Finalizer> take_finalizers() const;
  /// Keeps the loader from running the object's constructors a second time.
  void drop_initializers() const;

private:
  explicit LoadedObject(const dl_phdr_info &info)
      : path_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}
  const Elf64_Phdr *segment_at(const void *address, uint32_t type) const;
  Elf64_Dyn *dynamic_entry(int64_t tag) const;
  template <class T> T *table(int64_t tag) const;
  bool overwrite(uint64_t &word, uint64_t value) const;

  const char *path_;
  uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
};

} // namespace davit
