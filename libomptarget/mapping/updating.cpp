// `target update`, which changes nothing in the table.
#include "libomptarget/mapping/rules.h"
#include "libomptarget/mapping/strided.h"

namespace davit {

/// Makes each strided item stand for the range that its runs lie in, or for its mapper's parts.
Result<std::vector<StridedSection>> DataEnvironment::read_strided_sections() {
  std::vector<StridedSection> sections;
  for (const MapItem &item : items_)
    if (item.role == Role::Strided)
      sections.push_back(DAVIT_UNWRAP(read_strided_section(item, items_, arrays_)));

  auto section = sections.begin();
  for (size_t i = 0; section != sections.end(); ++i) {
    MapItem &item = items_[i];
    if (item.role != Role::Strided)
      continue;
    item.role = Role::Storage;
    item.begin = section->first();
    item.size = section->extent();
    BlockCopy &runs = section++->runs;
    const Mapper mapper = arrays_.mappers ? arrays_.mappers[item.position] : nullptr;
    if (!mapper)
      continue;
    MapItem run = item;
    run.type &= ~map::kStrided;
    run.size = runs.run_bytes;
    item.role = Role::Address;
    DAVIT_TRY(runs.for_each_run([&](char *begin, const char *) {
      run.base = run.begin = reinterpret_cast<uintptr_t>(begin);
      expand_mapper(mapper, run, items_);
      return Status();
    }));
  }
  return sections;
}

Status DataEnvironment::update() {
  DAVIT_TRY(queue_update());
  return queue_.finish();
}

Status DataEnvironment::queue_update() {
  const std::vector<StridedSection> sections = DAVIT_UNWRAP(read_strided_sections());
  DAVIT_TRY(look_up_settled());
  for (const uint64_t direction : {map::kTo, map::kFrom}) {
    auto section = sections.begin();
    for (const MapItem &item : items_) {
      const StridedSection *strided = item.has(map::kStrided) ? &*section++ : nullptr;
      if (!item.has(direction) || !is_whole(item) || item.mapping->is_in_place())
        continue;
      DAVIT_TRY(check_no_gaps(item));
      if (!strided || strided->runs.dimensions.empty())
        copies_.add(*item.mapping, item.begin, item.size, item.name);
      else if (direction == map::kTo)
        DAVIT_TRY(copies_.upload(*item.mapping, *strided, item.name));
      else
        DAVIT_TRY(copies_.download(*item.mapping, *strided, item.name));
    }
    DAVIT_TRY(direction == map::kTo ? copies_.upload() : copies_.download());
  }
  return {};
}

} // namespace davit
