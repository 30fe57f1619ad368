// Takes apart the structs, arrays and vectors that are held in registers.
#include "tools/link/ir/rewrite.h"

#include "tools/link/targets/spirv/legalise.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <map>

using namespace llvm;

namespace davit {
namespace {

unsigned lanes_of(Type *type) {
  const auto *vector = dyn_cast<FixedVectorType>(type);
  return vector ? vector->getNumElements() : 0;
}

/// Stands for each value of a composite type by the list of its leaves.
class Splitter {
public:
  Splitter(Function &function, bool (Type::*is_composite)() const)
      : is_composite_(is_composite), layout_(function.getDataLayout()),
        builder_(function.getContext()) {
    std::vector<Instruction *> done;
    for (BasicBlock *block : ReversePostOrderTraversal(&function))
      for (Instruction &instruction : make_early_inc_range(*block))
        if (involves(instruction, is_composite_) && split(instruction))
          done.push_back(&instruction);
    for (Instruction *instruction : done)
      if (auto *phi = dyn_cast<PHINode>(instruction))
        for (auto [value, block] : zip(phi->incoming_values(), phi->blocks()))
          for (auto [part, incoming] : zip(parts_of(phi), parts_of(value)))
            cast<PHINode>(part)->addIncoming(incoming, block);
    for (Instruction *instruction : done)
      instruction->dropAllReferences();
    for_each(done, [](Instruction *instruction) { instruction->eraseFromParent(); });
  }

private:
  struct Leaf {
    SmallVector<unsigned, 4> path;
    Type *type;
    uint64_t offset;
  };
  using Parts = SmallVector<Value *>;

  static Type *element_of(Type *type, unsigned index) {
    return index < lanes_of(type) ? type->getScalarType()
                                  : ExtractValueInst::getIndexedType(type, index);
  }

  void find_leaves(const Leaf &node, std::vector<Leaf> &found) const {
    if (!is_composite_(node.type))
      return found.push_back(node);
    auto *record = dyn_cast<StructType>(node.type);
    for (unsigned i = 0; Type *element = element_of(node.type, i); ++i) {
      Leaf child{node.path, element,
                 node.offset + (record ? layout_.getStructLayout(record)->getElementOffset(i)
                                       : layout_.getTypeAllocSize(element) * i)};
      child.path.push_back(i);
      find_leaves(child, found);
    }
  }

  const std::vector<Leaf> &leaves_of(Type *type) {
    const auto [entry, is_new] = leaves_.try_emplace(type);
    if (is_new)
      find_leaves({{}, type, 0}, entry->second);
    return entry->second;
  }

  Parts parts_of(Value *value) {
    if (!is_composite_(value->getType()))
      return {value};
    if (!isa<Constant>(value))
      return parts_.lookup(value);
    return map_to_vector(leaves_of(value->getType()), [&](const Leaf &leaf) {
      return value->getType()->isVectorTy() ? builder_.CreateExtractElement(value, leaf.path[0])
                                            : builder_.CreateExtractValue(value, leaf.path);
    });
  }

  /// Where the leaves of one member start among those of the whole.
  size_t first_leaf(Type *whole, ArrayRef<unsigned> member) {
    const std::vector<Leaf> &leaves = leaves_of(whole);
    return partition_point(leaves,
                           [&](const Leaf &leaf) {
                             return std::ranges::lexicographical_compare(leaf.path, member);
                           }) -
           leaves.begin();
  }

  Value *address_of(const Leaf &leaf, Value *base) {
    return builder_.CreateInBoundsPtrAdd(base, builder_.getInt64(leaf.offset));
  }

  /// A copy of the instruction that works on one leaf of each operand.
  Value *for_leaf(Instruction &instruction, size_t index, Type *type) {
    SmallVector<Value *> operands;
    for (Value *operand : instruction.operands())
      operands.push_back(is_composite_(operand->getType()) ? parts_of(operand)[index] : operand);
    if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
      return builder_.CreateIntrinsic(type, call->getIntrinsicID(), ArrayRef(operands).drop_back());
    Instruction *copy = instruction.clone();
    copy->mutateType(type);
    for (auto [use, operand] : zip(copy->operands(), operands))
      use = operand;
    return builder_.Insert(copy);
  }

