// Writes legalised IR as SPIR-V, one instruction for one: 1.2 without extensions, unless the IR
// uses more. Whatever is not known here is refused, so this is also the list of what is allowed.
//
// LLVM's own back end is not used: it guesses what pointers point to, and it combines plain scalar
// code into invalid instructions (a 16-bit trunc and zext become an OpBitwiseAnd of mixed widths).
// Here every pointer points to bytes, and is cast where it is used.
#include "common/llvm/differences.h"
#include "tools/link/ir/rewrite.h"
#include "tools/link/targets/spirv/legalise.h"
#include "tools/link/targets/spirv/opcodes.h"
#include "tools/link/targets/spirv/writer.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/TypeSwitch.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/ScopedPrinter.h>

using namespace llvm;

namespace davit {
namespace {

using Words = SpirvWriter::Words;
using Operands = SpirvWriter::Operands;

/// "sqrt" for llvm.sqrt.f32 and for __spirv_ocl_sqrt(float), "get_local_id" for _Z12get_local_idj.
StringRef builtin_name(const Function &function) {
  StringRef name = function.getName();
  if (name.consume_front("llvm."))
    return is_native_intrinsic(function.getIntrinsicID()) ? name.split('.').first : "";
  size_t length = name.size();
  if (name.consume_front("_Z") && name.consumeInteger(10, length))
    return "";
  name = name.take_front(length);
  return name.consume_front("__spirv_ocl_") || !library_function(name) ? name : "";
}

spv::StorageClass storage_class(const Type *pointer) {
  switch (pointer->getPointerAddressSpace()) {
  case kPrivateSpace:
    return spv::StorageClassFunction;
  case kGlobalSpace:
    return spv::StorageClassCrossWorkgroup;
  case kGroupSpace:
    return spv::StorageClassWorkgroup;
  default:
    return spv::StorageClassGeneric;
  }
}

class Emitter {
public:
  explicit Emitter(Module &module) : module_(module), types_(module.getContext()) {}

  Result<std::string> emit() {
    for (const auto capability : {spv::CapabilityKernel, spv::CapabilityAddresses,
                                  spv::CapabilityInt64, spv::CapabilityLinkage})
      out_.require(capability);
    library_ = out_.new_id();
    out_.add(SpirvWriter::Preamble, spv::OpExtInstImport, {library_}, "OpenCL.std");
    out_.add(SpirvWriter::Preamble, spv::OpMemoryModel,
             {spv::AddressingModelPhysical64, spv::MemoryModelOpenCL});
    // With an earlier version, PoCL silently shares team-shared memory between teams.
    out_.add(SpirvWriter::Names, spv::OpSource, {spv::SourceLanguageOpenCL_C, 200000});
    for (Function *function : defined_functions(module_))
      DAVIT_TRY(emit_function(*function));
    for (Function *function : defined_functions(module_))
      if (is_kernel(*function))
        emit_entry_point(*function);
    return out_.finish();
  }

private:
  /// Notes that the current instruction cannot be written.
  uint32_t unknown() {
    understood_ = false;
    return 0;
  }

  uint32_t pointer_type(const Type *pointer, Type *pointee) {
    if (storage_class(pointer) == spv::StorageClassGeneric)
      out_.require(spv::CapabilityGenericPointer);
    return out_.type(spv::OpTypePointer, {storage_class(pointer), type_of(pointee)});
  }

  uint32_t type_of(Type *type) {
    if (const uint32_t known = type_ids_.lookup(type))
      return known;
    const uint32_t id = declare_type(type);
    return type_ids_[type] = id;
  }

