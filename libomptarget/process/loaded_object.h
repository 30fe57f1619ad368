// The ELF objects of this process, and the edits that the lifecycle makes to them.
#pragma once

#include <cstdint>
#include <functional>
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

  /// Shows `visit` all objects, in the order of their loading. None can go meanwhile, and `visit`
  /// must not open or close any.
  static void with_all(const std::function<void(std::span<const LoadedObject>)> &visit);
  /// Where the name is looked up, if it is one of the C library's.
  static std::optional<LoadedObject> first_to_define(const char *name);
  static std::optional<LoadedObject> c_library();
  /// For an address in an object that the caller knows to stay loaded.
  static std::optional<LoadedObject> containing(const void *address);
  /// For any other: whether an object holds the address and passes `test`. It cannot go meanwhile.
  static bool is_in_one_that(const void *address,
                             const std::function<bool(const LoadedObject &)> &test);

  const char *path() const { return path_; }
  uintptr_t base() const { return base_; }
  /// One within the object.
  const void *address() const;
  /// Loaded by a plugin from memory, not from a file.
  bool is_device_code() const { return std::string_view(path_).starts_with("/proc/"); }
  bool contains(const void *address) const;

  /// The function that the object exports under this name, or null.
  void *definition(const char *name) const;
  bool imports(const char *name) const;
  /// Where its calls of that function go, which is into itself until they are bound; or null.
  const void *target_of_calls(const char *name) const;
  /// The names of the libraries that it is linked to.
  std::vector<std::string_view> needed() const;
  bool needs(const LoadedObject &library) const;
  /// Whether the text is among its constants.
  bool mentions(std::string_view text) const;
  std::span<uintptr_t> initialised_variables() const;

  /// False where the system forbids the edits below.
  bool can_be_edited() const;
  /// Makes later lookups of `name` give `replacement`. False if this object does not define it.
  bool redirect_symbol(const char *name, const void *replacement) const;
  /// Makes this object's own calls of these functions, if it has any, go to their replacements.
  bool redirect_imports(std::initializer_list<Redirection> redirections) const;
  /// Keeps the loader from running the object's ELF destructors, and returns them in the order
  /// in which it would have.
  std::vector<Finalizer> take_finalizers() const;
  /// Keeps the loader from running the object's constructors a second time.
  bool drop_initializers() const;

private:
  explicit LoadedObject(const dl_phdr_info &info)
      : path_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}
  const Elf64_Phdr *segment_at(const void *address, uint32_t type) const;
  Elf64_Dyn *dynamic_entry(int64_t tag) const;
  template <class T> T *table(int64_t tag) const;
  std::vector<Elf64_Sym *> symbols_named(const char *name) const;
  template <class Visit> void for_each_import(Visit visit) const;
  bool overwrite(uint64_t &word, uint64_t value) const;

  const char *path_;
  uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
};

} // namespace davit
