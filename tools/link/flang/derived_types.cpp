// Repairs the maps of derived types, and of what has a size that only its descriptor tells.
#include "common/abi/map_hints.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace davit::flang {
namespace {

StructType *derived_type_of(const MapNote &note, LLVMContext &context) {
  return StructType::getTypeByName(context,
                                   StringRef(note.type).split('"').second.split('"').first);
}

bool holds_descriptor(Type *type) {
  return is_descriptor(type) || any_of(type->subtypes(), holds_descriptor);
}

/// Null if the module lacks Flang's description of the type, `_QMmEXdtXt` for `_QMmTt`.
Function *mapper_for(Module &module, StructType &type) {
  const auto [scope, name] = type.getName().rsplit('T');
  GlobalVariable *description = module.getNamedGlobal((scope + "EXdtX" + name).str());
  const std::string symbol = (".davit_mapper." + type.getName()).str();
  if (Function *known = module.getFunction(symbol); known || !description)
    return known;
  IRBuilder<> builder(module.getContext());
  Type *pointer = builder.getPtrTy();
  Type *word = builder.getInt64Ty();
  Function *mapper =
      Function::Create(FunctionType::get(builder.getVoidTy(),
                                         {pointer, pointer, pointer, word, word, pointer}, false),
                       GlobalValue::InternalLinkage, symbol, module);
  builder.SetInsertPoint(add_block(*mapper));
  auto arguments = to_vector_of<Value *>(make_pointer_range(mapper->args()));
  arguments.push_back(description);
  call_by_name(builder, "__tgt_push_fortran_objects", builder.getVoidTy(), arguments);
  builder.CreateRetVoid();
  return mapper;
}

/// What a mapper's call takes an element for, if it maps the target of a descriptor.
ConstantInt *declared_bytes_in(const CallInst &call) {
  constexpr unsigned kArguments = 6, kBegin = 2, kSize = 3;
  if (call.arg_size() != kArguments)
    return nullptr;
  const auto *member = dyn_cast_if_present<GEPOperator>(
      getLoadStorePointerOperand(getUnderlyingObject(call.getArgOperand(kBegin))));
  Value *size = nullptr;
  if (!member || !is_descriptor(member->getSourceElementType()) ||
      !match(call.getArgOperand(kSize), m_Select(m_Value(), m_Zero(), m_Value(size))))
    return nullptr;
  auto *product = dyn_cast<MulOperator>(size);
  return dyn_cast<ConstantInt>(product ? product->getOperand(1) : size);
}

} // namespace

void repair_mappers(Module &host) {
  for (CallInst *call : all_of_kind<CallInst>(host)) {
    // The runtime then takes the clause's name, and not the file's for that of a component.
    Constant *null = Constant::getNullValue(PointerType::getUnqual(host.getContext()));
    const bool is_push = callee_name(call) == "__tgt_push_mapper_component";
    if (!is_push && !callee_name(call).starts_with(".omp_mapper."))
      continue;
    call->setArgOperand(call->arg_size() - 1, null);
    if (ConstantInt *bytes = declared_bytes_in(*call)) {
      auto arguments = to_vector_of<Value *>(call->args());
      arguments.append({is_push ? null : call->getCalledOperand(), bytes});
      IRBuilder<> builder(call);
      call_by_name(builder, "__tgt_push_fortran_component", builder.getVoidTy(), arguments);
      call->eraseFromParent();
    }
  }
}

/// A region needs the allocatable components of what it maps. Flang leaves them out for `do
/// concurrent`, for `firstprivate`, and beyond the first level of a type that no clause names.
void map_components(const Directive &directive, Variable &variable) {
  for (const auto &[index, note] : described_items(variable)) {
    Item &item = variable.items[index];
    StructType *type = derived_type_of(*note, directive.place()->getContext());
    if (!directive.is_region() || item.mapper || item.has(map::kLiteral) || !type ||
        !holds_descriptor(type) || variable.note.clause != Clause::Map)
      continue;
    item.mapper = mapper_for(*directive.place()->getModule(), *type);
    if (variable.note.is_firstprivate)
      item.type &= ~map::kFrom;
  }
}