  uint32_t declare_type(Type *type) {
    if (type->isVoidTy())
      return out_.type(spv::OpTypeVoid);
    if (type->isIntegerTy(1))
      return out_.type(spv::OpTypeBool);
    if (type->isPointerTy())
      return pointer_type(type, types_.getInt8Ty());
    if (auto *vector = dyn_cast<FixedVectorType>(type)) {
      if (vector->getNumElements() > 4)
        out_.require(spv::CapabilityVector16);
      return out_.type(spv::OpTypeVector,
                       {type_of(vector->getElementType()), vector->getNumElements()});
    }
    if (type->isFunctionTy()) {
      Words parts;
      for (Type *part : type->subtypes())
        parts.push_back(type_of(part));
      return out_.type(spv::OpTypeFunction, parts);
    }
    const unsigned bits = type->getScalarSizeInBits();
    if (type->isIntegerTy() && is_native_width(bits)) {
      if (bits < 32)
        out_.require(bits == 8 ? spv::CapabilityInt8 : spv::CapabilityInt16);
      return out_.type(spv::OpTypeInt, {bits, 0});
    }
    if (!type->isFloatTy() && !type->isDoubleTy())
      return unknown();
    if (bits != 32)
      out_.require(spv::CapabilityFloat64);
    return out_.type(spv::OpTypeFloat, {bits});
  }

  uint32_t constant(Constant *value) {
    Type *type = value->getType();
    if (isa<UndefValue>(value))
      value = Constant::getNullValue(type);
    if (isa<ConstantPointerNull>(value))
      return out_.constant(spv::OpConstantNull, type_of(type));
    if (type->isVectorTy()) {
      Words lanes;
      for (unsigned i = 0; Constant *lane = value->getAggregateElement(i); ++i)
        lanes.push_back(constant(lane));
      return out_.constant(spv::OpConstantComposite, type_of(type), lanes);
    }
    if (!isa<ConstantInt, ConstantFP>(value) || type_of(type) == 0)
      return unknown();
    if (type->isIntegerTy(1))
      return out_.constant(value->isOneValue() ? spv::OpConstantTrue : spv::OpConstantFalse,
                           type_of(type));
    const APInt bits = isa<ConstantInt>(value)
                           ? cast<ConstantInt>(value)->getValue()
                           : cast<ConstantFP>(value)->getValueAPF().bitcastToAPInt();
    const Words words = {Lo_32(bits.getZExtValue()), Hi_32(bits.getZExtValue())};
    return out_.constant(spv::OpConstant, type_of(type),
                         Operands(words).take_front(divideCeil(bits.getBitWidth(), 32)));
  }

  uint32_t number(uint32_t value) { return constant(types_.getInt32(value)); }

  uint32_t id_of(Value *value) {
    if (isa<Constant>(value) && !isa<GlobalValue>(value))
      return constant(cast<Constant>(value));
    uint32_t &id = ids_[value];
    return id ? id : id = out_.new_id();
  }

  Words ids_of(iterator_range<Use *> uses, Words start = {}) {
    for (Value *value : uses)
      start.push_back(id_of(value));
    return start;
  }

  void statement(spv::Op opcode, Operands operands = {}) {
    out_.add(SpirvWriter::Code, opcode, operands);
  }

  uint32_t compute(spv::Op opcode, uint32_t type, Operands operands, uint32_t id = 0) {
    id = id ? id : out_.new_id();
    out_.add(SpirvWriter::Code, opcode, {type, id}, {}, operands);
    return opcode == spv::OpNop ? unknown() : id;
  }

  void define(Value &value, spv::Op opcode, Operands operands) {
    compute(opcode, type_of(value.getType()), operands, id_of(&value));
  }

  /// Every variable is an array of words.
  uint32_t declare_variable(SpirvWriter::Section section, const Type *pointer, uint64_t bytes,
                            Align alignment) {
    const uint64_t word = std::min<uint64_t>(alignment.value(), 8);
    const uint32_t length =
        constant(types_.getInt64(std::max<uint64_t>(divideCeil(bytes, word), 1)));
    const uint32_t array =
        out_.type(spv::OpTypeArray, {type_of(types_.getIntNTy(8 * word)), length});
    const spv::StorageClass storage = storage_class(pointer);
    const uint32_t type = out_.type(spv::OpTypePointer, {storage, array});
    const uint32_t id = out_.new_id();
    out_.add(section, spv::OpVariable, {type, id, storage});
    out_.add(SpirvWriter::Decorations, spv::OpDecorate,
             {id, spv::DecorationAlignment, Lo_32(alignment.value())});
    return id;
  }

