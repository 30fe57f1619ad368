// The stored form of an Image: a header, then its members in declaration order, little-endian,
// with a 64-bit count before each string and list. Images live in users' binaries, so a change to
// that order needs a new kImageVersion and a reader for every older one.
#include "common/formats/image.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <concepts>
#include <cstring>
#include <type_traits>

namespace davit {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "DAVITIMG";
constexpr const char *kRelink = "link the program again with davit-cc";

struct Header {
  char magic[8];
  uint32_t version;
  uint32_t reserved;
  uint64_t body_size;
  uint64_t body_checksum;
};

template <class T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;

template <class T, class Archive> void members(T &self, Archive &archive) {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::same_as<Plain, Image>)
    archive(self.arch, self.modules, self.kernels, self.data);
  else if constexpr (std::same_as<Plain, Image::Module>) {
    archive(self.format, self.needs, self.code);
    if (archive.version >= 2)
      archive(self.cubin);
  } else if constexpr (std::same_as<Plain, Image::Kernel>)
    archive(self.name, self.variants);
  else if constexpr (std::same_as<Plain, Image::Variant>) {
    archive(self.module, self.entry, self.traits, self.parameters);
    if (archive.version >= 2)
      archive(self.workspace, self.facts, self.better_modules);
  } else if constexpr (std::same_as<Plain, Image::Parameter>)
    archive(self.source, self.argument);
  else if constexpr (std::same_as<Plain, Image::DataSegment>)
    archive(self.size, self.alignment, self.initial, self.relocations, self.variables);
  else if constexpr (std::same_as<Plain, Image::Variable>)
    archive(self.name, self.offset, self.size);
  else
    Plain::members(self, archive);
}

class Writer {
public:
  template <class... T> void operator()(const T &...values) { (put(values), ...); }
  const uint32_t version = kImageVersion;
  std::string bytes;

private:
  template <Scalar T> void put(const T &value) {
    bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
  }
  void put(std::string_view text) {
    put(uint64_t{text.size()});
    bytes.append(text);
  }
  template <class T> void put(const std::vector<T> &list) {
    put(uint64_t{list.size()});
    for (const T &item : list)
      put(item);
  }
  template <class T> void put(const T &value) { members(value, *this); }
};

class Reader {
public:
  Reader(std::string_view bytes, uint32_t version) : version(version), rest_(bytes) {}
  template <class... T> void operator()(T &...values) { (get(values), ...); }
  bool read_everything() const { return !overran_ && rest_.empty(); }
  const uint32_t version;

private:
  std::string_view take(uint64_t size) {
    overran_ |= size > rest_.size();
    const std::string_view taken = rest_.substr(0, overran_ ? 0 : size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  uint64_t count() {
    uint64_t value = 0;
    get(value);
    return value;
  }
  template <Scalar T> void get(T &value) {
    take(sizeof value).copy(reinterpret_cast<char *>(&value), sizeof value);
  }
  void get(bool &value) { value = take(1) == "\1"; }
  void get(std::string_view &text) { text = take(count()); }
  // Grows item by item, so that a damaged count cannot ask for more memory than the image has.
  template <class T> void get(std::vector<T> &list) {
    for (uint64_t left = count(); left > 0 && !overran_; --left)
      get(list.emplace_back());
  }
  template <class T> void get(T &value) { members(value, *this); }

  std::string_view rest_;
  bool overran_ = false;
};

bool fits(uint64_t offset, uint64_t size, uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

bool is_well_formed(const Formula &formula) {
  for (size_t i = 0; i < formula.size(); ++i)
    if (formula[i].operation > kLastFormulaOperation ||
        (formula[i].operation > FormulaOperation::Argument &&
         std::max(formula[i].left, formula[i].right) >= i))
      return false;
  return true;
}

bool has_its_steps(const Image::Variant &variant) {
  const LaunchFacts &facts = variant.facts;
  const auto is_step = [&](uint32_t step) { return step < facts.formula.size(); };
  for (const uint32_t step : {facts.iterations, facts.team_iterations, facts.region_threads})
    if (step != kNoStep && !is_step(step))
      return false;
  for (const InlinedCapture &capture : facts.inlined)
    if (capture.argument >= facts.capture_count)
      return false;
  return is_well_formed(facts.formula) && (!facts.is_single_pass || is_step(facts.iterations)) &&
         std::ranges::all_of(variant.parameters, [&](const Image::Parameter &parameter) {
           return parameter.source != LaunchValue::Computed || is_step(parameter.argument);
         });
}

bool is_consistent(const Image &image) {
  using std::ranges::all_of;
  const Image::DataSegment &data = image.data;
  const auto good_module = [](const Image::Module &module) {
    return std::has_single_bit(module.format) && module.format <= DAVIT_CODE_AMDGPU_ELF &&
           (module.format != DAVIT_CODE_PTX || module.code.ends_with('\0'));
  };
  const auto good_variant = [&](const Image::Variant &variant) {
    const auto is_module = [&](uint32_t index) { return index < image.modules.size(); };
    return is_module(variant.module) && all_of(variant.better_modules, is_module) &&
           has_its_steps(variant) && is_well_formed(variant.workspace.stack_per_thread) &&
           is_well_formed(variant.workspace.stack_for_leader);
  };
  const auto good_kernel = [&](const Image::Kernel &kernel) {
    return !kernel.variants.empty() && all_of(kernel.variants, good_variant);
  };
  const auto good_relocation = [&](uint64_t offset) {
    return fits(offset, sizeof(uint64_t), data.initial.size());
  };
  const auto good_variable = [&](const Image::Variable &variable) {
    return fits(variable.offset, variable.size, data.size);
  };
  return !image.modules.empty() && all_of(image.modules, good_module) &&
         all_of(image.kernels, good_kernel) && data.initial.size() <= data.size &&
         std::has_single_bit(data.alignment) && fits(data.size, data.alignment, UINT64_MAX) &&
         all_of(data.relocations, good_relocation) && all_of(data.variables, good_variable);
}

} // namespace

bool has_image_magic(std::string_view bytes) { return bytes.starts_with(kMagic); }

std::string encode_image(const Image &image) {
  Writer body;
  body(image);
  Header header{
      {}, kImageVersion, 0, body.bytes.size(), XXH3_64bits(body.bytes.data(), body.bytes.size())};
  kMagic.copy(header.magic, sizeof header.magic);
  return std::string(reinterpret_cast<const char *>(&header), sizeof header) + body.bytes;
}

Result<Image> decode_image(std::string_view bytes) {
  Header header{};
  if (!has_image_magic(bytes) || bytes.size() < sizeof header)
    return failure("the device image has no valid header; %s", kRelink);
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version == 0 || header.version > kImageVersion)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the device image has format version %u, and this Davit reads up to %u; "
                   "upgrade Davit, or link the program again with this one",
                   header.version, kImageVersion);
  bytes.remove_prefix(sizeof header);
  if (header.body_size > bytes.size())
    return failure("the device image is truncated: %zu of %" PRIu64 " bytes are there; %s",
                   bytes.size(), header.body_size, kRelink);
  bytes = bytes.substr(0, header.body_size);
  if (XXH3_64bits(bytes.data(), bytes.size()) != header.body_checksum)
    return failure("the device image is damaged: its checksum is wrong; %s", kRelink);

  Image image;
  Reader body(bytes, header.version);
  body(image);
  if (!body.read_everything() || !is_consistent(image))
    return failure("the device image is malformed; %s", kRelink);
  return image;
}

} // namespace davit
