// Which SPIR-V instruction does what an LLVM instruction does. OpNop stands for none.
#pragma once

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <spirv/unified1/OpenCL.std.h>
#include <spirv/unified1/spirv.hpp>

#include <optional>

namespace davit {

// clang-format off

/// For instructions whose operands carry over as they are.
inline spv::Op plain_opcode(unsigned opcode, bool on_truth_values) {
  using I = llvm::Instruction;
  switch (opcode) {
  case I::Add:      return spv::OpIAdd;
  case I::Sub:      return spv::OpISub;
  case I::Mul:      return spv::OpIMul;
  case I::UDiv:     return spv::OpUDiv;
  case I::SDiv:     return spv::OpSDiv;
  case I::URem:     return spv::OpUMod;
  case I::SRem:     return spv::OpSRem;
  case I::Shl:      return spv::OpShiftLeftLogical;
  case I::LShr:     return spv::OpShiftRightLogical;
  case I::AShr:     return spv::OpShiftRightArithmetic;
  case I::And:      return on_truth_values ? spv::OpLogicalAnd : spv::OpBitwiseAnd;
  case I::Or:       return on_truth_values ? spv::OpLogicalOr : spv::OpBitwiseOr;
  case I::Xor:      return on_truth_values ? spv::OpLogicalNotEqual : spv::OpBitwiseXor;
  case I::FNeg:     return spv::OpFNegate;
  case I::FAdd:     return spv::OpFAdd;
  case I::FSub:     return spv::OpFSub;
  case I::FMul:     return spv::OpFMul;
  case I::FDiv:     return spv::OpFDiv;
  case I::FRem:     return spv::OpFRem;
  case I::Trunc:
  case I::ZExt:     return spv::OpUConvert;
  case I::SExt:     return spv::OpSConvert;
  case I::FPTrunc:
  case I::FPExt:    return spv::OpFConvert;
  case I::FPToUI:   return spv::OpConvertFToU;
  case I::FPToSI:   return spv::OpConvertFToS;
  case I::UIToFP:   return spv::OpConvertUToF;
  case I::SIToFP:   return spv::OpConvertSToF;
  case I::PtrToAddr:
  case I::PtrToInt: return spv::OpConvertPtrToU;
  case I::IntToPtr: return spv::OpConvertUToPtr;
  case I::BitCast:  return spv::OpBitcast;
  case I::Select:   return spv::OpSelect;
  case I::ExtractElement: return spv::OpVectorExtractDynamic;
  case I::InsertElement:  return spv::OpVectorInsertDynamic;
  default:          return spv::OpNop;
  }
}

inline spv::Op comparison_opcode(llvm::CmpInst::Predicate predicate) {
  using C = llvm::CmpInst;
  switch (predicate) {
  case C::ICMP_EQ:  return spv::OpIEqual;
  case C::ICMP_NE:  return spv::OpINotEqual;
  case C::ICMP_UGT: return spv::OpUGreaterThan;
  case C::ICMP_UGE: return spv::OpUGreaterThanEqual;
  case C::ICMP_ULT: return spv::OpULessThan;
  case C::ICMP_ULE: return spv::OpULessThanEqual;
  case C::ICMP_SGT: return spv::OpSGreaterThan;
  case C::ICMP_SGE: return spv::OpSGreaterThanEqual;
  case C::ICMP_SLT: return spv::OpSLessThan;
  case C::ICMP_SLE: return spv::OpSLessThanEqual;
  case C::FCMP_OEQ: return spv::OpFOrdEqual;
  case C::FCMP_ONE: return spv::OpFOrdNotEqual;
  case C::FCMP_OGT: return spv::OpFOrdGreaterThan;
  case C::FCMP_OGE: return spv::OpFOrdGreaterThanEqual;
  case C::FCMP_OLT: return spv::OpFOrdLessThan;
  case C::FCMP_OLE: return spv::OpFOrdLessThanEqual;
  case C::FCMP_UEQ: return spv::OpFUnordEqual;
  case C::FCMP_UNE: return spv::OpFUnordNotEqual;
  case C::FCMP_UGT: return spv::OpFUnordGreaterThan;
  case C::FCMP_UGE: return spv::OpFUnordGreaterThanEqual;
  case C::FCMP_ULT: return spv::OpFUnordLessThan;
  case C::FCMP_ULE: return spv::OpFUnordLessThanEqual;
  case C::FCMP_ORD: return spv::OpOrdered;
  case C::FCMP_UNO: return spv::OpUnordered;
  default:          return spv::OpNop;
  }
}

inline spv::Op atomic_opcode(llvm::AtomicRMWInst::BinOp operation) {
  using A = llvm::AtomicRMWInst;
  switch (operation) {
  case A::Xchg: return spv::OpAtomicExchange;
  case A::Add:  return spv::OpAtomicIAdd;
  case A::Sub:  return spv::OpAtomicISub;
  case A::And:  return spv::OpAtomicAnd;
  case A::Or:   return spv::OpAtomicOr;
  case A::Xor:  return spv::OpAtomicXor;
  case A::Max:  return spv::OpAtomicSMax;
  case A::Min:  return spv::OpAtomicSMin;
  case A::UMax: return spv::OpAtomicUMax;
  case A::UMin: return spv::OpAtomicUMin;
  default:      return spv::OpNop;
  }
}

inline uint32_t memory_semantics(llvm::AtomicOrdering ordering) {
  using O = llvm::AtomicOrdering;
  const uint32_t memory =
      spv::MemorySemanticsWorkgroupMemoryMask | spv::MemorySemanticsCrossWorkgroupMemoryMask;
  switch (ordering) {
  case O::Acquire:                return memory | spv::MemorySemanticsAcquireMask;
  case O::Release:                return memory | spv::MemorySemanticsReleaseMask;
  case O::AcquireRelease:         return memory | spv::MemorySemanticsAcquireReleaseMask;
  case O::SequentiallyConsistent: return memory | spv::MemorySemanticsSequentiallyConsistentMask;
  default:                        return spv::MemorySemanticsMaskNone;
  }
}

/// The function of OpenCL's library for an intrinsic, or for NAME in __spirv_ocl_NAME.
inline std::optional<OpenCLLIB::Entrypoints> library_function(llvm::StringRef name) {
  using namespace OpenCLLIB;
  static constexpr std::pair<llvm::StringRef, Entrypoints> kFunctions[] = {
      {"acos", Acos}, {"acosh", Acosh}, {"acospi", Acospi}, {"asin", Asin}, {"asinh", Asinh},
      {"asinpi", Asinpi}, {"atan", Atan}, {"atan2", Atan2}, {"atanh", Atanh}, {"atanpi", Atanpi},
      {"atan2pi", Atan2pi}, {"cbrt", Cbrt}, {"ceil", Ceil}, {"copysign", Copysign}, {"cos", Cos},
      {"cosh", Cosh}, {"cospi", Cospi}, {"erfc", Erfc}, {"erf", Erf}, {"exp", Exp}, {"exp2", Exp2},
      {"exp10", Exp10}, {"expm1", Expm1}, {"fabs", Fabs}, {"fdim", Fdim}, {"floor", Floor},
      {"fma", Fma}, {"fmax", Fmax}, {"fmin", Fmin}, {"fmod", Fmod}, {"hypot", Hypot},
      {"ilogb", Ilogb}, {"ldexp", Ldexp}, {"lgamma", Lgamma}, {"log", Log}, {"log2", Log2},
      {"log10", Log10}, {"log1p", Log1p}, {"logb", Logb}, {"mad", Mad}, {"nextafter", Nextafter},
      {"pow", Pow}, {"pown", Pown}, {"remainder", Remainder}, {"rint", Rint}, {"round", Round},
      {"rsqrt", Rsqrt}, {"sin", Sin}, {"sinh", Sinh}, {"sinpi", Sinpi}, {"sqrt", Sqrt},
      {"tan", Tan}, {"tanh", Tanh}, {"tanpi", Tanpi}, {"tgamma", Tgamma}, {"trunc", Trunc},
      {"fmuladd", Fma}, {"minnum", Fmin}, {"maxnum", Fmax}, {"ctlz", Clz}, {"cttz", Ctz},
      {"ctpop", Popcount}, {"native_cos", Native_cos}, {"native_exp2", Native_exp2},
      {"native_log2", Native_log2}, {"native_sin", Native_sin}};
  for (const auto &[known, function] : kFunctions)
    if (name == known)
      return function;
  return std::nullopt;
}

/// An instruction that the device runtime calls as a function, with the same operands.
struct CalledInstruction {
  spv::Op opcode;
  spv::Capability capability = spv::CapabilityKernel;
};

inline std::optional<CalledInstruction> called_instruction(llvm::StringRef name) {
  using I = CalledInstruction;
  return llvm::StringSwitch<std::optional<I>>(name)
      .Case("__spirv_ControlBarrier",         I{spv::OpControlBarrier})
      .Case("__spirv_MemoryBarrier",          I{spv::OpMemoryBarrier})
      .Case("__spirv_AtomicIAdd",             I{spv::OpAtomicIAdd})
      .Case("__spirv_AtomicLoad",             I{spv::OpAtomicLoad})
      .Case("__spirv_AtomicStore",            I{spv::OpAtomicStore})
      .Case("__spirv_GroupNonUniformShuffle", I{spv::OpGroupNonUniformShuffle, spv::CapabilityGroupNonUniformShuffle})
      .Case("__spirv_GroupNonUniformBallot",  I{spv::OpGroupNonUniformBallot, spv::CapabilityGroupNonUniformBallot})
      .Case("__spirv_ReadClockKHR",           I{spv::OpReadClockKHR, spv::CapabilityShaderClockKHR})
      .Default(std::nullopt);
}

/// The variable that one of OpenCL C's work-item functions reads.
inline std::optional<std::pair<spv::BuiltIn, const char *>> work_item_variable(llvm::StringRef name) {
  using Variable = std::pair<spv::BuiltIn, const char *>;
  return llvm::StringSwitch<std::optional<Variable>>(name)
      .Case("get_local_id",    Variable{spv::BuiltInLocalInvocationId, "LocalInvocationId"})
      .Case("get_local_size",  Variable{spv::BuiltInWorkgroupSize, "WorkgroupSize"})
      .Case("get_group_id",    Variable{spv::BuiltInWorkgroupId, "WorkgroupId"})
      .Case("get_num_groups",  Variable{spv::BuiltInNumWorkgroups, "NumWorkgroups"})
      .Case("get_global_id",   Variable{spv::BuiltInGlobalInvocationId, "GlobalInvocationId"})
      .Case("get_global_size", Variable{spv::BuiltInGlobalSize, "GlobalSize"})
      .Case("get_max_sub_group_size", Variable{spv::BuiltInSubgroupMaxSize, "SubgroupMaxSize"})
      .Case("get_sub_group_local_id", Variable{spv::BuiltInSubgroupLocalInvocationId, "SubgroupLocalInvocationId"})
      .Default(std::nullopt);
}

// clang-format on

} // namespace davit