  /// SPIR-V wants a function's variables before anything else in its first block.
  void emit_variables(Function &function) {
    const DataLayout &layout = module_.getDataLayout();
    MapVector<Value *, uint32_t> variables;
    for (Instruction &instruction : instructions(function)) {
      if (auto *local = dyn_cast<AllocaInst>(&instruction))
        variables[local] = declare_variable(
            SpirvWriter::Code, local->getType(),
            local->getAllocationSize(layout).value_or(TypeSize::getZero()), local->getAlign());
      for (auto *shared : map_range(instruction.operand_values(), DynCastTo<GlobalVariable>)) {
        if (!shared)
          continue;
        uint32_t &id = shared_variables_[shared];
        if (id == 0) {
          id = declare_variable(SpirvWriter::Globals, shared->getType(),
                                layout.getTypeAllocSize(shared->getValueType()),
                                layout.getPreferredAlign(shared));
          out_.add(SpirvWriter::Names, spv::OpName, {id}, "shared" + std::to_string(id));
        }
        variables[shared] = id;
        ids_.erase(shared); // Each function makes its own cast.
      }
    }
    for (auto [variable, id] : variables)
      define(*variable, spv::OpBitcast, {id});
  }

  uint32_t address(Value *pointer, Type *pointee) {
    return pointee->isIntegerTy(8)
               ? id_of(pointer)
               : compute(spv::OpBitcast, pointer_type(pointer->getType(), pointee),
                         {id_of(pointer)});
  }

  uint32_t scope_of(const Instruction &access) {
    const SyncScope::ID scope = getAtomicSyncScopeID(&access).value_or(SyncScope::System);
    const StringRef name = module_.getContext().getSyncScopeName(scope).value_or("");
    return number(is_contained({"workgroup", "subgroup", "singlethread"}, name)
                      ? spv::ScopeWorkgroup
                      : spv::ScopeDevice);
  }

  /// The operands with which every atomic instruction starts.
  Words atomic(const Instruction &access, Value *pointer, Type *type, AtomicOrdering ordering,
               Operands rest = {}) {
    if (type->isIntegerTy(64))
      out_.require(spv::CapabilityInt64Atomics);
    else if (type->isFloatTy() || type->isDoubleTy())
      out_.require(type->isFloatTy() ? spv::CapabilityAtomicFloat32AddEXT
                                     : spv::CapabilityAtomicFloat64AddEXT,
                   "SPV_EXT_shader_atomic_float_add");
    else if (!type->isIntegerTy(32))
      unknown();
    Words operands = {address(pointer, type), scope_of(access), number(memory_semantics(ordering))};
    append_range(operands, rest);
    return operands;
  }

  template <class Access> static uint32_t access_mask(const Access &access) {
    return spv::MemoryAccessAlignedMask |
           (access.isVolatile() ? spv::MemoryAccessVolatileMask : 0U);
  }

  void emit(LoadInst &load) {
    Value *pointer = load.getPointerOperand();
    if (load.isAtomic())
      return define(load, spv::OpAtomicLoad,
                    atomic(load, pointer, load.getType(), load.getOrdering()));
    define(load, spv::OpLoad,
           {address(pointer, load.getType()), access_mask(load), Lo_32(load.getAlign().value())});
  }

  void emit(StoreInst &store) {
    Value *pointer = store.getPointerOperand();
    Value *value = store.getValueOperand();
    if (store.isAtomic())
      return statement(spv::OpAtomicStore, atomic(store, pointer, value->getType(),
                                                  store.getOrdering(), {id_of(value)}));
    statement(spv::OpStore, {address(pointer, value->getType()), id_of(value), access_mask(store),
                             Lo_32(store.getAlign().value())});
  }

  void emit(AtomicRMWInst &update) {
    define(update,
           is_native_addition(update) ? spv::OpAtomicFAddEXT : atomic_opcode(update.getOperation()),
           atomic(update, update.getPointerOperand(), update.getType(), update.getOrdering(),
                  {id_of(update.getValOperand())}));
  }

