#include "tools/link/flang/host_values.h"

#include "tools/link/flang/memory.h"

using namespace llvm;

namespace davit::flang {
namespace {

/// Flang reads a descriptor through copies of it.
Value *original_of(Value *variable) {
  while (Value *source = source_of_copy(variable)) {
    if (!is_descriptor(cast<AllocaInst>(variable)->getAllocatedType()) || source == variable)
      break;
    variable = source;
  }
  return variable;
}

} // namespace

void HostValues::add(const Variable &variable, Value *on_host, Value *in_kernel) {
  const bool is_copy =
      variable.note.is_firstprivate || (variable.note.clause != Clause::HasDeviceAddress &&
                                        variable.items.front().has(map::kLiteral | map::kPrivate));
  if (!on_host)
    return;
  const auto [object, offset] = object_at(on_host);
  mapped_[object].try_emplace(offset, &variable, is_copy ? nullptr : in_kernel);
}

std::pair<Value *, int64_t> HostValues::object_at(Value *address) const {
  for (int64_t offset = 0;;) {
    const auto [base, more] = split_address(address, layout_);
    offset += more;
    if ((address = original_of(base)) == base)
      return {base, offset};
  }
}

std::optional<HostValues::Place> HostValues::place_of(Value *address) const {
  const auto [object, offset] = object_at(address);
  const auto variables = mapped_.find(object);
  if (variables == mapped_.end() || offset < variables->second.begin()->first)
    return std::nullopt;
  const auto &[start, mapped] = *std::prev(variables->second.upper_bound(offset));
  return mapped.in_kernel ? std::optional(Place{mapped, offset - start}) : std::nullopt;
}

/// Whether it is an address of mapped data, or is computed from what is read there.
bool HostValues::is_on_device(Value *value) {
  if (const auto known = is_on_device_.find(value); known != is_on_device_.end())
    return known->second;
  const auto decide = [&] {
    if (value->getType()->isPointerTy() && place_of(value))
      return true;
    auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction || isa<CallBase, PHINode, AllocaInst>(instruction))
      return false;
    if (auto *load = dyn_cast<LoadInst>(instruction)) {
      // Of a descriptor, only the address differs on the device.
      const auto *member = dyn_cast<GEPOperator>(load->getPointerOperand());
      if (member && is_descriptor(member->getSourceElementType()) &&
          !load->getType()->isPointerTy())
        return false;
      // What is not mapped of a derived type has only the host's value.
      if (const std::optional<Place> place = place_of(load->getPointerOperand());
          place && place->mapped.variable->note.is_partial && !load->getType()->isPointerTy() &&
          !place->mapped.variable->note.is_implicit)
        return any_of(drop_begin(place->mapped.variable->items), [&](const Item &item) {
          const std::optional<Place> member = place_of(item.begin);
          return member && member->offset == place->offset;
        });
    }
    const auto is_host_pointer = [&](Value *operand) {
      return operand->getType()->isPointerTy() && !is_on_device(operand);
    };
    return none_of(instruction->operand_values(), is_host_pointer) &&
           any_of(instruction->operand_values(), [&](Value *part) { return is_on_device(part); });
  };
  const bool result = decide();
  return is_on_device_[value] = result;
}

Value *HostValues::in_kernel(Value *value) {
  if (Value *made = made_.lookup(value))
    return made;
  Value *result = nullptr;
  if (!is_on_device(value)) {
    result = isa<ConstantData>(value) ? value : pass_(value);
  } else if (const std::optional<Place> place =
                 value->getType()->isPointerTy() ? place_of(value) : std::nullopt) {
    result = kernel_.CreatePtrAdd(place->mapped.in_kernel, kernel_.getInt64(place->offset));
  } else {
    Instruction *copy = cast<Instruction>(value)->clone();
    copy->dropUnknownNonDebugMetadata();
    copy->setDebugLoc(kernel_.getCurrentDebugLocation());
    for (Use &operand : copy->operands())
      operand = in_kernel(operand);
    result = kernel_.Insert(copy);
    // The host's copy may be stale, but it only helps to size the launch.
    if (auto *read = dyn_cast<LoadInst>(value))
      read->setNoSanitizeMetadata();
  }
  return made_[value] = result;
}

} // namespace davit::flang