  /// The result of an instruction that moves lanes.
  Parts rearranged(Instruction &instruction) {
    Parts lanes = parts_of(instruction.getOperand(0));
    if (const auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
      append_range(lanes, parts_of(shuffle->getOperand(1)));
      return map_to_vector(shuffle->getShuffleMask(),
                           [&](int lane) { return lanes[std::max(lane, 0)]; });
    }
    const bool inserts = isa<InsertElementInst>(instruction);
    Value *index =
        builder_.CreateZExtOrTrunc(instruction.getOperand(inserts ? 2 : 1), builder_.getInt64Ty());
    const auto if_chosen = [&](size_t lane, Value *yes, Value *no) {
      Value *chosen = builder_.CreateICmpEQ(index, builder_.getInt64(lane));
      const auto *known = dyn_cast<ConstantInt>(chosen);
      return !known ? builder_.CreateSelect(chosen, yes, no) : known->isOne() ? yes : no;
    };
    for (size_t i = 0; i < lanes.size(); ++i)
      if (inserts)
        lanes[i] = if_chosen(i, instruction.getOperand(1), lanes[i]);
      else
        lanes[0] = if_chosen(i, lanes[i], lanes[0]);
    return lanes;
  }

  /// The only calls that are left with vectors are those of the driver's math, which stay whole.
  Parts call_with_vectors(CallInst &call) {
    for (Use &argument : call.args()) {
      if (!argument->getType()->isVectorTy())
        continue;
      Value *whole = PoisonValue::get(argument->getType());
      for (const auto [lane, part] : enumerate(parts_of(argument)))
        whole = builder_.CreateInsertElement(whole, part, lane);
      argument = whole;
    }
    builder_.SetInsertPoint(call.getNextNode());
    return map_to_vector(leaves_of(call.getType()), [&](const Leaf &leaf) {
      return builder_.CreateExtractElement(&call, leaf.path[0]);
    });
  }

  /// Returns whether the instruction is no longer needed.
  bool split(Instruction &instruction) {
    builder_.SetInsertPoint(&instruction);
    const std::vector<Leaf> &leaves = leaves_of(instruction.getType());
    Parts parts;
    bool replaced = true;
    if (auto *store = dyn_cast<StoreInst>(&instruction)) {
      Value *value = store->getValueOperand();
      for (auto [leaf, part] : zip(leaves_of(value->getType()), parts_of(value)))
        builder_.CreateAlignedStore(part, address_of(leaf, store->getPointerOperand()),
                                    commonAlignment(store->getAlign(), leaf.offset),
                                    store->isVolatile());
      return true;
    }
    if (auto *load = dyn_cast<LoadInst>(&instruction)) {
      for (const Leaf &leaf : leaves)
        parts.push_back(builder_.CreateAlignedLoad(
            leaf.type, address_of(leaf, load->getPointerOperand()),
            commonAlignment(load->getAlign(), leaf.offset), load->isVolatile()));
    } else if (auto *extract = dyn_cast<ExtractValueInst>(&instruction)) {
      Value *whole = extract->getAggregateOperand();
      append_range(parts,
                   ArrayRef<Value *>(parts_of(whole))
                       .slice(first_leaf(whole->getType(), extract->getIndices()), leaves.size()));
    } else if (auto *insert = dyn_cast<InsertValueInst>(&instruction)) {
      parts = parts_of(insert->getAggregateOperand());
      copy(parts_of(insert->getInsertedValueOperand()),
           parts.begin() + first_leaf(insert->getType(), insert->getIndices()));
    } else if (isa<ExtractElementInst, InsertElementInst, ShuffleVectorInst>(instruction)) {
      parts = rearranged(instruction);
    } else if (isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction) &&
               lanes_of(instruction.getType())) {
      replaced = false;
      parts = call_with_vectors(cast<CallInst>(instruction));
    } else if (!isa<PHINode, AtomicCmpXchgInst>(instruction)) {
      for (auto [index, leaf] : enumerate(leaves))
        parts.push_back(for_leaf(instruction, index, leaf.type));
    } else if (isa<PHINode>(instruction)) {
      for (const Leaf &leaf : leaves)
        parts.push_back(builder_.CreatePHI(leaf.type, 0));
    } else { // The results of a cmpxchg are read out at once.
      replaced = false;
      builder_.SetInsertPoint(instruction.getNextNode());
      for (const Leaf &leaf : leaves)
        parts.push_back(builder_.CreateExtractValue(&instruction, leaf.path));
    }
    if (!is_composite_(instruction.getType()))
      instruction.replaceAllUsesWith(parts[0]);
    parts_[&instruction] = std::move(parts);
    return replaced;
  }

