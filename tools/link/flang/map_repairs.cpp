// Repairs what Flang tells the runtime about a directive's variables.
#include "common/abi/map_hints.h"
#include "common/support/fortran_names.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace davit::flang {
namespace {

std::string plain_name(StringRef name) {
  name.consume_back(".implicit_map");
  std::string text = fortran_name(name).value_or(name.str());
  std::ranges::replace(text, '.', '%');
  return text;
}

/// Flang names only what a clause lists, and then not its data.
void name_items(Variable &variable) {
  const std::string name = plain_name(variable.note.name);
  for (Item &item : variable.items)
    if (!name.empty() || item.name == "unknown")
      item.name = name;
  std::string descriptor;
  for (const auto &[index, member] : described_items(variable)) {
    if (!member->name.empty())
      descriptor = plain_name(member->name);
    if (!descriptor.empty())
      variable.items[index].name = descriptor;
  }
}

/// A section as Flang computes it, with whatever was constant already folded:
///   offset = (lower[2] * extent[1] + lower[1]) * extent[0] + lower[0]
///   size = count[0] * count[1] * count[2] * bytes
struct Section {
  Value *array = nullptr;
  SmallVector<Value *> lower;
  SmallVector<Value *> count;

  bool read(const Item &item, ArrayRef<BoundsNote> bounds) {
    auto *start = dyn_cast<GetElementPtrInst>(item.begin);
    if (!start || start->getNumIndices() != 1)
      return false;
    array = start->getPointerOperand();
    Value *offset = start->getOperand(1);
    Type *type = offset->getType();
    for (const BoundsNote &dimension : bounds) {
      Value *value = offset;
      Value *outer = nullptr;
      if (isa<Constant>(offset)) {
        value = dimension.lower ? ConstantInt::getSigned(type, *dimension.lower) : nullptr;
      } else if (&dimension != &bounds.back()) {
        if (!match(offset, m_Add(m_Value(outer), m_Value(value))))
          return false;
        if (!match(outer, m_Mul(m_Value(offset), m_Value())))
          offset = outer;
      }
      lower.push_back(value);
    }

    Value *size = item.size;
    match(item.size, m_Select(m_Value(), m_Zero(), m_Value(size)));
    match(size, m_Mul(m_Value(size), m_ConstantInt()));
    for (const BoundsNote &dimension : reverse(bounds)) {
      Value *value = nullptr;
      if (isa<Constant>(size) && dimension.lower && dimension.upper)
        value = ConstantInt::getSigned(type, *dimension.upper - *dimension.lower + 1);
      else if (isa<Constant>(size) || !match(size, m_Mul(m_Value(size), m_Value(value))))
        return false;
      count.insert(count.begin(), value);
    }
    return !is_contained(lower, nullptr);
  }
};

/// `target update` can copy the elements alone. Where there are no gaps, the hints are empty items.
void describe_strides(IRBuilder<> &builder, Item &item, const auto &counts_and_strides) {
  Value *has_gaps = std::exchange(item.has_gaps, nullptr);
  item.base = item.begin;
  item.type &= ~map::kPointerAndObject;
  const auto if_gaps = [&](Value *value) {
    return builder.CreateSelect(has_gaps, value, builder.getInt64(0));
  };
  for (const auto &[count, stride] : counts_and_strides) {
    Value *hint = builder.CreateIntToPtr(
        if_gaps(builder.CreateAdd(count, builder.getInt64(hint_address(MapHint::Dimension)))),
        builder.getPtrTy());
    item.dimensions.push_back({hint, hint, if_gaps(stride)});
  }
}

/// Flang takes the extent of a dimension with a single subscript for 1, and every array for
/// contiguous. The descriptor has the true strides.
Status repair_section(const Directive &directive, Item &item, const MapNote &note) {
  if (note.bounds.empty() || note.type.starts_with("!llvm.array"))
    return {};
  const bool is_misplaced = any_of(ArrayRef(note.bounds).drop_back(),
                                   [](const BoundsNote &bounds) { return bounds.is_subscript; });
  Section section;
  Value *descriptor =
      note.bounds.front().is_of_descriptor && note.type != "i8" && section.read(item, note.bounds)
          ? getLoadStorePointerOperand(section.array)
          : nullptr;
  if (!descriptor)
    return is_misplaced ? directive.refuse("Flang would start '" + item.name +
                                           "' at the wrong element; write each single subscript "
                                           "as a range, as in a(:, j:j, k:k)")
                        : Status();

  IRBuilder<> builder(directive.place());
  Value *zero = builder.getInt64(0);
  Value *offset = zero;
  Value *bytes = load_word(builder, descriptor, DescriptorWord::kElementBytes);
  Value *span = bytes;
  SmallVector<std::pair<Value *, Value *>> dimensions{{bytes, builder.getInt64(1)}};
  Value *is_empty = builder.CreateIsNull(section.array);
  for (const auto [i, lower, count] : enumerate(section.lower, section.count)) {
    Value *stride =
        load_word(builder, descriptor, DescriptorWord::of(i, DescriptorWord::kByteStride));
    Value *reach = builder.CreateMul(builder.CreateSub(count, builder.getInt64(1)), stride);
    offset = builder.CreateAdd(builder.CreateAdd(offset, builder.CreateMul(lower, stride)),
                               builder.CreateBinaryIntrinsic(Intrinsic::smin, reach, zero));
    span = builder.CreateAdd(
        span, builder.CreateBinaryIntrinsic(Intrinsic::abs, reach, builder.getFalse()));
    bytes = builder.CreateMul(bytes, count);
    dimensions.emplace_back(
        count, builder.CreateBinaryIntrinsic(Intrinsic::abs, stride, builder.getFalse()));
    is_empty = builder.CreateLogicalOr(is_empty, builder.CreateICmpSLE(count, zero));
  }
  item.begin = builder.CreatePtrAdd(section.array, builder.CreateSelect(is_empty, zero, offset));
  item.size = builder.CreateSelect(is_empty, zero, span);
  item.has_gaps =
      builder.CreateLogicalAnd(builder.CreateNot(is_empty), builder.CreateICmpNE(span, bytes));
  if (directive.is_update() && !item.mapper)
    describe_strides(builder, item, reverse(dimensions));
  return {};
}

/// A device never changes a descriptor for good, and its copy may be older than the host's.
void mark_descriptors(Variable &variable) {
  const auto mark = [&](size_t index) {
    Item &item = variable.items[index];
    item.type = (item.type & ~map::kFrom) | kMapIsDescriptor;
  };
  size_t first_of_members = variable.items.size();
  for (const auto &[index, note] : described_items(variable)) {
    const size_t first = index - (note->is_pointee && index > 0);
    first_of_members = std::min(first_of_members, first);
    if (first < index || (note->is_descriptor() && !note->is_pointee))
      mark(first);
  }
  for (size_t i = 0; variable.note.is_descriptor() && i < first_of_members; ++i)
    mark(i);
}

/// Flang maps the variable, so the region would start from what is on the device already.
void copy_firstprivate(Variable &variable) {
  Item &item = variable.items.front();
  if (variable.note.is_firstprivate && variable.items.size() == 1 && !item.mapper &&
      !item.has(map::kLiteral))
    item.type = map::kKernelArgument | map::kPrivate | map::kTo;
}

Value *device_of(IRBuilder<> &builder, CallInst &call) {
  Value *given = call.getArgOperand(1);
  if (!match(given, m_AllOnes()))
    return builder.CreateTrunc(given, builder.getInt32Ty());
  return call_by_name(builder, "omp_get_default_device", builder.getInt32Ty());
}

/// `target data` ends on the device where it began, even if the default is another by then.
void fix_device(const Directive &directive) {
  if (!match(directive.calls.front()->getArgOperand(1), m_AllOnes()))
    return;
  IRBuilder<> builder(directive.calls.front());
  Value *device = add_variable(builder, builder.getInt64Ty());
  builder.CreateStore(
      builder.CreateSExt(device_of(builder, *directive.calls.front()), builder.getInt64Ty()),
      device);
  builder.SetInsertPoint(directive.calls.back());
  directive.calls.back()->setArgOperand(1, builder.CreateLoad(builder.getInt64Ty(), device));
}

/// Flang takes the device address of a descriptor, or of a c_ptr, and reads it on the host.
void repair_device_addresses(const Directive &directive, Variable &variable) {
  const MapNote &note = variable.note;
  if (note.clause != Clause::UseDevicePointer &&
      !(note.clause == Clause::UseDeviceAddress && note.is_descriptor()))
    return;
  CallInst *start = directive.calls.front();
  IRBuilder<> builder(start->getNextNode());
  Type *pointer = builder.getPtrTy();
  Value *original = variable.items.front().base;
  Value *address = builder.CreateLoad(pointer, original);
  const Item &data = variable.items.back();
  Value *inside = data.has(map::kPointerAndObject) ? data.begin : address;

  Value *mapped =
      call_by_name(builder, "omp_get_mapped_ptr", pointer, {inside, device_of(builder, *start)});
  Value *result = builder.CreateSelect(
      builder.CreateIsNull(mapped), address,
      builder.CreatePtrAdd(mapped, builder.CreatePtrDiff(builder.getInt8Ty(), address, inside)));
  Value *copy = result;
  if (note.is_descriptor()) {
    copy = add_variable(builder, note.descriptor_bytes(), Align(sizeof(uint64_t)));
    builder.CreateMemCpy(copy, {}, original, {}, note.descriptor_bytes());
    builder.CreateStore(result, copy);
  }
  for (Item &item : variable.items) {
    item.type &= ~map::kReturnAddress;
    for (LoadInst *read : std::exchange(item.results, {}))
      replace(read, item.has(map::kPointerAndObject) ? result : copy);
  }
  // What is left of an item that only asked for the address must not make anything present.
  if (none_of(variable.items, [](const Item &item) { return item.has(map::kTo | map::kFrom); }) &&
      match(data.size, m_Zero()))
    variable.items.clear();
}

/// Lets the runtime leave room for the rest of a derived type of which only members are mapped.
void describe_partial_type(const Directive &directive, Variable &variable) {
  const StringRef name = StringRef(variable.note.type).split('"').second.split('"').first;
  StructType *type = StructType::getTypeByName(directive.place()->getContext(), name);
  if (!variable.note.is_partial || !type || variable.items.empty())
    return;
  IRBuilder<> builder(directive.place());
  Value *hint = builder.CreatePtrAdd(variable.items.front().base,
                                     builder.getInt64(hint_address(MapHint::Struct)));
  const uint64_t bytes = directive.place()->getDataLayout().getTypeAllocSize(type);
  if (bytes <= UINT32_MAX)
    variable.hint = Item{hint, hint, builder.getInt64(bytes)};
}

} // namespace

Status repair_maps(Directive &directive) {
  if (directive.calls.size() > 1)
    fix_device(directive);
  for (Variable &variable : directive.variables) {
    name_items(variable);
    if (!directive.has_notes)
      continue;
    for (const auto &[index, note] : described_items(variable))
      DAVIT_TRY(repair_section(directive, variable.items[index], *note));
    mark_descriptors(variable);
    copy_firstprivate(variable);
    describe_partial_type(directive, variable);
    repair_device_addresses(directive, variable);
  }
  return {};
}

} // namespace davit::flang
