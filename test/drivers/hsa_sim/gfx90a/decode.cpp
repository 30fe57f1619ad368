// LLVM's disassembler finds each instruction and prints it; this reads the text. The text is the
// one form of its output that is documented and stable, and it is the same for all encodings.
#include "test/drivers/hsa_sim/gfx90a/instruction.h"
#include "test/drivers/hsa_sim/gfx90a/wave.h"

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

#include <bit>
#include <charconv>
#include <cstring>
#include <mutex>
#include <string_view>

namespace davit::sim {
namespace {

using Kind = Operand::Kind;

bool unwrap(std::string_view &text, std::string_view before, std::string_view after = "") {
  if (text.size() <= before.size() + after.size() || !text.starts_with(before) ||
      !text.ends_with(after))
    return false;
  text = text.substr(before.size(), text.size() - before.size() - after.size());
  return true;
}

bool starts_number(std::string_view text) {
  return !text.empty() && std::isdigit(text[text.size() > 1 && text[0] == '-' ? 1 : 0]);
}

std::optional<Operand> named_operand(std::string_view name) {
  struct Pair {
    std::string_view name;
    uint16_t index;
  };
  if (name == "off")
    return Operand{};
  if (name == "m0")
    return Operand{.kind = Kind::Scalar, .index = kM0};
  if (name == "src_shared_base" || name == "src_private_base")
    return Operand::constant(name == "src_shared_base" ? kGroupAperture : kPrivateAperture);
  for (const Pair pair : {Pair{"vcc", kVcc}, {"exec", kExec}, {"flat_scratch", kFlatScratch}}) {
    std::string_view half = name;
    if (name == pair.name)
      return Operand{.kind = Kind::Scalar, .count = 2, .index = pair.index};
    if (unwrap(half, pair.name) && (half == "_lo" || half == "_hi"))
      return Operand{.kind = Kind::Scalar, .index = uint16_t(pair.index + (half == "_hi"))};
  }
  return std::nullopt;
}

Operand plain_operand(const std::string &text) {
  if (const std::optional<Operand> named = named_operand(text))
    return *named;
  if (starts_number(text)) {
    Operand number = Operand::constant(std::strtoull(text.c_str(), nullptr, 0));
    if (text.starts_with("0x"))
      number.spelling = Operand::Spelling::Literal;
    if (text.find('.') != std::string::npos) {
      double real = 0;
      std::from_chars(text.data(), text.data() + text.size(), real);
      number.spelling = Operand::Spelling::Real;
      number.value = std::bit_cast<uint64_t>(real);
    }
    return number;
  }
  std::string_view range = std::string_view(text).substr(1);
  unwrap(range, "[", "]");
  if (!std::strchr("sva", text[0]) || !starts_number(range))
    return {.kind = Kind::Symbolic};
  char *end = nullptr;
  const unsigned long first = std::strtoul(range.begin(), &end, 10);
  const unsigned long last = *end == ':' ? std::strtoul(end + 1, nullptr, 10) : first;
  return {.kind = text[0] == 's' ? Kind::Scalar : Kind::Vector,
          .count = uint8_t(last - first + 1),
          .index = uint16_t(first + (text[0] == 'a' ? kFirstAccumulator : 0))};
}

Operand parse_operand(std::string_view text) {
  const bool negate = unwrap(text, "neg(", ")") || (!starts_number(text) && unwrap(text, "-"));
  const bool absolute = unwrap(text, "|", "|");
  const bool sign_extend = unwrap(text, "sext(", ")");
  unwrap(text, "lit(", ")");
  Operand operand = plain_operand(std::string(text));
  operand.negate = negate;
  operand.absolute = absolute;
  operand.sign_extend = sign_extend;
  return operand;
}

/// Splits at spaces outside brackets.
std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at <= line.size(); ++at) {
    const char letter = at < line.size() ? line[at] : ' ';
    depth += (letter == '(') - (letter == ')');
    if (letter != ' ' || depth > 0)
      continue;
    if (at > start)
      words.push_back(line.substr(start, at - start));
    start = at + 1;
  }
  return words;
}

