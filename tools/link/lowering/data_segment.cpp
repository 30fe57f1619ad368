// Moves device variables out of the code and into the image's data segment.
#include "common/abi/shared_variables.h"
#include "tools/link/ir/describe.h"
#include "tools/link/ir/named_pass.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/lowering/lowering.h"

#include <llvm/IR/Operator.h>

#include <map>

using namespace llvm;

namespace davit {
namespace {

constexpr unsigned kNvptxConstantSpace = 4;

/// A number, or an offset from a variable.
struct Address {
  GlobalVariable *base = nullptr;
  uint64_t offset = 0;
};

std::optional<Address> evaluate(Constant *value, const DataLayout &layout) {
  if (auto *variable = dyn_cast<GlobalVariable>(value))
    return Address{variable};
  if (const auto *number = dyn_cast<ConstantInt>(value))
    return Address{nullptr, number->getValue().getLimitedValue()};
  if (value->isNullValue())
    return Address{};
  auto *expression = dyn_cast<ConstantExpr>(value);
  std::optional<Address> address =
      expression ? evaluate(expression->getOperand(0), layout) : std::nullopt;
  if (!address || expression->isCast())
    return address;
  APInt step(layout.getIndexTypeSizeInBits(PointerType::get(value->getContext(), 0)), 0);
  if (const auto *element = dyn_cast<GEPOperator>(expression)) {
    if (!element->accumulateConstantOffset(layout, step))
      return std::nullopt;
  } else if (const auto *added = dyn_cast<ConstantInt>(expression->getOperand(1));
             added && expression->getOpcode() == Instruction::Add) {
    step = added->getValue();
  } else {
    return std::nullopt;
  }
  address->offset += step.getSExtValue();
  return address;
}

void collect_variables(Constant *value, SetVector<GlobalVariable *> &found) {
  if (auto *variable = dyn_cast<GlobalVariable>(value))
    found.insert(variable);
  else if (!isa<GlobalValue>(value))
    for (Value *operand : value->operands())
      collect_variables(cast<Constant>(operand), found);
}

/// GPU drivers place a plain table of constants themselves, which saves the kernel a parameter.
bool can_stay(const GlobalVariable &variable, const Target &target) {
  return !target.is_portable && variable.isConstant() && !variable.hasAttribute(kHostVisible) &&
         !variable.getInitializer()->needsRelocation() &&
         !(target.architecture == Architecture::Nvptx64 &&
           variable.getAddressSpace() == kNvptxConstantSpace);
}

Result<SetVector<GlobalVariable *>> variables_to_move(ArrayRef<Module *> shapes,
                                                      const Target &target) {
  SetVector<GlobalVariable *> moved;
  for (Module *module : shapes)
    for (GlobalVariable &variable : module->globals())
      if (variable.getAddressSpace() != kGroupSpace && !variable.isDeclaration() &&
          !can_stay(variable, target))
        moved.insert(&variable);
  for (size_t i = 0; i < moved.size(); ++i) {
    if (moved[i]->isDeclaration())
      return failure("undefined device variable %s, whose address initialises another; put its "
                     "definition under `#pragma omp declare target`",
                     describe(*moved[i]).c_str());
    if (moved[i]->getAddressSpace() == kGroupSpace)
      return failure(
          "the address of %s cannot initialise a variable, because each team has its own",
          describe(*moved[i]).c_str());
    collect_variables(moved[i]->getInitializer(), moved);
  }
  return moved;
}

bool starts_as_zero(const GlobalVariable *variable) {
  return variable->getInitializer()->isNullValue() || isa<UndefValue>(variable->getInitializer());
}

/// Whether the runtime may replace it by another image's: see shared_variables.h.
bool may_be_shared(const GlobalVariable *variable) {
  return variable->hasAttribute(kHostVisible) && !variable->isConstant();
}

class SegmentBuilder {
public:
  SegmentBuilder(const DataLayout &layout, Strings &strings) : layout_(layout), strings_(strings) {}

