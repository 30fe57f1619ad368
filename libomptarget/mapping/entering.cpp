// Making data present: device memory, attached pointers, and the copies to the device.
#include "libomptarget/mapping/rules.h"
#include "libomptarget/support/source_text.h"

namespace davit {
namespace {

/// Under DAVIT_STRICT new memory is filled with this: a huge negative number of any type.
constexpr uint8_t kPoisonByte = 0xfb;

} // namespace

bool is_stray_pointer(const MapItem &item, OpenDevice &device) {
  return item.role == Role::Storage && item.size == 0 && !item.mapping && item.base != 0 &&
         item.has(map::kKernelArgument) && item.has(map::kImplicit) &&
         !device.memory.owns(reinterpret_cast<const void *>(item.base));
}

Status DataEnvironment::allocate_new() {
  for (const Reference &reference : references_) {
    Mapping &mapping = *reference.mapping;
    if (!reference.is_new) {
      report(MapChange::Kind::Retained, mapping);
      continue;
    }
    // The base is what is aligned, so that members and elements are too.
    mapping.padding = (mapping.begin - mapping.base) % DAVIT_MEMORY_ALIGNMENT;
    const uint64_t size = mapping.end - mapping.begin;
    const auto borrow = [&](Operation &operation) -> Status {
      char *block = DAVIT_UNWRAP(device_.memory.borrow(block_bytes(size, mapping.padding)));
      operation.device_address = block + events::needs().guard_bytes + mapping.padding;
      mapping.device_begin = reinterpret_cast<uintptr_t>(operation.device_address);
      return {};
    };
    const void *host = reinterpret_cast<const void *>(mapping.begin);
    Status status = events::around(
        {Operation::Kind::Allocate, host, nullptr, size, mapping.name, &construct_}, borrow);
    if (!status.ok())
      return std::move(status).within(describe_variable(mapping.name));
    if (policy_.strict) {
      DAVIT_TRY(DAVIT_UNWRAP(queue_.get())
                    ->fill(reinterpret_cast<void *>(mapping.device_begin), kPoisonByte, size));
      if (events::needs().synchronous)
        DAVIT_TRY(queue_.finish());
    }
    report(MapChange::Kind::Created, mapping);
  }
  return {};
}

void DataEnvironment::find_device_addresses() {
  for (MapItem &item : items_) {
    if (item.mapping)
      item.device_base = item.mapping->translate(item.base);
    else if (policy_.strict && !policy_.unified_memory && is_stray_pointer(item, device_))
      item.device_base = kPoisonPointer;
  }
}

void DataEnvironment::attach_pointers() {
  for (const MapItem &item : items_) {
    Mapping *holder = item.pointer_mapping;
    if (!holder || !holder->contains(item.pointer, sizeof(void *))) [[likely]]
      continue;
    const bool always = item.role == Role::Capture || item.has(map::kAlways);
    if (!(item.mapping || policy_.unified_memory) ||
        !(always || is_new(holder) || is_new(item.mapping)))
      continue;
    const std::lock_guard lock(table_.attachments_mutex);
    if (!holder->attachments)
      holder->attachments = new Mapping::Attachments;
    const auto [attached, added] =
        holder->attachments.load()->emplace(item.pointer, item.device_base);
    if (std::exchange(attached->second, item.device_base) != item.device_base || added)
      copies_.add(*holder, item.pointer, sizeof(void *), holder->name);
  }
}

Status DataEnvironment::enter() {
  if (items_.empty())
    return {};
  DAVIT_TRY(acquire());
  if (has_unpublished_ || events::active())
    DAVIT_TRY(allocate_new());
  find_device_addresses();
  attach_pointers();
  for (const MapItem &item : items_)
    if (item.has(map::kTo) && (item.has(map::kAlways) || is_new(item.mapping)) && is_whole(item))
      copies_.add(*item.mapping, item.begin, item.size, item.name);
  events::raise(&Observer::items_mapped, construct_, items());
  return copies_.upload();
}

/// Lets other threads use the new mappings, whose data has arrived.
void DataEnvironment::publish() {
  if (!std::exchange(has_unpublished_, false))
    return;
  for (Reference &reference : references_)
    if (std::exchange(reference.is_new, false))
      reference.mapping->state.store(State::Ready, std::memory_order_release);
  table_.announce_change();
}

Status DataEnvironment::enter_data() {
  DAVIT_TRY(enter());
  DAVIT_TRY(queue_.finish());
  publish();
  for (const MapItem &item : items_)
    if (item.has(map::kReturnAddress))
      arrays_.bases[item.position] = reinterpret_cast<void *>(item.device_base);
  return {};
}

// A region that the host waits for keeps its new mappings to itself, so that copies in, kernel and
// copies out are queued together and waited for once. A deferred one must not keep the host out.
Status DataEnvironment::enter_region() {
  DAVIT_TRY(enter());
  if (construct_.deferred && has_unpublished_) {
    DAVIT_TRY(queue_.finish());
    publish();
  }
  return {};
}

} // namespace davit
