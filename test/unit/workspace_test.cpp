#include "libomptarget/device/workspace.h"

#include <gtest/gtest.h>

namespace davit {
namespace {

constexpr davit_device_info kDevice{.memory_bytes = uint64_t{64} << 30};
constexpr uint64_t kLeastStack = 1024;

/// The stack for an array of doubles whose length is the second capture, an int.
uint64_t stack_for(uint64_t capture) {
  const WorkspaceNeeds needs{.has_stack = true,
                             .stack_per_thread = {{FormulaOperation::Argument, 1},
                                                  {FormulaOperation::Constant, 32},
                                                  {FormulaOperation::SignExtend, 0, 1},
                                                  {FormulaOperation::Constant, sizeof(double)},
                                                  {FormulaOperation::Multiply, 2, 3}}};
  const uint64_t captures[] = {7, capture};
  return least_workspace(needs, captures, kLeastStack, kDevice).stack_bytes;
}

TEST(Workspace, TheStackHasRoomForTheArraysThatCanBeForeseen) {
  EXPECT_EQ(stack_for(4096), kLeastStack + 4096 * sizeof(double));
  EXPECT_EQ(stack_for(0xdead'0000'1000), kLeastStack + 4096 * sizeof(double));
}

TEST(Workspace, ALengthThatCannotBeMeantAddsNothing) {
  EXPECT_EQ(stack_for(static_cast<uint32_t>(-5)), kLeastStack);
}

TEST(Workspace, AKernelWithoutAStackGetsNone) {
  Workspace workspace = least_workspace({.bytes_per_thread = 256}, {}, kLeastStack, kDevice);
  enlarge_stacks(workspace, 1);
  EXPECT_EQ(workspace.stack_bytes, 0U);
  EXPECT_EQ(workspace.team_block(4), 1024U);
}

TEST(Workspace, OnlyASmallLaunchGetsLargerStacks) {
  const auto stack_with = [](uint64_t threads) {
    Workspace workspace = least_workspace({.has_stack = true}, {}, kLeastStack, kDevice);
    enlarge_stacks(workspace, threads);
    return workspace.stack_bytes;
  };
  EXPECT_EQ(stack_with(1), kLeastStack + (8 << 20));
  EXPECT_EQ(stack_with(1024), 256U << 10);
  EXPECT_EQ(stack_with(1 << 20), kLeastStack);
}

} // namespace
} // namespace davit
