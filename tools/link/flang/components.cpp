// Repairs the maps that name components: `a%u`, `blocks(i)%u`.
#include "common/abi/map_hints.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace davit::flang {
namespace {

/// Has the runtime put each element in its place in one block, where a region finds them all. The
/// hint is empty for an array of assumed size.
Item room_for_array(IRBuilder<> &builder, Value *descriptor, unsigned rank) {
  const auto word = [&](unsigned which) { return load_word(builder, descriptor, which); };
  Value *begin = builder.CreateLoad(builder.getPtrTy(), descriptor);
  Value *size = word(DescriptorWord::kElementBytes);
  Value *is_known = builder.getTrue();
  for (unsigned i = 0; i < rank; ++i) {
    Value *steps = builder.CreateSub(word(DescriptorWord::of(i, DescriptorWord::kExtent)),
                                     builder.getInt64(1));
    Value *reach =
        builder.CreateMul(steps, word(DescriptorWord::of(i, DescriptorWord::kByteStride)));
    is_known = builder.CreateAnd(is_known, builder.CreateIsNotNeg(steps));
    begin = builder.CreatePtrAdd(
        begin, builder.CreateBinaryIntrinsic(Intrinsic::smin, reach, builder.getInt64(0)));
    size = builder.CreateAdd(
        size, builder.CreateBinaryIntrinsic(Intrinsic::abs, reach, builder.getFalse()));
  }
  is_known = builder.CreateAnd(is_known, builder.CreateICmpULE(size, builder.getInt64(UINT32_MAX)));
  Value *hint = builder.CreatePtrAdd(begin, builder.getInt64(hint_address(MapHint::Struct)));
  return {hint, hint, builder.CreateSelect(is_known, size, builder.getInt64(0))};
}

/// For an array that is an argument or automatic, Flang lists no descriptor, but one element.
void repair_element(const Directive &directive, Variable &variable) {
  const auto described = described_items(variable);
  if (variable.note.bounds.empty() || !variable.note.shape().empty() ||
      variable.note.members.empty() || described.empty() ||
      !directive.names_only_components_of(variable.note.name))
    return;
  IRBuilder<> builder(directive.place());
  const Item &whole = variable.items.front();
  Value *descriptor = descriptor_read_for(whole.base);
  if (Value *declared =
          descriptor ? nullptr : declared_descriptor_of(whole.base, directive.place()))
    builder.CreateStore(declared, descriptor = add_variable(builder, declared->getType()));
  if (descriptor)
    variable.hint = room_for_array(builder, descriptor, variable.note.bounds.size());
  // These stand for the rest of the element.
  for (size_t i = 0; i < described.front().first - described.front().second->is_pointee; ++i)
    variable.items[i].type &= ~(map::kFrom | map::kAlways | (directive.is_update() ? map::kTo : 0));
}

} // namespace

/// For a component of constant shape that has lower bounds, Flang makes a descriptor on the stack,
/// and takes that for the component.
bool drop_component_descriptors(Variable &variable) {
  bool has_dropped = false;
  const auto described = described_items(variable);
  std::vector<MapNote> &notes = variable.note.members;
  for (size_t i = described.size(); i-- > 1;) {
    const size_t index = described[i].first;
    Item &data = variable.items[index];
    const auto *descriptor = dyn_cast<AllocaInst>(data.base->stripPointerCasts());
    if (!notes[i].is_pointee || !notes[i - 1].is_descriptor() || !descriptor ||
        !is_descriptor(descriptor->getAllocatedType()) ||
        descriptor == variable.items.front().base->stripPointerCasts())
      continue;
    const size_t first = described[i - 1].first;
    data.base = variable.items[first].base;
    data.type &= ~map::kPointerAndObject;
    notes[i].is_pointee = false;
    notes[i].name = notes[i - 1].name;
    variable.items.erase(variable.items.begin() + first, variable.items.begin() + index);
    notes.erase(notes.begin() + --i);
    has_dropped = true;
  }
  return has_dropped;
}

void fit_around_components(const Directive &directive, Variable &variable) {
  const uint64_t bytes = bytes_of_partial_type(directive, variable);
  if (bytes == 0)
    return;
  IRBuilder<> builder(directive.place());
  Item &whole = variable.items.front();
  Value *start = builder.getInt64(bytes);
  Value *end = builder.getInt64(0);
  for (const Item &member : drop_begin(variable.items)) {
    // One that is reached through a pointer lies elsewhere.
    Value *offset = builder.CreatePtrDiff(builder.getInt8Ty(), member.begin, whole.base);
    Value *is_inside = builder.CreateICmpULT(offset, builder.getInt64(bytes));
    const auto stretch = [&](Intrinsic::ID which, Value *bound, Value *to) {
      return builder.CreateSelect(is_inside, builder.CreateBinaryIntrinsic(which, bound, to),
                                  bound);
    };
    start = stretch(Intrinsic::umin, start, offset);
    end = stretch(Intrinsic::umax, end, builder.CreateAdd(offset, member.size));
  }
  whole.begin = builder.CreatePtrAdd(whole.base, start);
  whole.size = builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, end, start);
}

/// For `a%u` on a data directive, Flang also maps `a` if that is allocatable, a pointer or
/// polymorphic: an outermost one with the motion of `u`, any other without values. A region needs
/// its values, and the host must keep its own.
void repair_holders(const Directive &directive, Variable &variable) {
  if (directive.is_region())
    return;
  repair_element(directive, variable);
  IRBuilder<> builder(directive.place());
  for (const auto &[index, note] : described_items(variable)) {
    Item &item = variable.items[index];
    if (!note->is_pointee || index + 1 == variable.items.size() || item.mapper ||
        !note->is_derived_type())
      continue;
    const bool is_outermost = variable.note.is_descriptor() && note == variable.note.members.data();
    if (is_outermost && directive.names_only_components_of(variable.note.name)) {
      item.type &= ~(map::kTo | map::kFrom | map::kAlways);
      if (!note->bounds.empty())
        variable.hint = room_for_array(builder, item.base, note->bounds.size());
    }
    if (!directive.is_update())
      item.type |= map::kTo;
  }
}

} // namespace davit::flang
