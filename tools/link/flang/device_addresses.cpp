// Repairs `use_device_addr` and `use_device_ptr`, and the device of the directive that has them.
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace davit::flang {
namespace {

Value *device_of(IRBuilder<> &builder, CallInst &call) {
  Value *given = call.getArgOperand(1);
  if (!match(given, m_AllOnes()))
    return builder.CreateTrunc(given, builder.getInt32Ty());
  return call_by_name(builder, "omp_get_default_device", builder.getInt32Ty());
}

} // namespace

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

void pass_without_data(Variable &variable) {
  MapNote &note = variable.note;
  variable.items.resize(1);
  Item &item = variable.items.front();
  item.begin = item.base;
  item.mapper = nullptr;
  item.size = ConstantInt::get(item.size->getType(),
                               note.is_descriptor() ? note.descriptor_bytes() : sizeof(uint64_t));
  item.type =
      map::kKernelArgument | (note.is_descriptor() ? map::kTo | map::kAlways : map::kLiteral);
  note.clause = Clause::HasDeviceAddress;
  note.members.clear();
  note.bounds.clear();
}

/// Flang would map an array of `use_device_addr` once more, from its address on the device.
void pass_device_address(const Directive &directive, Variable &variable) {
  const MapNote &note = variable.note;
  if (!directive.is_region() || !note.is_on_device || !note.is_implicit || note.is_partial ||
      variable.items.front().has(map::kLiteral))
    return;
  pass_without_data(variable);
}

} // namespace davit::flang