  /// Its ID stands for the old value alone.
  void emit(AtomicCmpXchgInst &exchange) {
    Value *expected = exchange.getCompareOperand();
    compute(spv::OpAtomicCompareExchange, type_of(expected->getType()),
            atomic(exchange, exchange.getPointerOperand(), expected->getType(),
                   exchange.getSuccessOrdering(),
                   {number(memory_semantics(exchange.getFailureOrdering())),
                    id_of(exchange.getNewValOperand()), id_of(expected)}),
            id_of(&exchange));
  }

  void emit(ExtractValueInst &part) {
    const bool is_old_value =
        isa<AtomicCmpXchgInst>(part.getOperand(0)) && part.getIndices()[0] == 0;
    define(part, is_old_value ? spv::OpCopyObject : spv::OpNop, ids_of(part.operands()));
  }

  void emit(FenceInst &fence) {
    statement(spv::OpMemoryBarrier,
              {scope_of(fence), number(memory_semantics(fence.getOrdering()))});
  }

  void emit(GetElementPtrInst &element) {
    if (!element.getSourceElementType()->isIntegerTy(8))
      unknown();
    define(element, element.isInBounds() ? spv::OpInBoundsPtrAccessChain : spv::OpPtrAccessChain,
           ids_of(element.operands()));
  }

  void emit(AddrSpaceCastInst &cast) {
    const spv::Op opcode = cast.getDestAddressSpace() == kGenericSpace  ? spv::OpPtrCastToGeneric
                           : cast.getSrcAddressSpace() == kGenericSpace ? spv::OpGenericCastToPtr
                                                                        : spv::OpNop;
    define(cast, opcode, ids_of(cast.operands()));
  }

  void emit(CmpInst &comparison) {
    define(comparison, comparison_opcode(comparison.getPredicate()), ids_of(comparison.operands()));
  }

  void emit(ShuffleVectorInst &shuffle) {
    Words operands = ids_of(shuffle.operands());
    for (const int lane : shuffle.getShuffleMask())
      operands.push_back(std::max(lane, 0));
    define(shuffle, spv::OpVectorShuffle, operands);
  }

  void emit(PHINode &phi) {
    Words operands;
    SmallPtrSet<BasicBlock *, 8> seen;
    for (auto [value, block] : zip(phi.incoming_values(), phi.blocks()))
      if (seen.insert(block).second)
        operands.insert(operands.end(), {id_of(value), id_of(block)});
    define(phi, spv::OpPhi, operands);
  }

  void emit(UncondBrInst &branch) { statement(spv::OpBranch, {id_of(branch.getSuccessor(0))}); }

  void emit(CondBrInst &branch) {
    if (branch.getSuccessor(0) == branch.getSuccessor(1))
      return statement(spv::OpBranch, {id_of(branch.getSuccessor(0))});
    statement(spv::OpBranchConditional,
              {id_of(branch.getCondition()), id_of(branch.getSuccessor(0)),
               id_of(branch.getSuccessor(1))});
  }

  void emit(ReturnInst &exit) {
    statement(exit.getReturnValue() ? spv::OpReturnValue : spv::OpReturn, ids_of(exit.operands()));
  }

  /// A CPU driver's loops over work-items need every path to end.
  void emit(UnreachableInst &end) {
    Type *result = end.getFunction()->getReturnType();
    if (result->isVoidTy())
      return statement(spv::OpReturn);
    statement(spv::OpReturnValue, {constant(Constant::getNullValue(result))});
  }

  uint32_t work_item_input(spv::BuiltIn which, const Twine &name, uint32_t type) {
    uint32_t &id = inputs_[which];
    if (id == 0) {
      const uint32_t pointer = out_.type(spv::OpTypePointer, {spv::StorageClassInput, type});
      out_.add(SpirvWriter::Globals, spv::OpVariable,
               {pointer, id = out_.new_id(), spv::StorageClassInput});
      out_.add(SpirvWriter::Decorations, spv::OpDecorate, {id, spv::DecorationBuiltIn, which});
      out_.add(SpirvWriter::Decorations, spv::OpDecorate, {id, spv::DecorationConstant});
      out_.add(SpirvWriter::Decorations, spv::OpDecorate, {id, spv::DecorationLinkageAttributes},
               ("__spirv_BuiltIn" + name).str(), {spv::LinkageTypeImport});
    }
    return id;
  }

