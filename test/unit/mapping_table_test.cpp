// Seeded changes to the table, against a list that is searched from end to end.
#include "libomptarget/device/mapping_table.h"

#include <gtest/gtest.h>

#include <random>

namespace davit {
namespace {

struct Modelled {
  Mapping *mapping;
  std::vector<uintptr_t> bases;

  bool reaches(uintptr_t pointer) const {
    return std::ranges::any_of(bases, [&](uintptr_t base) {
      return std::min(base, mapping->begin) <= pointer &&
             pointer <= std::max(base, mapping->end - 1);
    });
  }
};

void check(const MappingTable &table, const std::vector<Modelled> &model, uintptr_t pointer) {
  const Mapping *found = table.matching(pointer);
  const auto holder = std::ranges::find_if(
      model, [&](const Modelled &entry) { return entry.mapping->contains(pointer, 1); });
  const auto is_base = [&](const Modelled &entry) {
    return std::ranges::count(entry.bases, pointer) > 0;
  };
  const auto entry = std::ranges::find(model, found, &Modelled::mapping);
  if (holder != model.end()) {
    ASSERT_EQ(found, holder->mapping);
  } else if (found) {
    ASSERT_TRUE(entry != model.end() && entry->reaches(pointer));
    ASSERT_EQ(is_base(*entry), std::ranges::any_of(model, is_base));
  } else {
    ASSERT_TRUE(std::ranges::none_of(model, [&](const Modelled &m) { return m.reaches(pointer); }));
  }
}

TEST(MappingTable, MatchesPointersAsAListDoes) {
  constexpr uintptr_t kStart = 4096;
  constexpr uintptr_t kSpace = 1500;
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the same cases each run.
  MappingTable table;
  std::vector<Modelled> model;
  for (int step = 0; step < 3000; ++step) {
    const uintptr_t begin = kStart + random() % kSpace;
    const uint64_t size = 1 + random() % 16;
    if (!table.overlapping(begin, size))
      model.push_back({&table.insert(begin, size, Mapping::Kind::Counted, Mapping::State::Ready)});
    Modelled &chosen = model[random() % model.size()];
    if (model.size() > 1 + random() % 40) {
      table.erase(*chosen.mapping);
      model.erase(model.begin() + (&chosen - model.data()));
    } else {
      const uintptr_t reach = uintptr_t{1} << random() % 10;
      chosen.bases.push_back(chosen.mapping->begin + random() % (2 * reach) - reach);
      table.add_base(*chosen.mapping, chosen.bases.back());
    }
    for (int query = 0; query < 8; ++query)
      ASSERT_NO_FATAL_FAILURE(check(table, model, kStart + random() % kSpace)) << step;
  }
}

} // namespace
} // namespace davit
