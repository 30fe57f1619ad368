// Flang takes every array and every section for contiguous, and the extent of a dimension with a
// single subscript for 1. This works out where the elements really are.
#include "common/abi/map_hints.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace davit::flang {
namespace {

/// Flang computes these two, and has folded whatever was constant:
///   offset = (lower[2] * extent[1] + lower[1]) * extent[0] + lower[0]
///   size = count[0] * count[1] * count[2] * element_bytes
class Section {
public:
  Section(const Directive &directive, Item &item, const MapNote &note)
      : builder_(directive.place()), item_(item), note_(note) {}

  /// False if the strides cannot be told.
  bool read() {
    if (!read_size())
      return false;
    if (!note_.is_pointee && note_.type.starts_with("!llvm.array"))
      return read_shape_of_type();
    if (!read_offset())
      return false;
    if (note_.type.starts_with("i"))
      read_length();
    if (Value *descriptor = find_descriptor()) {
      read_strides(descriptor);
      return true;
    }
    return (none_of(ArrayRef(note_.bounds).take_front(counts_.size() - 1),
                    [](const BoundsNote &bounds) { return bounds.is_subscript; }) &&
            strides_from(extents_)) ||
           read_own_strides();
  }

  /// Makes the item reach from the lowest element to the highest.
  void rewrite(bool can_skip_gaps) {
    Value *zero = builder_.getInt64(0);
    Value *lowest = zero;
    Value *bytes = element_bytes_;
    Value *span = element_bytes_;
    Value *is_empty = builder_.CreateIsNull(array_ ? array_ : item_.begin);
    for (const auto [count, stride] : zip(counts_, strides_)) {
      Value *reach = builder_.CreateMul(builder_.CreateSub(count, builder_.getInt64(1)), stride);
      lowest =
          builder_.CreateAdd(lowest, builder_.CreateBinaryIntrinsic(Intrinsic::smin, reach, zero));
      span = builder_.CreateAdd(span, magnitude(reach));
      bytes = builder_.CreateMul(bytes, count);
      is_empty = builder_.CreateLogicalOr(is_empty, builder_.CreateICmpSLE(count, zero));
    }
    if (array_) {
      for (const auto [lower, stride] : zip(lowers_, strides_))
        lowest = builder_.CreateAdd(lowest, builder_.CreateMul(lower, stride));
      item_.begin = builder_.CreatePtrAdd(array_, builder_.CreateSelect(is_empty, zero, lowest));
    }
    item_.size = builder_.CreateSelect(is_empty, zero, span);
    Value *has_gaps =
        builder_.CreateLogicalAnd(builder_.CreateNot(is_empty), builder_.CreateICmpNE(span, bytes));
    if (match(has_gaps, m_Zero()))
      return;
    if (can_skip_gaps)
      describe_strides(has_gaps);
    else
      item_.has_gaps = has_gaps;
  }

private:
  Value *constant(std::optional<int64_t> number) {
    return number ? builder_.getInt64(*number) : nullptr;
  }
  Value *magnitude(Value *value) {
    return builder_.CreateBinaryIntrinsic(Intrinsic::abs, value, builder_.getFalse());
  }

  bool read_size() {
    Value *size = item_.size;
    match(item_.size, m_Select(m_Value(), m_Zero(), m_Value(size)));
    if (Value *count = nullptr; match(size, m_Mul(m_Value(count), m_ConstantInt()))) {
      element_bytes_ = cast<Instruction>(size)->getOperand(1);
      size = count;
    }
    int64_t elements = 1;
    for (const BoundsNote &bounds : reverse(note_.bounds)) {
      Value *count = nullptr;
      if (isa<Constant>(size) && bounds.lower && bounds.upper) {
        elements *= *bounds.upper - *bounds.lower + 1;
        count = constant(*bounds.upper - *bounds.lower + 1);
      } else if (isa<Constant>(size) || !match(size, m_Mul(m_Value(size), m_Value(count)))) {
        return false;
      }
      counts_.insert(counts_.begin(), count);
    }
    if (const auto *bytes = dyn_cast<ConstantInt>(size); !element_bytes_ && bytes && elements > 0)
      element_bytes_ = constant(bytes->getSExtValue() / elements);
    return element_bytes_;
  }

  /// Of a module's array of strings, where the offset has been folded into the address.
  bool read_constant_offset() {
    int64_t offset = 0;
    for (const BoundsNote &bounds : reverse(note_.bounds)) {
      if (!bounds.lower || !bounds.extent)
        return false;
      offset = (offset * *bounds.extent) + *bounds.lower;
      lowers_.insert(lowers_.begin(), constant(bounds.lower));
      extents_.insert(extents_.begin(), constant(bounds.extent));
    }
    array_ =
        builder_.CreatePtrAdd(item_.begin, builder_.CreateMul(element_bytes_, constant(-offset)));
    return true;
  }

  bool read_offset() {
    if (isa<Constant>(item_.begin))
      return note_.bounds.back().is_length && read_constant_offset();
    auto *start = dyn_cast<GetElementPtrInst>(item_.begin);
    if (!start || start->getNumIndices() != 1)
      return false;
    array_ = start->getPointerOperand();
    Value *offset = start->getOperand(1);
    for (const BoundsNote &bounds : note_.bounds) {
      Value *lower = offset;
      Value *extent = constant(bounds.extent);
      Value *outer = nullptr;
      if (isa<Constant>(offset))
        lower = constant(bounds.lower);
      else if (&bounds == &note_.bounds.back())
        extent = nullptr;
      else if (!match(offset, m_Add(m_Value(outer), m_Value(lower))))
        return false;
      else if (!match(outer, m_Mul(m_Value(offset), m_Value(extent))))
        offset = outer;
      lowers_.push_back(lower);
      extents_.push_back(extent);
    }
    return !is_contained(lowers_, nullptr);
  }