/// "mnemonic operand, operand modifier modifier:value"
Assembly parse(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line);
  std::string_view mnemonic = words.at(0);
  for (const char *encoding : {"_e32", "_e64", "_sdwa", "_dpp"})
    unwrap(mnemonic, "", encoding);
  Assembly assembly{.mnemonic = std::string(mnemonic)};
  bool is_operand = true;
  for (std::string_view word : std::span(words).subspan(1)) {
    if (is_operand) {
      is_operand = unwrap(word, "", ",");
      assembly.operands.push_back(parse_operand(word));
      continue;
    }
    const size_t colon = std::min(word.find(':'), word.size());
    assembly.modifiers.emplace(word.substr(0, colon),
                               word.substr(std::min(colon + 1, word.size())));
  }
  return assembly;
}

struct Decoder {
  Decoder() {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    llvm = LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", "gfx90a", nullptr, 0, nullptr, nullptr);
    add_scalar_opcodes(table);
    add_integer_opcodes(table);
    add_float_opcodes(table);
    add_cross_lane_opcodes(table);
    add_memory_opcodes(table);
  }

  const Builder *find(Assembly &assembly) const {
    std::string name = assembly.mnemonic;
    // A packed instruction is its plain namesake, twice.
    if (name.starts_with("v_pk_") && !table.contains(name))
      name.erase(2, 3);
    // On integers, `clamp` selects a saturating operation.
    if (table.contains(name + " clamp") && assembly.take("clamp"))
      name += " clamp";
    const auto found = table.find(name);
    return found == table.end() ? nullptr : &found->second;
  }

  std::mutex mutex;
  LLVMDisasmContextRef llvm;
  OpcodeTable table;
};

} // namespace

Operand Operand::as(Type type) const {
  Operand typed = *this;
  typed.spelling = Spelling::Integer;
  const auto real = std::bit_cast<double>(value);
  if (spelling == Spelling::Real && type == Type::F16)
    typed.value = std::bit_cast<uint16_t>(Half(real));
  else if (spelling == Spelling::Real && !is_wide(type))
    typed.value = std::bit_cast<uint32_t>(float(real));
  else if (spelling == Spelling::Literal && type == Type::F64 && value >> 32 == 0)
    typed.value = value << 32;
  else if (spelling == Spelling::Literal && type == Type::I64)
    typed.value = int64_t{int32_t(value)};
  return typed;
}

std::optional<std::string> Assembly::take(const std::string &modifier) {
  auto node = modifiers.extract(modifier);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

int32_t Assembly::take_number(const std::string &modifier, int32_t fallback) {
  const std::optional<std::string> text = take(modifier);
  return text ? int32_t(std::strtol(text->c_str(), nullptr, 0)) : fallback;
}

unsigned Assembly::take_bits(const std::string &modifier, unsigned fallback) {
  const std::optional<std::string> list = take(modifier);
  if (!list)
    return fallback;
  unsigned bits = 0;
  for (size_t at = 1; at < list->size(); at += 2)
    bits |= unsigned((*list)[at] == '1') << at / 2;
  return bits;
}

std::unique_ptr<Instruction> decode(std::span<uint8_t> bytes) {
  static Decoder &decoder = *new Decoder;
  const std::scoped_lock lock(decoder.mutex);
  auto instruction = std::make_unique<Instruction>();
  char line[256];
  instruction->size =
      LLVMDisasmInstruction(decoder.llvm, bytes.data(), bytes.size(), 0, line, sizeof line);
  if (instruction->size == 0) {
    instruction->text = "(not an instruction)";
    return instruction;
  }
  instruction->text = line + std::strspn(line, " \t");
  Assembly assembly = parse(instruction->text);
  std::memcpy(&assembly.immediate, bytes.data(), sizeof assembly.immediate);
  if (const Builder *builder = decoder.find(assembly))
    (*builder)(assembly, *instruction);
  bool understood = assembly.modifiers.empty() && instruction->result.kind != Kind::Symbolic;
  for (const Operand &source : instruction->sources)
    understood &= source.kind != Kind::Symbolic;
  if (!understood)
    instruction->execute = nullptr;
  return instruction;
}

} // namespace davit::sim