  void emit(CallInst &call) {
    Function *callee = call.getCalledFunction();
    if (callee && !callee->isDeclaration())
      return define(call, spv::OpFunctionCall, ids_of(call.args(), {id_of(callee)}));
    const StringRef name = callee ? builtin_name(*callee) : "";
    if (const auto function = library_function(name)) {
      // LLVM's ctlz and cttz have a second argument, which only permits a shortcut.
      const bool has_flag = *function == OpenCLLIB::Clz || *function == OpenCLLIB::Ctz;
      define(call, spv::OpExtInst, ids_of(drop_end(call.args(), has_flag), {library_, *function}));
    } else if (const auto variable = work_item_variable(name); variable && call.arg_empty()) {
      out_.require(spv::CapabilityGroupNonUniform);
      define(call, spv::OpLoad,
             {work_item_input(variable->first, variable->second, type_of(call.getType()))});
    } else if (variable) {
      const uint32_t type = type_of(FixedVectorType::get(types_.getInt64Ty(), 3));
      const uint32_t all =
          compute(spv::OpLoad, type, {work_item_input(variable->first, variable->second, type)});
      if (const auto *dimension = dyn_cast<ConstantInt>(call.getArgOperand(0)))
        define(call, spv::OpCompositeExtract, {all, Lo_32(dimension->getZExtValue())});
      else
        define(call, spv::OpVectorExtractDynamic, ids_of(call.args(), {all}));
    } else if (const auto instruction = called_instruction(name)) {
      emit(call, *instruction);
    } else {
      unknown();
    }
  }

  void emit(CallInst &call, CalledInstruction instruction) {
    if (instruction.opcode == spv::OpReadClockKHR)
      out_.require(instruction.capability, "SPV_KHR_shader_clock");
    else if (instruction.capability != spv::CapabilityKernel)
      out_.require(spv::CapabilityGroupNonUniform);
    out_.require(instruction.capability);
    Words operands;
    for (Value *argument : call.args())
      operands.push_back(argument->getType()->isPointerTy() ? address(argument, types_.getInt32Ty())
                                                            : id_of(argument));
    if (call.getType()->isVoidTy())
      return statement(instruction.opcode, operands);
    if (instruction.opcode != spv::OpGroupNonUniformBallot)
      return define(call, instruction.opcode, operands);
    const auto words = [&](unsigned count) {
      return type_of(FixedVectorType::get(types_.getInt32Ty(), count));
    };
    const uint32_t votes = compute(instruction.opcode, words(4), operands);
    define(call, spv::OpBitcast, {compute(spv::OpVectorShuffle, words(2), {votes, votes, 0, 1})});
  }

  void emit(AllocaInst &) {} // Done by emit_variables.

  void emit_plain(Instruction &instruction) {
    Type *type = instruction.getType();
    if (isa<ZExtInst, SExtInst>(instruction) &&
        instruction.getOperand(0)->getType()->isIntOrIntVectorTy(1)) {
      Constant *yes =
          isa<ZExtInst>(instruction) ? ConstantInt::get(type, 1) : Constant::getAllOnesValue(type);
      return define(instruction, spv::OpSelect,
                    {id_of(instruction.getOperand(0)), constant(yes),
                     constant(Constant::getNullValue(type))});
    }
    define(instruction, plain_opcode(instruction.getOpcode(), type->isIntOrIntVectorTy(1)),
           ids_of(instruction.operands()));
    if (!instruction.isBinaryOp() || !type->isFPOrFPVectorTy())
      return;
    const FastMathFlags flags = instruction.getFastMathFlags();
    const uint32_t mode = (flags.noNaNs() ? spv::FPFastMathModeNotNaNMask : 0U) |
                          (flags.noInfs() ? spv::FPFastMathModeNotInfMask : 0U) |
                          (flags.noSignedZeros() ? spv::FPFastMathModeNSZMask : 0U) |
                          (flags.allowReciprocal() ? spv::FPFastMathModeAllowRecipMask : 0U) |
                          (flags.isFast() ? spv::FPFastMathModeFastMask : 0U);
    if (mode != 0)
      out_.add(SpirvWriter::Decorations, spv::OpDecorate,
               {id_of(&instruction), spv::DecorationFPFastMathMode, mode});
  }

