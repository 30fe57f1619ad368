#include "libomptarget/images/registry.h"

#include <shared_mutex>

namespace davit {

// A region in an inline function has one id for all binaries that hold it. Any of them can run it.
void Registry::index(const Program &program) {
  for (const Region &region : program.regions)
    regions_.emplace(region.id, &region);
}

void Registry::add(std::shared_ptr<Program> program) {
  const std::lock_guard alone(lock);
  index(*program);
  requirements_ |= program->entries.requirements;
  programs_.push_back(std::move(program));
  ++epoch_;
}

void Registry::mark_unregistered(const BinaryDescriptor *binary) {
  const std::shared_lock shared(lock);
  for (const std::shared_ptr<Program> &program : programs_)
    if (program->descriptor == binary && !program->unregistered.exchange(true))
      ++unregistered_count_;
}

ProgramList Registry::take_closed(const BinaryDescriptor *arriving) {
  ProgramList closed = programs();
  std::erase_if(closed, [&](const std::shared_ptr<Program> &program) {
    return !program->unregistered || (program->descriptor != arriving && program->is_resident());
  });
  if (closed.empty())
    return closed;
  const std::lock_guard alone(lock);
  // Another thread may have taken some since.
  std::erase_if(closed, [&](const auto &program) { return std::erase(programs_, program) == 0; });
  for (const std::shared_ptr<Program> &program : closed)
    program->close();
  unregistered_count_ -= static_cast<uint32_t>(closed.size());
  regions_.clear();
  for (const std::shared_ptr<Program> &program : programs_)
    index(*program);
  return closed;
}

ProgramList Registry::programs() const {
  const std::shared_lock shared(lock);
  return programs_;
}

const Region *Registry::region(const void *id) const {
  const std::shared_lock shared(lock);
  const auto found = regions_.find(id);
  return found == regions_.end() ? nullptr : found->second;
}

} // namespace davit