  std::function<bool(Type *)> is_composite_;
  const DataLayout &layout_;
  IRBuilder<> builder_;
  std::map<Type *, std::vector<Leaf>> leaves_;
  DenseMap<Value *, Parts> parts_;
};

bool has_native_vectors(const Instruction &instruction) {
  const auto is_odd = [](Type *type) {
    const unsigned bits = type->getScalarSizeInBits();
    return type->isVectorTy() && !(is_contained({2U, 4U, 8U, 16U}, lanes_of(type)) &&
                                   (bits == 1 || is_native_width(bits)));
  };
  const auto is_mask = [](Type *type) { return type->isVectorTy() && type->isIntOrIntVectorTy(1); };
  if (involves(instruction, is_odd) || isa<GetElementPtrInst, IntToPtrInst>(instruction))
    return false;
  if (isa<BitCastInst>(instruction) &&
      lanes_of(instruction.getType()) != lanes_of(instruction.getOperand(0)->getType()))
    return false;
  // SPIR-V 1.2 selects vectors only by a vector.
  if (isa<SelectInst>(instruction))
    return is_mask(instruction.getOperand(0)->getType());
  if (isa<CmpInst>(instruction))
    return !is_mask(instruction.getOperand(0)->getType());
  return !involves(instruction, is_mask) || instruction.isBitwiseLogicOp() ||
         isa<PHINode, ZExtInst, SExtInst>(instruction);
}

/// A bitcast that goes lane by lane through one integer.
Value *repack(IRBuilder<> &builder, Value *value, Type *to) {
  Type *from = value->getType();
  IntegerType *whole = builder.getIntNTy(from->getPrimitiveSizeInBits());
  Value *bits =
      from->isVectorTy() ? ConstantInt::get(whole, 0) : builder.CreateBitCast(value, whole);
  for (uint64_t i = 0, width = from->getScalarSizeInBits(); i < lanes_of(from); ++i) {
    Value *lane =
        builder.CreateBitCast(builder.CreateExtractElement(value, i), builder.getIntNTy(width));
    bits = builder.CreateOr(bits, builder.CreateShl(builder.CreateZExt(lane, whole), i * width));
  }
  Value *result = to->isVectorTy() ? PoisonValue::get(to) : builder.CreateBitCast(bits, to);
  for (uint64_t i = 0, width = to->getScalarSizeInBits(); i < lanes_of(to); ++i) {
    Value *lane =
        builder.CreateTrunc(builder.CreateLShr(bits, i * width), builder.getIntNTy(width));
    result =
        builder.CreateInsertElement(result, builder.CreateBitCast(lane, to->getScalarType()), i);
  }
  return result;
}

/// Leaves only instructions that treat each lane by itself, or move whole lanes.
void respect_lanes(Instruction *instruction) {
  IRBuilder<> builder(instruction);
  if (isa<BitCastInst>(instruction))
    return replace(instruction,
                   repack(builder, instruction->getOperand(0), instruction->getType()));
  if (!isa<LoadInst, StoreInst>(instruction))
    return;
  Type *type = getLoadStoreType(instruction);
  if (type->isPtrOrPtrVectorTy() || is_native_width(type->getScalarSizeInBits()))
    return;
  Type *whole = builder.getIntNTy(type->getPrimitiveSizeInBits());
  if (auto *load = dyn_cast<LoadInst>(instruction))
    replace(load, repack(builder,
                         builder.CreateAlignedLoad(whole, load->getPointerOperand(),
                                                   load->getAlign(), load->isVolatile()),
                         type));
  else
    instruction->setOperand(0, repack(builder, instruction->getOperand(0), whole));
}

} // namespace

void split_aggregates(Function &function) {
  const Splitter splitter(function, &Type::isAggregateType);
}

void split_vectors(Function &function) {
  std::vector<Instruction *> uses = all_of_kind(function);
  erase_if(uses, [](Instruction *use) { return !involves(*use, std::mem_fn(&Type::isVectorTy)); });
  if (all_of(make_pointee_range(uses), has_native_vectors))
    return;
  for_each(uses, respect_lanes);
  const Splitter splitter(function, &Type::isVectorTy);
}

} // namespace davit
