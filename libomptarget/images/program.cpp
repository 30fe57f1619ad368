#include "libomptarget/images/program.h"

#include "common/abi/shared_variables.h"
#include "common/support/fortran_names.h"
#include "common/support/text.h"
#include "libomptarget/device/unified_memory.h"
#include "libomptarget/mapping/read_only.h"
#include "libomptarget/process/loaded_object.h"
#include "libomptarget/sanitizer/sanitizer.h"
#include "libomptarget/support/source_text.h"

#include <cerrno>
#include <shared_mutex>

namespace davit {
namespace {

std::string_view path_of(const LoadedObject &object) {
  return *object.path() ? object.path() : program_invocation_name;
}

} // namespace

Program::Program(const BinaryDescriptor &binary) : descriptor(&binary) {
  if (const std::optional<LoadedObject> object = LoadedObject::containing(&binary)) {
    path = path_of(*object);
    base_ = object->base();
  }
  Result<OffloadEntries> read = read_offload_entries(binary);
  if (!read.ok()) {
    defect = std::move(read).status().within(path);
    return;
  }
  entries = std::move(*read);
  if (sanitizer::is_on())
    for (const OffloadEntry &variable : entries.variables)
      sanitizer::watch_variable(variable.address, variable.size);
  // Any thread loads every image, while another may close the library. So what loading reads of an
  // opened library is copied.
  const bool closable = loader_lock::held_by_this_thread();
  for (auto *list : {&entries.kernels, &entries.variables, &entries.indirect_functions})
    for (OffloadEntry &entry : *list)
      entry.name = closable ? copies_.emplace_front(entry.name).c_str() : entry.name;
  for (const OffloadEntry &kernel : entries.kernels)
    regions.push_back(
        {{kernel.address, interned(readable_kernel_name(kernel.name))}, this, regions.size()});
  for (const DeviceImageBounds &bounds : std::span(binary.images, binary.image_count)) {
    std::string_view bytes(bounds.begin, bounds.end);
    if (closable)
      bytes = copies_.emplace_front(bytes);
    if (Result<ProgramImage> image = read_program_image(bytes); image.ok())
      images.push_back(std::move(*image));
    else
      defect.also(std::move(image).status().within(path));
  }
}

bool Program::has_static_data() const {
  return std::ranges::any_of(
      images, [](const ProgramImage &image) { return !image.own || image.own->data.size > 0; });
}

bool Program::is_loaded() const {
  return std::ranges::any_of(on_device_, [](const Lazy<OnDevice> &slot) { return slot.peek(); });
}

bool Program::is_resident() const {
  return LoadedObject::is_in_one_that(descriptor, [&](const LoadedObject &object) {
    return object.base() == base_ && path_of(object) == path;
  });
}

Result<const ProgramImage *> Program::image_for(const Device &device) const {
  const ProgramImage *best = nullptr;
  Status refusal;
  std::vector<std::string> targets;
  for (const ProgramImage &image : images) {
    targets.push_back(image.target());
    if (Status status = device.accepts(image.code); !status.ok())
      refusal.also(std::move(status));
    // An older sm_ image runs too, but the device's own is faster.
    else if (!best || targets.back().starts_with(device.info.arch))
      best = &image;
  }
  if (best)
    return best;
  if (!defect.ok())
    return defect.clone();
  return failure(DAVIT_ERROR_UNSUPPORTED, "%s has no image for this device, only for %s: %s",
                 path.c_str(), joined(targets, ", ").c_str(), refusal.text().c_str());
}

Status Program::load_into(OnDevice &loaded, Device &device, int device_count) const {
  loaded.source = DAVIT_UNWRAP(image_for(device));
  const bool unified_memory = entries.requirements & kRequiresUnifiedSharedMemory;
  // A library that is opened after the devices were chosen has had no say in that.
  if (unified_memory) {
    DAVIT_TRY(check_unified_memory(device.info).within(path));
    device.opened()->unified_memory = true;
  }
  DAVIT_DEBUG("init: loading the %s image of %s on %s", loaded.source->target().c_str(),
              path.c_str(), device.name.c_str());
  const ImageToLoad source{device, *loaded.source, entries, device_count};
  std::unique_ptr<LoadedImage> image =
      DAVIT_UNWRAP(loaded.source->own ? load_own_image(source) : load_stock_image(source));
  for (const OffloadEntry &entry : entries.variables) {
    Result<char *> address = image->variable(entry);
    if (address.status().is(DAVIT_ERROR_NOT_FOUND))
      continue; // No kernel uses it, and the linker dropped it.
    if (!address.ok())
      return std::move(address).status();
    // With unified memory, the device reaches each variable through a pointer to the host's.
    if (unified_memory && std::string_view(entry.name).ends_with("_decl_tgt_ref_ptr"))
      DAVIT_TRY(write_device(*device.opened(), *address, entry.address, entry.size));
    loaded.variables.push_back(
        {reinterpret_cast<uintptr_t>(entry.address), entry.size, *address,
         interned(";" + fortran_name(entry.name).value_or(entry.name) + ";")});
    DAVIT_TRY(share(loaded.variables.back(), entry, *image, *device.opened()));
  }
  loaded.image = std::move(image);
  return {};
}

/// A variable that an earlier binary defines too, such as an inline one, stays that binary's. This
/// image's constructors have worked on its own copy, and so will its destructors.
Status Program::share(PlacedVariable &variable, const OffloadEntry &entry, LoadedImage &image,
                      OpenDevice &device) const {
  std::shared_lock shared(device.table.lock);
  const Mapping *first = device.table.overlapping(variable.host, variable.size);
  if (!first || first->kind != Mapping::Kind::Variable ||
      !first->contains(variable.host, variable.size))
    return {};
  std::shared_ptr<void> owner = device.table.variable_owners.find(first->begin)->second.lock();
  char *copy = reinterpret_cast<char *>(first->translate(variable.host));
  shared.unlock();
  if (!owner)
    return {};

  variable.owner = std::move(owner);
  variable.own_copy = std::exchange(variable.device_address, copy);
  const std::string name = std::string(entry.name) + kAddressSuffix;
  Result<char *> pointer = image.variable({nullptr, name.c_str(), sizeof(void *)});
  if (!pointer.status().is(DAVIT_ERROR_NOT_FOUND)) {
    variable.pointer = DAVIT_UNWRAP(std::move(pointer));
    DAVIT_TRY(image.move_pointers({variable.own_copy, variable.size}, copy));
    return write_device(device, variable.pointer, static_cast<const void *>(&copy), sizeof copy);
  }
  if (!is_read_only(variable.host))
    warn("%s keeps a device copy of its own of %s, which another binary defines too, and updates "
         "do not reach it; build it again with this davit-cc",
         path.c_str(), describe_variable(variable.name).c_str());
  return {};
}

void Program::make_present(const OnDevice &loaded, MappingTable &table) {
  const std::lock_guard placing(placing_);
  const std::lock_guard lock(table.lock);
  for (const PlacedVariable &variable : loaded.variables) {
    Mapping *mapping = table.overlapping(variable.host, variable.size);
    if (closed_ || (mapping && mapping->kind != Mapping::Kind::Variable))
      continue;
    if (!mapping) {
      mapping = &table.insert(variable.host, variable.size, Mapping::Kind::Variable,
                              Mapping::State::Ready);
      mapping->device_begin = reinterpret_cast<uintptr_t>(variable.device_address);
      mapping->name = variable.name;
      table.variable_owners[variable.host] = variable.owner ? variable.owner : loaded.image;
    }
    ++mapping->counts;
    present_.emplace_back(&table, mapping);
  }
}

void Program::withdraw_variables(const MappingTable *only) {
  const std::lock_guard placing(placing_);
  std::erase_if(present_, [&](const std::pair<MappingTable *, Mapping *> &present) {
    MappingTable &table = *present.first;
    if (only && only != &table)
      return false;
    const std::lock_guard lock(table.lock);
    if (--present.second->counts == 0) {
      table.variable_owners.erase(present.second->begin);
      table.erase(*present.second);
    }
    return true;
  });
}

void Program::load(Device &device, int device_count) {
  const OnDevice *adopted = nullptr;
  const auto make = [&]() -> Result<std::unique_ptr<OnDevice>> {
    auto loaded = std::make_unique<OnDevice>();
    loaded->problem = load_into(*loaded, device, device_count);
    if (!loaded->problem.ok())
      loaded->variables.clear();
    return loaded;
  };
  const auto adopt = [&](OnDevice &loaded) {
    make_present(loaded, device.opened()->table);
    adopted = loaded.image ? &loaded : nullptr;
  };
  on_device_[device.number].get(make, adopt).status().ignore();
  // The library was closed meanwhile, perhaps by a thread that found nothing here to retire yet.
  if (closed_)
    return retire(device);
  if (!adopted)
    return;
  events::raise(&Observer::image_loads, device,
                std::string_view(static_cast<const char *>(adopted->source->code.bytes),
                                 adopted->source->code.size));
  announce_variables(*adopted, device, MapChange::Kind::Created);
}

void Program::announce_variables(const OnDevice &loaded, Device &device, MapChange::Kind kind) {
  for (const PlacedVariable &variable : loaded.variables)
    if (!variable.owner)
      events::raise(
          &Observer::variable_changes, device,
          MapChange{.kind = kind,
                    .host = variable.host,
                    .bytes = variable.size,
                    .device_address = reinterpret_cast<uintptr_t>(variable.device_address),
                    .variable = variable.name});
}

Result<LoadedImage *> Program::image_on(Device &device) const {
  const OnDevice &loaded = *on_device_[device.number].peek();
  if (loaded.image) [[likely]]
    return loaded.image.get();
  return loaded.problem.clone();
}

void Program::run_destructors(Device &device) {
  destruct(on_device_[device.number].peek(), device);
}

void Program::destruct(const OnDevice *loaded, const Device &device) const {
  if (!loaded || !loaded->image || device.lost)
    return;
  for (const PlacedVariable &variable : loaded->variables)
    if (variable.pointer)
      warn_if_failed(write_device(*device.opened(), variable.pointer,
                                  static_cast<const void *>(&variable.own_copy), sizeof(void *)));
  warn_if_failed(loaded->image->run_destructors().within(path));
}

void Program::dispose(std::unique_ptr<OnDevice> loaded, Device &device) {
  if (!loaded || !loaded->image)
    return;
  DAVIT_DEBUG("deinit: unloading the image of %s from %s", path.c_str(), device.name.c_str());
  announce_variables(*loaded, device, MapChange::Kind::Removed);
  withdraw_variables(&device.opened()->table);
  loaded.reset();
}

void Program::unload(Device &device) { dispose(on_device_[device.number].take(), device); }

void Program::close() {
  closed_ = true;
  withdraw_variables();
}

void Program::retire(Device &device) {
  std::unique_ptr<OnDevice> loaded = on_device_[device.number].take();
  destruct(loaded.get(), device);
  dispose(std::move(loaded), device);
}

} // namespace davit
