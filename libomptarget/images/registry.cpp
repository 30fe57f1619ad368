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

ProgramList Registry::close_departed(const BinaryDescriptor *arriving) {
  ProgramList departed = programs();
  std::erase_if(departed, [&](const std::shared_ptr<Program> &program) {
    return !program->is_closed() &&
           (!program->unregistered || (program->descriptor != arriving && program->is_resident()));
  });
  if (departed.empty())
    return departed;
  const std::lock_guard alone(lock);
  for (const std::shared_ptr<Program> &program : departed)
    program->close();
  regions_.clear();
  for (const std::shared_ptr<Program> &program : programs_)
    if (!program->is_closed())
      index(*program);
  return departed;
}

void Registry::remove(const std::shared_ptr<Program> &closed) {
  const std::lock_guard alone(lock);
  // Another thread may have been first.
  unregistered_count_ -= static_cast<uint32_t>(std::erase(programs_, closed));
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