  /// Gives the variable room, unless it shares that of one from another shape.
  void place(GlobalVariable *variable) {
    Identity identity{"", variable, 0};
    const Align alignment = layout_.getPreferredAlign(variable);
    if (variable->hasAttribute(kOneCopy))
      identity = {variable->getName(), nullptr, 0};
    else if (variable->isConstant() && variable->hasGlobalUnnamedAddr())
      identity = {"", variable->getInitializer(), alignment.value()};
    // A byte on each side tells pointers to its ends from those to its neighbours'.
    const uint64_t gap = may_be_shared(variable) ? 1 : 0;
    const auto [known, is_new] = places_.try_emplace(
        identity, alignTo(segment_.size + (segment_.size ? gap : 0), alignment));
    offsets_[variable] = known->second;
    if (!is_new)
      return;
    const uint64_t size = layout_.getTypeAllocSize(variable->getValueType());
    segment_.size = known->second + std::max<uint64_t>(size + gap, 1);
    segment_.alignment = std::max(segment_.alignment, alignment.value());
    if (variable->hasAttribute(kHostVisible))
      segment_.variables.push_back(
          {strings_.emplace_back(variable->getName()), known->second, size});
    if (!starts_as_zero(variable)) {
      bytes_.resize(segment_.size);
      initialised_.push_back(variable);
    }
  }

  /// Gives room to the pointer through which code reaches the variable.
  void place_pointer_to(GlobalVariable *variable) {
    const Align alignment(sizeof(uint64_t));
    const auto [known, is_new] = pointers_.try_emplace(variable->getName().str(),
                                                       alignTo(segment_.size, alignment), variable);
    if (!is_new)
      return;
    const uint64_t offset = known->second.first;
    bytes_.resize(segment_.size = offset + sizeof(uint64_t));
    segment_.alignment = std::max(segment_.alignment, alignment.value());
    segment_.variables.push_back({strings_.emplace_back(variable->getName().str() + kAddressSuffix),
                                  offset, sizeof(uint64_t)});
  }

  /// Of the pointer to the variable, if it has one.
  uint64_t offset_for_code(GlobalVariable *variable) const {
    return may_be_shared(variable) ? pointers_.at(variable->getName().str()).first
                                   : offset_of(variable);
  }

  uint64_t offset_of(GlobalVariable *variable) const { return offsets_.lookup(variable); }

  Result<Image::DataSegment> finish() {
    for (GlobalVariable *variable : initialised_)
      if (!write(variable->getInitializer(), offset_of(variable)))
        return failure("the initial value of %s is not known at link time; assign it in a target "
                       "region instead",
                       describe(*variable).c_str());
    for (const auto &[offset, variable] : make_second_range(pointers_))
      write_address({variable}, offset);
    segment_.initial = strings_.emplace_back(std::move(bytes_));
    return segment_;
  }

private:
  using Identity = std::tuple<StringRef, Constant *, uint64_t>;

  void write_bits(const APInt &bits, uint64_t at) {
    std::memcpy(&bytes_[at], bits.getRawData(), divideCeil(bits.getBitWidth(), 8));
  }

  void write_address(Address address, uint64_t at) {
    write_bits(APInt(64, address.offset + offset_of(address.base)), at);
    if (address.base)
      segment_.relocations.push_back(at);
  }

  bool write(Constant *value, uint64_t at) {
    Type *type = value->getType();
    if (value->isNullValue() || isa<UndefValue>(value))
      return true;
    if (const auto *data = dyn_cast<ConstantDataSequential>(value)) {
      copy(data->getRawDataValues(), &bytes_[at]);
    } else if (type->isAggregateType() || type->isVectorTy()) {
      auto *record = dyn_cast<StructType>(type);
      for (unsigned i = 0; Constant *element = value->getAggregateElement(i); ++i)
        if (!write(element, at + (record ? layout_.getStructLayout(record)->getElementOffset(i)
                                         : layout_.getTypeAllocSize(element->getType()) * i)))
          return false;
    } else if (const auto *integer = dyn_cast<ConstantInt>(value)) {
      write_bits(integer->getValue(), at);
    } else if (const auto *real = dyn_cast<ConstantFP>(value)) {
      write_bits(real->getValueAPF().bitcastToAPInt(), at);
    } else {
      const std::optional<Address> address = evaluate(value, layout_);
      if (!address || layout_.getTypeSizeInBits(type) != 64)
        return false;
      write_address(*address, at);
    }
    return true;
  }

