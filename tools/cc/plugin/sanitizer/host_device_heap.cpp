// Tells deviceRTL/sanitizer/host_heap.cpp what the host device allocates and frees:
//
//   p = malloc(n);    =>   extra = gap(n);  p = malloc(n + extra);  allocated(p, n, extra);
//   free(p);          =>   free(release(p, free));
//   library(p);       =>   if (!&library.checked) lend();  library(p);
#include "tools/cc/plugin/sanitizer/checks.h"

#include <llvm/Support/Regex.h>

using namespace llvm;

namespace davit::cc {
namespace {

struct Allocator {
  unsigned size;         ///< The number of that argument.
  bool has_count;        ///< In the one before.
  StringRef deallocator; ///< A program that has its own has replaced the allocator too.
};

std::optional<Allocator> allocator_named(StringRef name) {
  static const Regex kNew("^_Zn[wa]m(St11align_val_t)?(RKSt9nothrow_t)?$");
  static const StringMap<Allocator> kOthers = {
      {"malloc", {0, false, "free"}},        {"aligned_alloc", {1, false, "free"}},
      {"realloc", {1, false, "free"}},       {"calloc", {1, true, "free"}},
      {"omp_alloc", {0, false, "omp_free"}}, {"omp_aligned_alloc", {1, false, "omp_free"}},
      {"omp_calloc", {1, true, "omp_free"}}, {"omp_aligned_calloc", {2, true, "omp_free"}}};
  if (kNew.match(name))
    return Allocator{0, false, "_ZdlPv"};
  const auto other = kOthers.find(name);
  return other == kOthers.end() ? std::nullopt : std::optional(other->second);
}

bool deallocates(StringRef name) {
  static const Regex kNames("^(_Zd[la]Pvm?(St11align_val_t)?(RKSt9nothrow_t)?|(omp_)?free)$");
  return kNames.match(name);
}

bool reallocates(StringRef name) {
  return is_contained({"realloc", "reallocarray", "omp_realloc"}, name);
}

bool may_free(const CallBase &call) {
  static const Regex kHarmless("^(__|omp|kmp_|llvm_|pthread_)|(printf|scanf|_memalign)$|"
                               "^(mem(cpy|move|set|cmp|chr)|bcmp|str(n?(len|cmp|cpy|cat|dup)|r?chr|"
                               "str|to[a-z]+)|ato[ifl]+|f?puts|fflush|fwrite|qsort|bsearch|rand_r|"
                               "(sincos|frexp|modf|remquo|nan)[fl]?)$");
  return !call.doesNotReturn() && !call.onlyReadsMemory() &&
         !kHarmless.match(call.getCalledFunction()->getName()) &&
         any_of(call.args(), [](const Value *value) { return value->getType()->isPointerTy(); });
}

void follow_allocation(CallBase &call, const Allocator &allocator) {
  IRBuilder<> builder(&call);
  Value *bytes = call.getArgOperand(allocator.size);
  if (allocator.has_count) {
    Use &count = call.getArgOperandUse(allocator.size - 1);
    Value *product = builder.CreateBinaryIntrinsic(Intrinsic::umul_with_overflow, count, bytes);
    bytes =
        builder.CreateSelect(builder.CreateExtractValue(product, 1), builder.getInt64(UINT64_MAX),
                             builder.CreateExtractValue(product, 0));
    count = builder.getInt64(1);
  }
  constexpr uint64_t kDefaultMemory = 1;
  Value *handle = allocator.deallocator == "omp_free" ? call.getArgOperand(allocator.size + 1)
                                                      : builder.getInt64(kDefaultMemory);
  Value *gap = builder.CreateSelect(
      is_unchecked(builder, allocator.deallocator),
      call_hook(builder, "__davit_sanitizer_gap",
                {bytes, builder.CreateBitOrPointerCast(handle, builder.getInt64Ty())},
                builder.getInt64Ty()),
      builder.getInt64(0));
  call.setArgOperand(allocator.size, builder.CreateAdd(bytes, gap));
  call_hook_after(call, "__davit_sanitizer_allocated", {&call, bytes, gap});
}

void follow_release(CallBase &call) {
  IRBuilder<> builder(&call);
  // The block is larger than the program knows, so `delete` is not told its size.
  std::string name = call.getCalledFunction()->getName().str();
  SmallVector<Value *> rest(drop_begin(call.args()));
  if (constexpr size_t kSizeAt = StringRef("_ZdlPv").size();
      name.starts_with("_Zd") && name[kSizeAt] == 'm') {
    name.erase(kSizeAt, 1);
    rest.erase(rest.begin());
  }
  Module &module = *call.getModule();
  SmallVector<Type *> types{builder.getPtrTy()};
  for (const Value *argument : rest)
    types.push_back(argument->getType());
  Value *deallocate =
      module.getOrInsertFunction(name, FunctionType::get(builder.getVoidTy(), types, false))
          .getCallee();
  Value *argument = rest.empty()
                        ? builder.getInt64(0)
                        : builder.CreateBitOrPointerCast(rest.front(), builder.getInt64Ty());
  call.removeParamAttr(0, Attribute::NonNull);
  call.setArgOperand(0, call_hook(builder, "__davit_sanitizer_release",
                                  {call.getArgOperand(0), deallocate, argument,
                                   builder.getInt32(name == "omp_free"),
                                   sanitizer::device_site(module, sanitizer::site_of(call), 0)},
                                  builder.getPtrTy()));
}

} // namespace

void wrap_deallocators(Module &module) {
  for (Function *function : SmallVector<Function *>(make_pointer_range(module))) {
    if (!function->isDeclaration() || !function->hasAddressTaken() ||
        !(deallocates(function->getName()) || reallocates(function->getName())))
      continue;
    Function *wrapper =
        Function::Create(function->getFunctionType(), GlobalValue::LinkOnceODRLinkage,
                         "davit." + function->getName(), module);
    function->replaceUsesWithIf(wrapper, [](Use &use) {
      const auto *call = dyn_cast<CallBase>(use.getUser());
      return !call || !call->isCallee(&use);
    });
    IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", wrapper));
    Value *result =
        builder.CreateCall(function, SmallVector<Value *>(make_pointer_range(wrapper->args())));
    builder.Insert(
        ReturnInst::Create(module.getContext(), result->getType()->isVoidTy() ? nullptr : result));
  }
}

void follow_heap(CallBase &call) {
  const StringRef name = call.getCalledFunction()->getName();
  IRBuilder<> builder(&call);
  const bool takes_block = call.arg_size() > 0 && call.getArgOperand(0)->getType()->isPointerTy();
  if (reallocates(name) && takes_block)
    call_hook(builder, "__davit_sanitizer_forget", call.getArgOperand(0));
  if (const std::optional<Allocator> allocator = allocator_named(name)) {
    if (allocator->size < call.arg_size() &&
        call.getArgOperand(allocator->size)->getType()->isIntegerTy(64) &&
        call.getType()->isPointerTy())
      follow_allocation(call, *allocator);
  } else if (deallocates(name) && takes_block) {
    follow_release(call);
  } else if (!reallocates(name) && may_free(call)) {
    enter_if(builder, is_unchecked(builder, name));
    call_hook(builder, "__davit_sanitizer_lend");
  }
}

} // namespace davit::cc
