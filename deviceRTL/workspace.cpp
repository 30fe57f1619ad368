// The blocks of the workspace (common/abi/workspace.h), and the stack that each thread has there.
#include "deviceRTL/thread.h"

extern "C" void *aligned_alloc(size_t alignment, size_t size);
extern "C" void free(void *memory);

namespace davit {
namespace {

/// Stands on the stack for an array that did not fit, and went to the heap.
struct Spill {
  Spill *previous;
  void *array;
};
static_assert(sizeof(Spill) == kStackAlignment);

struct Stack {
  char *top;
  char *end;
  Spill *last_spill;
};
static_assert(sizeof(Stack) <= kStackRecordBytes);

DAVIT_INLINE char *team_block() {
  using hardware::group_count;
  using hardware::group_id;
  const uint64_t group =
      group_id(0) + uint64_t{group_count(0)} * (group_id(1) + group_count(1) * group_id(2));
  return launch_pointer<char>(LaunchValue::Workspace) +
         group * launch_value(LaunchValue::WorkspaceTeamBytes);
}

DAVIT_INLINE char *thread_block() {
  return team_block() +
         (group_volume() - 1 - linear_thread()) * launch_value(LaunchValue::WorkspaceThreadBytes);
}

DAVIT_INLINE Stack &stack() { return *reinterpret_cast<Stack *>(thread_block()); }

[[noreturn]] DAVIT_INLINE void overflow() {
  fail("a thread's stack overflowed; raise LIBOMPTARGET_STACK_SIZE");
  __davit_stop_thread();
}

DAVIT_INLINE char *push(uint64_t bytes) {
  Stack &mine = stack();
  char *start = mine.top;
  if (bytes > static_cast<uint64_t>(mine.end - start))
    overflow();
  mine.top = start + bytes;
  return start;
}

} // namespace

/// The team's variables lie before this.
DAVIT_ENTRY void *__davit_team_block_end() {
  return team_block() + launch_value(LaunchValue::WorkspaceTeamBytes);
}
DAVIT_ENTRY void *__davit_thread_block() { return thread_block(); }

DAVIT_ENTRY void __davit_start_stack() {
  char *end = thread_block() + launch_value(LaunchValue::WorkspaceThreadBytes);
  stack() = {end - launch_value(LaunchValue::StackBytes),
             end + (linear_thread() == 0 ? launch_value(LaunchValue::LeaderStackBytes) : 0),
             nullptr};
}

/// `bytes` is a multiple of kStackAlignment.
DAVIT_ENTRY void *__davit_push_frame(uint64_t bytes) { return push(bytes); }
DAVIT_ENTRY void __davit_pop_frame(char *frame) { stack().top = frame; }

DAVIT_ENTRY void *__davit_stack_top() { return stack().top; }

/// `alignment` is at least kStackAlignment.
extern "C" [[gnu::noinline]] void *__davit_push_array(uint64_t bytes, uint64_t alignment) {
  Stack &mine = stack();
  const uint64_t padding = -reinterpret_cast<uintptr_t>(mine.top) & (alignment - 1);
  const uint64_t room = mine.end - mine.top;
  // A part of the stack stays free for calls and spills.
  if (bytes <= room && bytes + padding <= room - room / 16)
    return push(padding + (bytes + kStackAlignment - 1) / kStackAlignment * kStackAlignment) +
           padding;
  auto *spill = reinterpret_cast<Spill *>(push(sizeof(Spill)));
  *spill = {mine.last_spill, aligned_alloc(alignment, bytes)};
  if (!spill->array)
    overflow();
  mine.last_spill = spill;
  return spill->array;
}

extern "C" [[gnu::noinline]] void __davit_pop_arrays(char *top) {
  Stack &mine = stack();
  for (; reinterpret_cast<char *>(mine.last_spill) >= top;
       mine.last_spill = mine.last_spill->previous)
    free(mine.last_spill->array);
  mine.top = top;
}

} // namespace davit
