// The binary form of a SPIR-V module: its sections, and one ID for each distinct type and constant.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>
#include <spirv/unified1/spirv.hpp>

#include <array>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace davit {

class SpirvWriter {
public:
  using Words = std::vector<uint32_t>;
  using Operands = llvm::ArrayRef<uint32_t>;

  /// In the order in which a module must have them, after its capabilities.
  enum Section : uint8_t {
    Extensions,
    Preamble,
    EntryPoints,
    Modes,
    Strings,
    Names,
    Decorations,
    Globals,
    Code
  };

  uint32_t new_id() { return next_id_++; }
  void require(spv::Capability capability) { capabilities_.insert(capability); }
  void require(spv::Capability capability, llvm::StringRef extension) {
    require(capability);
    if (extensions_.insert(extension).second)
      add(Extensions, spv::OpExtension, {}, extension);
  }

  /// `last` follows the other operands and the text, if there is any.
  void add(Section section, spv::Op opcode, Operands operands, llvm::StringRef text = {},
           Operands last = {}) {
    Words &words = sections_[section];
    const size_t start = words.size();
    words.push_back(opcode);
    llvm::append_range(words, operands);
    if (!text.empty()) {
      const size_t at = words.size();
      words.resize(at + text.size() / sizeof(uint32_t) + 1);
      std::memcpy(&words[at], text.data(), text.size());
    }
    llvm::append_range(words, last);
    words[start] |= (words.size() - start) << spv::WordCountShift;
  }

  uint32_t type(spv::Op opcode, Operands operands = {}) { return declare(opcode, {}, operands); }
  uint32_t constant(spv::Op opcode, uint32_t type, Operands operands = {}) {
    return declare(opcode, {type}, operands);
  }

  std::string finish() const {
    const uint32_t version =
        capabilities_.contains(spv::CapabilityGroupNonUniform) ? 0x00010300 : 0x00010200;
    Words words = {spv::MagicNumber, version, 0, next_id_, 0};
    for (const uint32_t capability : capabilities_)
      words.insert(words.end(), {2 << spv::WordCountShift | spv::OpCapability, capability});
    for (const Words &section : sections_)
      llvm::append_range(words, section);
    return {reinterpret_cast<const char *>(words.data()), words.size() * sizeof(uint32_t)};
  }

private:
  uint32_t declare(spv::Op opcode, Words start, Operands operands) {
    uint32_t &id = declared_[{opcode, start, operands.vec()}];
    if (id == 0) {
      start.push_back(id = new_id());
      add(Globals, opcode, start, {}, operands);
    }
    return id;
  }

  uint32_t next_id_ = 1;
  std::set<spv::Capability> capabilities_;
  std::set<llvm::StringRef> extensions_;
  std::array<Words, Code + 1> sections_;
  std::map<std::tuple<spv::Op, Words, Words>, uint32_t> declared_;
};

} // namespace davit