  const DataLayout &layout_;
  Strings &strings_;
  Image::DataSegment segment_;
  std::string bytes_;
  std::map<Identity, uint64_t> places_;
  DenseMap<GlobalVariable *, uint64_t> offsets_;
  std::map<std::string, std::pair<uint64_t, GlobalVariable *>> pointers_;
  std::vector<GlobalVariable *> initialised_;
};

void address_through_segment(GlobalVariable *variable, uint64_t offset) {
  const bool is_shared = may_be_shared(variable);
  DenseMap<Function *, Value *> addresses;
  variable->removeDeadConstantUsers();
  for (Use &use : make_early_inc_range(variable->uses())) {
    Function *function = cast<Instruction>(use.getUser())->getFunction();
    Value *&address = addresses[function];
    if (!address) {
      IRBuilder<> builder(&*function->front().getFirstNonPHIOrDbgOrAlloca());
      Value *segment = builder.CreateIntToPtr(read_launch_value(builder, LaunchValue::DataSegment),
                                              builder.getPtrTy(kGlobalSpace));
      address = builder.CreateInBoundsPtrAdd(segment, builder.getInt64(offset));
      if (is_shared) {
        LoadInst *word = builder.CreateLoad(builder.getInt64Ty(), address);
        word->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(word->getContext(), {}));
        address = builder.CreateIntToPtr(word, segment->getType());
      }
      address = builder.CreateAddrSpaceCast(address, variable->getType());
    }
    use = address;
  }
}

const NamedPass kPass("variables", [](Module &module, const Target &target) {
  Strings strings;
  const Image::DataSegment data = DAVIT_UNWRAP(lower_variables({&module}, target, strings));
  outs() << "; size " << data.size << ", alignment " << data.alignment << ", initial "
         << toHex(data.initial) << "\n";
  for (const uint64_t offset : data.relocations)
    outs() << "; relocation at " << offset << "\n";
  for (const Image::Variable &variable : data.variables)
    outs() << "; " << variable.name << ": " << variable.size << " at " << variable.offset << "\n";
  return Status();
});

} // namespace

Result<Image::DataSegment> lower_variables(ArrayRef<Module *> shapes, const Target &target,
                                           Strings &strings) {
  // All shapes are optimised now, so nothing needs to stay merely for another's sake.
  for (Module *module : shapes) {
    for (GlobalVariable &variable : module->globals())
      if (variable.hasAttribute(kOneCopy) && !variable.hasAttribute(kHostVisible))
        variable.setLinkage(GlobalValue::InternalLinkage);
    run_passes(*module, target, "globaldce");
  }

  // Those that start as zero go last, where they take no room in the image.
  auto moved = DAVIT_UNWRAP(variables_to_move(shapes, target));
  SegmentBuilder builder(shapes.front()->getDataLayout(), strings);
  for (GlobalVariable *variable : make_filter_range(moved, may_be_shared))
    builder.place_pointer_to(variable);
  for (const bool zero : {false, true})
    for (GlobalVariable *variable : moved)
      if (starts_as_zero(variable) == zero)
        builder.place(variable);
  Image::DataSegment segment = DAVIT_UNWRAP(builder.finish());

  for (GlobalVariable *variable : moved)
    variable->setInitializer(nullptr);
  for (Module *module : shapes)
    expand_constant_expressions(*module);
  for (GlobalVariable *variable : moved) {
    address_through_segment(variable, builder.offset_for_code(variable));
    variable->eraseFromParent();
  }
  // NVIDIA's constant bank is separate memory, which the segment is not in.
  if (target.architecture == Architecture::Nvptx64)
    change_address_space(*shapes.front(), kNvptxConstantSpace, kGlobalSpace);
  return segment;
}

} // namespace davit
