#include "common/formats/nvidia_code.h"

#include <gtest/gtest.h>

#include <elf.h>

namespace davit {
namespace {

Status ptx_on(const std::string &target, uint32_t sm) {
  const std::string text = "// .target sm_10\n.version 8.0\n  .target " + target;
  return nvidia_accepts({DAVIT_CODE_PTX, text.c_str(), text.size() + 1}, sm);
}

Status cubin_on(uint8_t abi, uint32_t flags, uint32_t sm, uint16_t sections = 0) {
  Elf64_Ehdr header{.e_ident = ELFMAG, .e_machine = EM_CUDA, .e_flags = flags};
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_ABIVERSION] = abi;
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = sections;
  return nvidia_accepts({DAVIT_CODE_CUBIN, &header, sizeof header}, sm);
}

TEST(NvidiaCode, PtxRunsOnItsTargetAndNewerOnes) {
  EXPECT_TRUE(ptx_on("sm_90\n", 90).ok());
  EXPECT_TRUE(ptx_on("sm_70, debug\n", 120).ok());
  EXPECT_EQ(ptx_on("sm_90", 80).text(),
            "the code is for sm_90, but the GPU is sm_80; build with --offload-arch=sm_80");
}

TEST(NvidiaCode, ASuffixNarrowsTheReach) {
  EXPECT_TRUE(ptx_on("sm_90a", 90).ok());
  EXPECT_FALSE(ptx_on("sm_100a", 103).ok());
  EXPECT_TRUE(ptx_on("sm_100f", 103).ok());
  EXPECT_FALSE(ptx_on("sm_100f", 120).ok());
}

TEST(NvidiaCode, ACubinStaysWithinItsGeneration) {
  EXPECT_TRUE(cubin_on(7, 0x500550, 86).ok());
  EXPECT_FALSE(cubin_on(7, 0x500550, 90).ok());
  EXPECT_FALSE(cubin_on(7, 0x560556, 80).ok());
  EXPECT_TRUE(cubin_on(8, 0x6005a04, 90).ok());
}

TEST(NvidiaCode, RefusesWhatIsCutShort) {
  EXPECT_FALSE(cubin_on(7, 0x5a, 90, 2).ok());
  const std::string unterminated = ".target sm_90";
  for (const davit_code_format format : {DAVIT_CODE_PTX, DAVIT_CODE_CUBIN, DAVIT_CODE_SPIRV})
    for (const size_t size : {size_t{0}, unterminated.size()})
      EXPECT_FALSE(nvidia_accepts({format, unterminated.data(), size}, 90).ok());
}

} // namespace
} // namespace davit
