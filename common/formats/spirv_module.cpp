#include "common/formats/spirv_module.h"

#include <algorithm>
#include <cstring>

namespace davit {

SpirvModule::SpirvModule(const davit_code &code) : words_(code.size / sizeof(uint32_t)) {
  constexpr size_t kHeaderWords = 5;
  std::memcpy(words_.data(), code.bytes, words_.size() * sizeof(uint32_t));
  for (size_t at = kHeaderWords, length = 0; at < words_.size(); at += length) {
    length = std::clamp<size_t>(words_[at] >> 16, 1, words_.size() - at);
    instructions_.push_back({words_[at] & 0xffff, std::span(words_).subspan(at + 1, length - 1)});
  }
}

} // namespace davit
