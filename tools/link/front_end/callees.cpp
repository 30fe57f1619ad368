#include "tools/link/front_end/callees.h"

#include "common/abi/cxx_abi.h"
#include "tools/link/front_end/clang_abi.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Operator.h>

#include <set>

using namespace llvm;

namespace davit {
namespace {

constexpr size_t kLongestTrace = 1000;

bool is_virtual_table(const Value &value) {
  return value.getName().starts_with("_ZTV") || value.getName().starts_with("_ZTC");
}

bool is_only_in_virtual_tables(const Use &use) {
  const User *user = use.getUser();
  if (isa<GlobalVariable>(user))
    return is_virtual_table(*user);
  return isa<Constant>(user) && all_of(user->uses(), is_only_in_virtual_tables);
}

/// The offsets in a virtual table to which objects point.
void find_address_points(const Value &value, int64_t offset, const DataLayout &layout,
                         std::set<int64_t> &points) {
  for (const User *user : value.users()) {
    APInt step(layout.getIndexTypeSizeInBits(value.getType()), 0);
    const auto *element = dyn_cast<GEPOperator>(user);
    if (isa<AddrSpaceCastOperator>(user) ||
        (element && element->accumulateConstantOffset(layout, step)))
      find_address_points(*user, offset + step.getSExtValue(), layout, points);
    else
      points.insert(offset);
  }
}

/// Adds what the variable can hold, if it is only ever loaded from and stored to.
bool find_stored_values(Value &variable, SetVector<Value *> &values) {
  return all_of(variable.users(), [&](User *user) {
    auto *store = dyn_cast<StoreInst>(user);
    if (store && store->getValueOperand() != &variable)
      values.insert(store->getValueOperand());
    return store ? store->getValueOperand() != &variable
           : isa<AddrSpaceCastInst>(user)
               ? find_stored_values(*user, values)
               : isa<LoadInst>(user) || cast<Instruction>(user)->isLifetimeStartOrEnd();
  });
}

/// Adds the values that `value` may be a copy of. False if they are not all known.
bool find_sources(Value *value, SetVector<Value *> &values) {
  if (auto *parameter = dyn_cast<Argument>(value)) {
    Function *function = parameter->getParent();
    const std::vector<CallInst *> calls = calls_to(function);
    for (CallInst *call : calls)
      values.insert(call->getArgOperand(parameter->getArgNo()));
    return !is_kernel(*function) && calls.size() == function->getNumUses();
  }
  if (auto *load = dyn_cast<LoadInst>(value)) {
    Value *address = load->getPointerOperand();
    auto *table = dyn_cast<GlobalVariable>(getUnderlyingObject(address));
    if (table && table->isConstant() && table->hasDefinitiveInitializer() &&
        !table->hasAttribute(kHostVisible)) {
      values.insert(table->getInitializer());
      return true;
    }
    return isa<AllocaInst>(address->stripPointerCasts()) &&
           find_stored_values(*address->stripPointerCasts(), values);
  }
  if (isa<PHINode, SelectInst, AddrSpaceCastOperator, ConstantAggregate>(value))
    values.insert_range(drop_begin(cast<User>(value)->operand_values(), isa<SelectInst>(value)));
  else if (!isa<GlobalValue, ConstantData>(value))
    return false;
  return true;
}

Slot slot_of(CallInst &call) {
  Slot slot;
  if (auto *load = dyn_cast<LoadInst>(call.getCalledOperand()->stripPointerCasts()))
    slot.table = dyn_cast<LoadInst>(GetPointerBaseWithConstantOffset(
        load->getPointerOperand(), slot.offset, call.getDataLayout()));
  return slot;
}

/// A pointer to a member function holds either an address, or the offset of a slot.
Slot slot_of_member_pointer(CallInst &call) {
  if (auto *either = dyn_cast<PHINode>(call.getCalledOperand()))
    for (Value *value : either->incoming_values())
      if (auto *load = dyn_cast<LoadInst>(value->stripPointerCasts()))
        return {dyn_cast<LoadInst>(getUnderlyingObject(load->getPointerOperand()))};
  return {};
}

} // namespace

bool takes_address(const Use &use) {
  if (isa<ConstantExpr>(use.getUser()) && cast<ConstantExpr>(use.getUser())->isCast())
    return any_of(use.getUser()->uses(), takes_address);
  const auto *call = dyn_cast<CallInst>(use.getUser());
  if (call && (call->isCallee(&use) || callee_name(call).starts_with("__kmpc_") ||
               callee_name(call) == kAtExit))
    return false;
  const auto *function = dyn_cast<Function>(use->stripPointerCasts());
  return !function || !is_task_destructor(*function);
}

Callees::Callees(Module &module) {
  for (Function &function : module) {
    function.removeDeadConstantUsers();
    if (none_of(function.uses(), takes_address))
      continue;
    addressed_.insert(&function);
    if (any_of(function.uses(), [](const Use &use) {
          return takes_address(use) && !is_only_in_virtual_tables(use);
        }))
      plain_[function.getFunctionType()].insert(&function);
  }
  for (GlobalVariable &variable : module.globals())
    if (is_virtual_table(variable) && variable.hasInitializer())
      note_virtual_table(variable);
}

void Callees::note_virtual_table(GlobalVariable &table) {
  const DataLayout &layout = table.getDataLayout();
  SmallVector<MDNode *> classes;
  table.getMetadata(LLVMContext::MD_type, classes);
  has_unnamed_table_ |= classes.empty();
  for (const MDNode *served : classes)
    places_[served->getOperand(1)].emplace_back(
        &table, mdconst::extract<ConstantInt>(served->getOperand(0))->getZExtValue());

  std::set<int64_t> points;
  find_address_points(table, 0, layout, points);
  // A table has an array of slots for each base class.
  int64_t offset = 0;
  for (Value *part : table.getInitializer()->operands()) {
    const auto first_point = points.lower_bound(offset);
    for (const auto [index, slot] : enumerate(cast<Constant>(part)->operands())) {
      const auto place = static_cast<int64_t>(offset + index * layout.getPointerSize());
      if (auto *function = dyn_cast<Function>(slot->stripPointerCasts()))
        for (const int64_t point : make_range(first_point, points.upper_bound(place)))
          virtual_[function->getFunctionType()][place - point].insert(function);
    }
    offset += static_cast<int64_t>(layout.getTypeAllocSize(part->getType()));
  }
}

/// Nothing, unless the Clang plugin has said through which type the table is read.
std::optional<Functions> Callees::overriders_in(Slot slot, FunctionType *type) const {
  const MDNode *mark = slot.table ? slot.table->getMetadata(kVirtualPointer) : nullptr;
  if (!mark || mark->getNumOperands() == 0 || has_unnamed_table_)
    return {};
  Functions found;
  for (const auto &[table, point] : places_.lookup(mark->getOperand(0))) {
    Type *pointer = table->getValueType()->getStructElementType(0)->getArrayElementType();
    Constant *entry = ConstantFoldLoadFromConst(
        table->getInitializer(), pointer, APInt(64, point + slot.offset), table->getDataLayout());
    auto *function = entry ? dyn_cast<Function>(entry->stripPointerCasts()) : nullptr;
    if (function && function->getFunctionType() == type)
      found.insert(function);
  }
  return found;
}

Callees::Possible Callees::of(CallInst &call) const {
  FunctionType *type = call.getFunctionType();
  SetVector<Value *> values;
  values.insert(call.getCalledOperand());
  bool is_known = true;
  for (size_t i = 0; i < values.size() && is_known; ++i)
    is_known = i < kLongestTrace && find_sources(values[i], values);

  Functions found;
  if (is_known) {
    for (Value *value : values)
      if (auto *function = dyn_cast<Function>(value);
          function && function->getFunctionType() == type)
        found.insert(function);
  } else if (std::optional<Functions> overriders = overriders_in(slot_of(call), type)) {
    found = std::move(*overriders);
    is_known = true;
  } else {
    // A struct that points to a table of functions is called in the same way as a virtual one, so
    // the plain ones always count. A pointer to a member can lead to any slot.
    found = plain_.lookup(type);
    const Slot slot = slot_of(call);
    if (const std::optional<Functions> members = overriders_in(slot_of_member_pointer(call), type))
      found.insert_range(*members);
    else if (const auto slots = virtual_.find(type); slots != virtual_.end())
      for (const auto &[offset, functions] : slots->second)
        if (!slot.table || slot.offset == offset)
          found.insert_range(functions);
  }
  // A virtual table may list functions that were not compiled for the device.
  found.remove_if(
      [](Function *function) { return function->isDeclaration() || is_kernel(*function); });
  return {{found.begin(), found.end()}, !is_known};
}

} // namespace davit
