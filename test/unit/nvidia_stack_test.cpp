#include "common/formats/nvidia_stack.h"

#include <gtest/gtest.h>

#include <elf.h>

namespace davit {
namespace {

bool ptx_is_dynamic(const std::string &text) {
  return has_dynamic_stack({DAVIT_CODE_PTX, text.c_str(), text.size() + 1});
}

/// A kernel that calls `f`, and the bodies of `f` and `g`.
std::string program(const std::string &f, const std::string &g = "") {
  return ".extern .func (.param .b32 result) vprintf(.param .b64 a, .param .b64 b);\n"
         ".func (.param .b32 result) f\n(\n.param .b32 n\n)\n;\n"
         ".weak .func .attribute(.unified(1, 2)) g();\n"
         ".visible .entry kernel() .maxntid 1 { { call.uni (r), f, (n); } ret; }\n"
         ".func (.param .b32 result) f(.param .b32 n) {" +
         f + "}\n.weak .func g() {" + g + "}\n";
}

TEST(NvidiaStack, PlainCallsNeedAKnownStack) {
  EXPECT_FALSE(ptx_is_dynamic(""));
  EXPECT_FALSE(
      ptx_is_dynamic(program("call g; @%p call.uni g, ();", "call (r), vprintf, (a, b);")));
}

TEST(NvidiaStack, FindsCycles) {
  EXPECT_TRUE(ptx_is_dynamic(program("call.uni (r), f, (n);")));
  EXPECT_TRUE(ptx_is_dynamic(program("call.uni\n  g,\n  (\n  );", "@!%p call (r),\nf, (n);")));
  const std::string alias = ".func other();\n" + program("", "call other;");
  EXPECT_FALSE(ptx_is_dynamic(alias + ".alias other, vprintf;"));
  EXPECT_TRUE(ptx_is_dynamic(alias + ".alias other, g;"));
}

TEST(NvidiaStack, FindsCallsThroughPointersAndAlloca) {
  EXPECT_TRUE(ptx_is_dynamic(program("p: .callprototype _ (); call %rd1, (), p;")));
  EXPECT_TRUE(ptx_is_dynamic(program(".reg .b64 target; call (r), target, (n), p;")));
  EXPECT_TRUE(ptx_is_dynamic(program("alloca.u64 %rd1, %rd2, 8;")));
}

TEST(NvidiaStack, IsNotMisledByNamesCommentsOrStrings) {
  EXPECT_FALSE(
      ptx_is_dynamic(program("// call f;\n/* call f;\nalloca.u64 */ .pragma \"call f\";")));
  EXPECT_FALSE(
      ptx_is_dynamic(program("mov.u64 %rd1, call; mov.u64 %rd2, alloca; mov.u64 %rd3, f;")));
  EXPECT_TRUE(ptx_is_dynamic(program(".file 1 \"a//b\" call f;")));
}

bool cubin_is_dynamic(const std::vector<uint32_t> &info) {
  struct {
    Elf64_Ehdr header{.e_ident = ELFMAG, .e_machine = EM_CUDA};
    Elf64_Shdr sections[2]{};
    char names[16] = "\0.nv.info";
    uint32_t info[16]{};
  } file;
  using File = decltype(file);
  file.header.e_ident[EI_CLASS] = ELFCLASS64;
  file.header.e_shoff = offsetof(File, sections);
  file.header.e_shentsize = sizeof(Elf64_Shdr);
  file.header.e_shnum = 2;
  file.sections[0] = {.sh_type = SHT_STRTAB, .sh_offset = offsetof(File, names), .sh_size = 16};
  file.sections[1] = {.sh_name = 1,
                      .sh_type = SHT_LOPROC,
                      .sh_offset = offsetof(File, info),
                      .sh_size = info.size() * sizeof(uint32_t)};
  std::ranges::copy(info, file.info);
  return has_dynamic_stack({DAVIT_CODE_CUBIN, &file, sizeof file});
}

TEST(NvidiaStack, ReadsWhatTheLinkerFoundInACubin) {
  // Heads of attributes, as nvlink writes them.
  constexpr uint32_t kFrame = 0x81104, kLeastStack = 0x81204, kMostRegisters = 0xff1b03;
  EXPECT_FALSE(cubin_is_dynamic({kFrame, 6, UINT32_MAX, kLeastStack, 6, 0xc0}));
  EXPECT_TRUE(cubin_is_dynamic({kLeastStack, 6, 0, kMostRegisters, kLeastStack, 7, UINT32_MAX}));
  EXPECT_FALSE(cubin_is_dynamic({kLeastStack, 6}));
  EXPECT_FALSE(has_dynamic_stack({DAVIT_CODE_CUBIN, ELFMAG, SELFMAG}));
}

} // namespace
} // namespace davit
