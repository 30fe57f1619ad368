#include "libomptarget/support/cores.h"

#include <algorithm>
#include <cstring>

/// Undoes libomp's binding of this thread. It fails, without starting libomp, if there is none.
extern "C" [[gnu::weak]] int kmp_set_thread_affinity_mask_initial();

namespace davit {
namespace {

using Set = AllCores::Set;

constinit Set process_cores{};

bool read(Set &set) { return sched_getaffinity(0, sizeof set, set.data()) == 0; }
bool bind_to(const Set &set) { return sched_setaffinity(0, sizeof set, set.data()) == 0; }

} // namespace

void note_process_cores() {
  Set own{};
  if (!read(own))
    return;
  process_cores = own;
  // A library that is opened late may be opened by a thread that is bound already.
  if (kmp_set_thread_affinity_mask_initial && kmp_set_thread_affinity_mask_initial() == 0) {
    read(process_cores);
    bind_to(own);
  }
}

size_t process_core_count() {
  return std::max(CPU_COUNT_S(sizeof process_cores, process_cores.data()), 1);
}

AllCores::AllCores() {
  if (!read(before_))
    return;
  Set all{};
  CPU_OR_S(sizeof all, all.data(), before_.data(), process_cores.data());
  widened_ = std::memcmp(all.data(), before_.data(), sizeof all) != 0 && bind_to(all);
}

AllCores::~AllCores() {
  if (widened_)
    bind_to(before_);
}

} // namespace davit