/// Flang's mappers also map what pointer components point to. The program's own map of such a
/// target would then not be the last to end, and would copy nothing back.
void leave_pointer_targets(const Directive &directive, Variable &variable) {
  for (Item &item : variable.items)
    if (item.mapper && !directive.is_region())
      item.type |= kMapOnlyAttaches;
}

uint64_t bytes_of_partial_type(const Directive &directive, const Variable &variable) {
  StructType *type = derived_type_of(variable.note, directive.place()->getContext());
  if (!variable.note.is_partial || !type || variable.items.empty())
    return 0;
  uint64_t bytes = directive.place()->getDataLayout().getTypeAllocSize(type);
  // It may be an element of an array, of which a region may need all in one piece.
  for (const int64_t extent : variable.note.shape())
    bytes *= std::max<uint64_t>(extent, 1);
  return bytes;
}

/// Lets the runtime leave room for the rest of a derived type of which only members are mapped.
void describe_partial_type(const Directive &directive, Variable &variable) {
  const uint64_t bytes = bytes_of_partial_type(directive, variable);
  if (bytes == 0)
    return;
  IRBuilder<> builder(directive.place());
  const Item &whole = variable.items.front();
  Value *offset = builder.CreatePtrDiff(builder.getInt8Ty(), whole.begin, whole.base);
  offset = builder.CreateSub(offset, builder.CreateURem(offset, builder.getInt64(bytes)));
  Value *hint = builder.CreatePtrAdd(
      whole.base, builder.CreateAdd(offset, builder.getInt64(hint_address(MapHint::Struct))));
  if (bytes <= UINT32_MAX)
    variable.hint = Item{hint, hint, builder.getInt64(bytes)};
}

/// Flang maps an object as its declared type, and one character of a string of deferred length.
void map_dynamic_type(const Directive &directive, Variable &variable) {
  IRBuilder<> builder(directive.place());
  for (const auto &[index, note] : described_items(variable)) {
    Item &item = variable.items[index];
    StructType *type = derived_type_of(*note, builder.getContext());
    const bool has_addendum = type || note->type == "!llvm.struct<()>";
    const bool is_own = variable.note.is_descriptor() && note == variable.note.members.data();
    // Flang gives no bounds for a scalar, or for an array that is firstprivate.
    const bool is_whole = note->bounds.empty() || (is_own && note->bounds.front().is_length);
    if (!note->is_pointee || !item.has(map::kPointerAndObject) ||
        !(has_addendum || (is_whole && note->type.starts_with("i"))))
      continue;
    const unsigned rank = is_own ? variable.note.descriptor_rank() : note->bounds.size();
    Value *bytes = load_word(builder, item.base, DescriptorWord::kElementBytes);
    if (is_whole) {
      item.size =
          builder.CreateSelect(builder.CreateIsNull(item.begin), builder.getInt64(0), bytes);
      for (unsigned i = 0; i < rank; ++i)
        item.size =
            builder.CreateMul(item.size, load_word(builder, item.base,
                                                   DescriptorWord::of(i, DescriptorWord::kExtent)));
    }
    const bool is_deep = item.mapper || (directive.is_region() && !variable.note.is_firstprivate &&
                                         variable.note.clause == Clause::Map);
    if (!has_addendum || !is_deep)
      continue;
    const uint64_t declared = type ? directive.place()->getDataLayout().getTypeAllocSize(type) : 0;
    Value *description = load_word(builder, item.base, DescriptorWord::of(rank, 0));
    item.mapper = builder.CreateSelect(
        builder.CreateAnd(builder.CreateICmpNE(bytes, builder.getInt64(declared)),
                          builder.CreateIsNotNull(description)),
        builder.CreateIntToPtr(builder.CreateOr(description, kMapperIsFortranType),
                               builder.getPtrTy()),
        item.mapper ? item.mapper : Constant::getNullValue(builder.getPtrTy()));
  }
}

} // namespace davit::flang
