#include "libomptarget/process/driver_libraries.h"

#include "libomptarget/process/growing_list.h"
#include "libomptarget/support/log.h"

#include <algorithm>
#include <array>
#include <dlfcn.h>

namespace davit {
namespace {

struct Library {
  LoadedObject object;
  std::vector<LoadedObject::Finalizer> finalizers;
};

/// Each comes before those that it needs.
constinit GrowingList<Library> libraries;
constinit GrowingList<std::string> known_symbols;

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

/// "libtbb" for /usr/lib/libtbb.so.12.
std::string_view stem_of(std::string_view path) {
  path.remove_prefix(folder_of(path).size());
  return path.substr(0, path.find(".so"));
}

/// The loader does not tell who opened a library. A driver's own lie beside it or below, and either
/// call back into it or are named in it.
bool seems_opened_by(const LoadedObject &part, const LoadedObject &driver) {
  const std::string_view folder = folder_of(driver.path());
  const std::string_view path = part.path();
  return path.starts_with(folder) &&
         (part.needs(driver) || (folder_of(path) == folder && driver.mentions(stem_of(path))));
}

bool is_known(std::string_view symbol) {
  for (const std::string &known : known_symbols)
    if (known == symbol)
      return true;
  return false;
}

bool defines_known_symbol(const LoadedObject &object) {
  for (const std::string &symbol : known_symbols)
    if (object.definition(symbol.c_str()))
      return true;
  return false;
}

/// Marks the libraries of the driver whose first is `objects[root]`.
void mark_driver(std::span<const LoadedObject> objects, size_t root, std::vector<bool> &marked) {
  const auto is_linked = [&](const LoadedObject &object) {
    return std::ranges::any_of(objects,
                               [&](const LoadedObject &user) { return user.needs(object); });
  };
  marked[root] = true;
  for (std::vector<size_t> pending{root}; !pending.empty();) {
    const size_t at = pending.back();
    pending.pop_back();
    for (size_t i = 0; i < objects.size(); ++i) {
      if (marked[i] || !driver_libraries::could_be_part_of_driver(objects[i]))
        continue;
      if (objects[at].needs(objects[i]) || (i > at && at >= root && !is_linked(objects[i]) &&
                                            seems_opened_by(objects[i], objects[at]))) {
        marked[i] = true;
        pending.push_back(i);
      }
    }
  }
}

} // namespace

bool is_in_driver(const void *address) {
  for (const Library &library : libraries)
    if (library.object.contains(address))
      return true;
  return false;
}

namespace driver_libraries {

std::optional<LoadedObject> adopt(const Candidate &candidate) {
  if (is_in_driver(candidate.address) ||
      !dlopen(candidate.path.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
    return std::nullopt;
  // Another library may have taken its place, and nothing keeps that one loaded.
  std::optional<LoadedObject> object;
  if (!LoadedObject::is_in_one_that(candidate.address, [&](const LoadedObject &there) {
        object = there;
        return there.path() == candidate.path && !there.is_device_code();
      }))
    return std::nullopt;
  libraries.add(*object, object->take_finalizers());
  if (debug_level() >= 2)
    log_line("", "holding back the exit handlers of %s", object->path());
  return object;
}

bool could_be_part_of_driver(const LoadedObject &object) {
  constexpr std::array<std::string_view, 12> kOfLanguages{
      "libc",      "libm",     "libdl",  "librt",     "libpthread", "ld-linux-x86-64",
      "libstdc++", "libgcc_s", "libc++", "libc++abi", "libomp",     "libomptarget"};
  const std::string_view path = object.path();
  return path.find('/') != std::string_view::npos && !object.is_device_code() &&
         std::ranges::count(kOfLanguages, stem_of(path)) == 0 &&
         std::ranges::count(object.needed(), std::string_view("libomptarget"), stem_of) == 0;
}

std::vector<Candidate> find_unknown(const char *const *symbols) {
  for (const char *const *symbol = symbols; symbol && *symbol; ++symbol)
    if (!is_known(*symbol))
      known_symbols.add(*symbol);
  std::vector<Candidate> found;
  LoadedObject::with_all([&](std::span<const LoadedObject> objects) {
    std::vector<bool> marked(objects.size());
    for (size_t i = 0; i < objects.size(); ++i)
      for (const char *const *symbol = symbols; symbol && *symbol && !marked[i]; ++symbol)
        if (objects[i].definition(*symbol) && !is_in_driver(objects[i].address()) &&
            could_be_part_of_driver(objects[i]))
          mark_driver(objects, i, marked);
    for (size_t i = 0; i < objects.size(); ++i)
      if (marked[i])
        found.push_back({objects[i].path(), objects[i].address()});
  });
  return found;
}

bool is_recognised(const LoadedObject &library) {
  bool found = defines_known_symbol(library);
  LoadedObject::with_all([&](std::span<const LoadedObject> objects) {
    for (const LoadedObject &object : objects)
      found = found || (defines_known_symbol(object) && seems_opened_by(library, object));
  });
  return found;
}

void run_finalizers() {
  for (const Library &library : libraries)
    for (const LoadedObject::Finalizer finalizer : library.finalizers)
      finalizer();
}

} // namespace driver_libraries
} // namespace davit
