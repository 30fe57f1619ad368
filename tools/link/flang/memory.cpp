#include "tools/link/flang/memory.h"

#include "tools/link/flang/forks.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include <set>

using namespace llvm;

namespace davit::flang {
namespace {

constexpr int64_t kWord = sizeof(uint64_t);

/// Shows `visit` each use of the variable's address, with its offset; none if that is not constant.
void for_each_use(Value *address, std::optional<int64_t> offset, const DataLayout &layout,
                  function_ref<void(Use &, std::optional<int64_t>)> visit) {
  for (Use &use : address->uses()) {
    auto *step = dyn_cast<GetElementPtrInst>(use.getUser());
    if (APInt more(64, 0); !step)
      visit(use, offset);
    else if (offset && step->accumulateConstantOffset(layout, more))
      for_each_use(step, *offset + more.getSExtValue(), layout, visit);
    else
      for_each_use(step, std::nullopt, layout, visit);
  }
}

bool is_written_by(const Use &use) {
  return isa<StoreInst>(use.getUser())
             ? use.getOperandNo() == 1
             : isa<MemIntrinsic>(use.getUser()) && use.getOperandNo() == 0;
}

template <class Access>
SmallVector<Access *, 1> accesses_at(Value *variable, std::optional<int64_t> offset) {
  SmallVector<Access *, 1> found;
  if (auto *local = dyn_cast<AllocaInst>(variable))
    for_each_use(local, 0, local->getDataLayout(), [&](Use &use, std::optional<int64_t> at) {
      auto *access = dyn_cast<Access>(use.getUser());
      if (access && (!offset || at == offset) && (isa<LoadInst>(access) || is_written_by(use)))
        found.push_back(access);
    });
  return found;
}

class UsageSearch {
public:
  UsageSearch(Usage &usage, const DataLayout &layout) : usage_(usage), layout_(layout) {}

  /// `address` stands for the bytes from `start`. If it is a copy, that ends at `end_of_copy`.
  void follow(Value *address, int64_t start, std::optional<int64_t> end_of_copy) {
    constexpr size_t kLongestSearch = 10000;
    usage_.escapes |= seen_.size() > kLongestSearch;
    if (usage_.escapes || !seen_.emplace(address, start).second)
      return;
    for_each_use(address, start, layout_, [&](Use &use, std::optional<int64_t> offset) {
      if (offset && is_known(use, *offset, end_of_copy))
        return;
      if (end_of_copy)
        read(0, *end_of_copy);
      else
        usage_.escapes = true;
    });
  }

private:
  void read(int64_t start, int64_t end) {
    constexpr int64_t kFarthest = 1 << 16;
    usage_.escapes |= start < 0 || end > kFarthest;
    if (usage_.escapes || start >= end)
      return;
    const auto words = static_cast<unsigned>(divideCeil(end, kWord));
    usage_.words_read.resize(std::max<size_t>(usage_.words_read.size(), words));
    usage_.words_read.set(start / kWord, words);
  }

  bool is_known(Use &use, int64_t offset, std::optional<int64_t> end_of_copy) {
    auto *user = cast<Instruction>(use.getUser());
    const auto clipped = [&](int64_t end) { return std::min(end, end_of_copy.value_or(end)); };
    if (is_written_by(use)) {
      if (!end_of_copy)
        usage_.writes.push_back(user);
    } else if (isa<LoadInst>(user)) {
      read(offset, clipped(offset + layout_.getTypeStoreSize(user->getType())));
    } else if (auto *copy = dyn_cast<MemCpyInst>(user)) {
      const auto *length = dyn_cast<ConstantInt>(copy->getLength());
      if (!length)
        return false;
      const int64_t end = clipped(offset + length->getSExtValue());
      if (isa<AllocaInst>(copy->getDest()))
        follow(copy->getDest(), offset, end);
      else
        read(offset, end);
    } else if (auto *call = dyn_cast<CallInst>(user); call && !call->isLifetimeStartOrEnd()) {
      Argument *parameter = parameter_for(use);
      if (parameter)
        follow(parameter, offset, end_of_copy);
      return parameter;
    } else {
      return isa<ICmpInst, CallInst>(user);
    }
    return true;
  }

  Usage &usage_;
  const DataLayout &layout_;
  std::set<std::pair<Value *, int64_t>> seen_;
};

} // namespace

bool is_descriptor(Type *type) {
  const auto *record = dyn_cast<StructType>(type);
  return record && record->isLiteral() && record->getNumElements() >= 7 &&
         record->getElementType(0)->isPointerTy() && record->getElementType(3)->isIntegerTy(8);
}

Value *load_word(IRBuilder<> &builder, Value *address, uint64_t word) {
  Type *type = builder.getInt64Ty();
  return builder.CreateLoad(type, builder.CreateConstGEP1_64(type, address, word));
}

Value *descriptor_read_for(Value *array) {
  auto *member = dyn_cast_if_present<GEPOperator>(getLoadStorePointerOperand(array));
  return member && is_descriptor(member->getSourceElementType()) ? member : nullptr;
}

Value *declared_descriptor_of(Value *array, Instruction *place) {
  if (isa<Constant>(array))
    return nullptr;
  for (User *user : array->users())
    if (auto *whole = dyn_cast<InsertValueInst>(user);
        whole && is_descriptor(whole->getType()) &&
        DominatorTree(*whole->getFunction()).dominates(whole, place))
      return whole;
  return nullptr;
}

std::pair<Value *, int64_t> split_address(Value *pointer, const DataLayout &layout) {
  int64_t offset = 0;
  Value *base = GetPointerBaseWithConstantOffset(pointer, offset, layout);
  return {base, offset};
}

StoreInst *store_at(Value *variable, uint64_t offset) {
  const auto stores = accesses_at<StoreInst>(variable, offset);
  return stores.size() == 1 ? stores.front() : nullptr;
}

SmallVector<LoadInst *, 1> loads_at(Value *variable, uint64_t offset) {
  return accesses_at<LoadInst>(variable, offset);
}

Value *source_of_copy(Value *variable) {
  const auto copies = accesses_at<MemCpyInst>(variable, std::nullopt);
  return copies.size() == 1 && copies[0]->getDest() == variable ? copies[0]->getSource() : nullptr;
}

Value *only_value_of(Value *variable) {
  if (auto *load = dyn_cast<LoadInst>(variable))
    variable = only_value_of(load->getPointerOperand());
  if (!variable)
    return nullptr;
  const auto stores = accesses_at<StoreInst>(variable, std::nullopt);
  if (stores.size() + accesses_at<MemIntrinsic>(variable, std::nullopt).size() != 1)
    return nullptr;
  if (!stores.empty())
    return stores[0]->getPointerOperand()->stripPointerCasts() == variable
               ? stores[0]->getValueOperand()
               : nullptr;
  Value *source = source_of_copy(variable);
  return source && source != variable ? only_value_of(source) : nullptr;
}

Value *fixed_address_in(Value *descriptor) {
  constexpr unsigned kAttributeMember = 5;
  Value *value = only_value_of(descriptor);
  if (!value || !is_descriptor(value->getType()))
    return nullptr;
  const auto *attribute = dyn_cast_if_present<Constant>(FindInsertedValue(value, kAttributeMember));
  return attribute && attribute->isNullValue() ? FindInsertedValue(value, 0U) : nullptr;
}

Usage::Usage(Value *address, const DataLayout &layout) {
  UsageSearch(*this, layout).follow(address, 0, std::nullopt);
}

} // namespace davit::flang