  Value *find_descriptor() const {
    if (item_.has(map::kPointerAndObject) && note_.is_pointee)
      return item_.base;
    return descriptor_read_for(array_);
  }

  void read_strides(Value *descriptor) {
    element_bytes_ = load_word(builder_, descriptor, DescriptorWord::kElementBytes);
    for (unsigned i = 0; i < counts_.size(); ++i)
      strides_.push_back(
          load_word(builder_, descriptor, DescriptorWord::of(i, DescriptorWord::kByteStride)));
  }

  /// Flang gets the start of such a section right.
  bool read_shape_of_type() {
    const auto extents = map_to_vector(note_.shape(), [&](int64_t one) { return constant(one); });
    return extents.size() == counts_.size() && strides_from(extents);
  }

  /// Flang counts strings as single characters, with their length as a last dimension if the
  /// array's shape is constant or the length is. A length that is neither comes out as 2^32.
  void read_length() {
    Value *character_bytes = element_bytes_;
    if (note_.bounds.back().is_length) {
      element_bytes_ = builder_.CreateMul(character_bytes, counts_.pop_back_val());
      lowers_.pop_back();
      extents_.pop_back();
    }
    if (Value *argument = nullptr;
        match(array_, m_ExtractValue<0>(m_Value(argument))) && !is_descriptor(argument->getType()))
      element_bytes_ =
          builder_.CreateMul(character_bytes, builder_.CreateExtractValue(argument, 1));
    else if (Value *descriptor = own_descriptor())
      element_bytes_ = FindInsertedValue(descriptor, {DescriptorWord::kElementBytes});
  }

  Value *own_descriptor() const {
    return declared_descriptor_of(array_, &*builder_.GetInsertPoint());
  }

  bool read_own_strides() {
    constexpr unsigned kDimensions = 7;
    Value *descriptor = own_descriptor();
    Type *dimensions =
        descriptor ? ExtractValueInst::getIndexedType(descriptor->getType(), kDimensions) : nullptr;
    if (!isa_and_present<ArrayType>(dimensions) ||
        dimensions->getArrayNumElements() != counts_.size())
      return false;
    for (unsigned i = 0; i < counts_.size(); ++i)
      strides_.push_back(
          builder_.CreateExtractValue(descriptor, {kDimensions, i, DescriptorWord::kByteStride}));
    return true;
  }

  bool strides_from(ArrayRef<Value *> extents) {
    if (is_contained(extents.drop_back(), nullptr))
      return false;
    strides_.push_back(element_bytes_);
    for (Value *extent : extents.drop_back())
      strides_.push_back(builder_.CreateMul(strides_.back(), extent));
    return true;
  }

  /// Where there are no gaps, the hints are empty items.
  void describe_strides(Value *has_gaps) {
    item_.base = item_.begin;
    item_.type &= ~map::kPointerAndObject;
    const auto add = [&](Value *count, Value *stride) {
      const auto if_gaps = [&](Value *value) {
        return builder_.CreateSelect(has_gaps, value, builder_.getInt64(0));
      };
      Value *hint = builder_.CreateIntToPtr(
          if_gaps(builder_.CreateAdd(count, builder_.getInt64(hint_address(MapHint::Dimension)))),
          builder_.getPtrTy());
      item_.dimensions.push_back({hint, hint, if_gaps(stride)});
    };
    for (size_t i = counts_.size(); i-- > 0;)
      add(counts_[i], magnitude(strides_[i]));
    add(element_bytes_, builder_.getInt64(1));
  }

  IRBuilder<> builder_;
  Item &item_;
  const MapNote &note_;
  Value *array_ = nullptr; ///< Null if the item starts where it should.
  Value *element_bytes_ = nullptr;
  SmallVector<Value *> lowers_, extents_, counts_, strides_;
};

/// Whether some dimension but the last is shown to be less than whole.
bool may_be_partial(ArrayRef<BoundsNote> all) {
  return any_of(all.drop_back(), [](const BoundsNote &bounds) {
    return bounds.is_subscript || bounds.lower != 0 ||
           (bounds.upper && bounds.extent && *bounds.upper + 1 != *bounds.extent);
  });
}

} // namespace

Status repair_section(const Directive &directive, Item &item, const MapNote &note) {
  // Flang would map a first element or column. It must be present, like what a C pointer points to.
  if (note.is_assumed_size()) {
    item.size = Constant::getNullValue(item.size->getType());
    return {};
  }
  if (note.bounds.empty() || note.bounds.front().is_length || item.has(map::kLiteral))
    return {};
  if (Section section(directive, item, note); section.read())
    section.rewrite(directive.is_update() && !item.mapper);
  else if (may_be_partial(note.bounds))
    return directive.refuse("Flang would take the wrong elements of '" + item.name +
                            "'; write each single subscript as a range, as in a(:, j:j, k:k), or "
                            "name the whole array");
  return {};
}

} // namespace davit::flang