  void emit_line(const DILocation &line) {
    uint32_t &file = files_[line.getFilename()];
    if (!file)
      out_.add(SpirvWriter::Strings, spv::OpString, {file = out_.new_id()}, line.getFilename());
    statement(spv::OpLine, {file, line.getLine(), 0});
  }

  Status emit_function(Function &function) {
    compute(spv::OpFunction, type_of(function.getReturnType()),
            {function.hasFnAttribute(Attribute::NoInline) && !is_kernel(function)
                 ? spv::FunctionControlDontInlineMask
                 : spv::FunctionControlMaskNone,
             type_of(function.getFunctionType())},
            id_of(&function));
    // A driver would take a function with the name of one of OpenCL's for that one.
    if (!is_kernel(function))
      out_.add(SpirvWriter::Names, spv::OpName, {id_of(&function)},
               ("davit." + function.getName()).str());
    for (Argument &parameter : function.args())
      define(parameter, spv::OpFunctionParameter, {});
    for (BasicBlock *block : ReversePostOrderTraversal(&function)) {
      statement(spv::OpLabel, {id_of(block)});
      if (block->isEntryBlock())
        emit_variables(function);
      const DILocation *line = nullptr;
      for (Instruction &instruction : *block) {
        if (const DILocation *own = instruction.getDebugLoc();
            own && own != line && own->getLine() && !isa<PHINode, AllocaInst>(instruction))
          emit_line(*(line = own));
        TypeSwitch<Instruction *>(&instruction)
            .Case<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst, ExtractValueInst,
                  FenceInst, GetElementPtrInst, AddrSpaceCastInst, CmpInst, ShuffleVectorInst,
                  PHINode, UncondBrInst, CondBrInst, ReturnInst, UnreachableInst, CallInst,
                  AllocaInst>([&](auto *known) { emit(*known); })
            .Default([&](Instruction *other) { emit_plain(*other); });
        if (!understood_)
          return refuse_for_spirv(instruction,
                                  "`" + StringRef(to_string(instruction)).trim() + "`");
      }
    }
    statement(spv::OpFunctionEnd);
    return {};
  }

  void emit_entry_point(Function &kernel) {
    const uint32_t id = id_of(&kernel);
    out_.add(SpirvWriter::EntryPoints, spv::OpEntryPoint, {spv::ExecutionModelKernel, id},
             kernel.getName(), to_vector(make_second_range(inputs_)));
    // Clang has already fused what the language allows.
    out_.add(SpirvWriter::Modes, spv::OpExecutionMode, {id, spv::ExecutionModeContractionOff});
    if (kernel.hasFnAttribute(kSubGroupsOf32)) {
      out_.require(spv::CapabilitySubgroupDispatch);
      out_.add(SpirvWriter::Modes, spv::OpExecutionMode, {id, spv::ExecutionModeSubgroupSize, 32});
    }
    if (const MDNode *size = kernel.getMetadata("reqd_work_group_size")) {
      Words operands = {id, spv::ExecutionModeLocalSize};
      for (const MDOperand &extent : size->operands())
        operands.push_back(mdconst::extract<ConstantInt>(extent)->getZExtValue());
      out_.add(SpirvWriter::Modes, spv::OpExecutionMode, operands);
    }
  }

  Module &module_;
  IRBuilder<> types_;
  SpirvWriter out_;
  uint32_t library_ = 0;
  bool understood_ = true;
  DenseMap<const Value *, uint32_t> ids_;
  DenseMap<Type *, uint32_t> type_ids_;
  StringMap<uint32_t> files_;
  DenseMap<GlobalVariable *, uint32_t> shared_variables_;
  std::map<spv::BuiltIn, uint32_t> inputs_;
};

} // namespace

bool is_work_item_query(const Function &function) {
  return work_item_variable(builtin_name(function)).has_value();
}

bool is_spirv_builtin(const Function &function) {
  const StringRef name = builtin_name(function);
  return library_function(name) || work_item_variable(name) || called_instruction(name);
}

Result<std::string> emit_spirv(Module &module) { return Emitter(module).emit(); }

} // namespace davit
