// Checks the host's accesses, and tells the runtime what else bears on the host's copies:
//
//   x = *p;           =>   if (shadow[p / 4] & kCallOnRead) access(p, 8, site);  x = *p;
//   library(p);       =>   if (!&library.checked && shadow[p / 4]) lend(p);  library(p);
//   taskwait();       =>   taskwait();  synchronise();
#include "tools/cc/plugin/sanitizer/checks.h"

#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <map>

using namespace llvm;

namespace davit::cc {
namespace {

using namespace sanitizer;

/// After these, the thread may know that any `nowait` construct has finished.
constexpr StringRef kWaits[] = {"__kmpc_omp_taskwait", "__kmpc_end_taskgroup",
                                "__kmpc_barrier",      "__kmpc_cancel_barrier",
                                "__kmpc_copyprivate",  "__kmpc_reduce",
                                "__kmpc_end_reduce",   "__kmpc_fork_call",
                                "__kmpc_fork_teams",   "__kmpc_end_serialized_parallel",
                                "pthread_join",        "_ZNSt6thread4joinEv"};

bool is_runtime(StringRef name) {
  return name.starts_with("__kmpc_") || name.starts_with("__tgt_") || name.starts_with("omp_");
}

class HostChecks {
public:
  explicit HostChecks(Module &module) : module_(module) {}

  void add_to(Function &function) {
    const std::vector<CallBase *> calls = direct_calls_in(function);
    std::vector<MemoryAccess> accesses = accesses_to_check(function);
    for (CallBase *call : calls)
      if (call->getCalledFunction()->isDeclaration())
        follow_call(*call, accesses);
    for (const MemoryAccess &access : accesses)
      check(access);
  }

private:
  static Value *load_shadow(IRBuilder<> &builder, Value *pointer) {
    Module &module = *builder.GetInsertBlock()->getModule();
    LoadInst *start = builder.CreateLoad(
        builder.getPtrTy(), module.getOrInsertGlobal("__tgt_sanitizer_shadow", builder.getPtrTy()));
    start->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(module.getContext(), {}));
    Value *address = builder.CreateAnd(builder.CreatePtrToInt(pointer, builder.getInt64Ty()),
                                       (uint64_t{1} << kHostAddressBits) - 1);
    return builder.CreateLoad(
        builder.getInt8Ty(),
        builder.CreatePtrAdd(start, builder.CreateUDiv(address, builder.getInt64(kGranuleBytes))));
  }

  void check(const MemoryAccess &access) {
    IRBuilder<> builder(access.instruction);
    if (const auto *bytes = dyn_cast<ConstantInt>(access.bytes);
        bytes && bytes->getZExtValue() - 1 < 2 * kGranuleBytes) {
      Value *flags = load_shadow(builder, access.pointer);
      if (bytes->getZExtValue() > kGranuleBytes)
        flags = builder.CreateOr(
            flags, load_shadow(builder, builder.CreatePtrAdd(access.pointer,
                                                             builder.getInt64(kGranuleBytes))));
      enter_if(builder, builder.CreateIsNotNull(builder.CreateAnd(
                            flags, access.bits & kWrites ? kCallOnWrite : kCallOnRead)));
    }
    call_hook(builder, "__tgt_sanitizer_access",
              {access.pointer, builder.CreateZExtOrTrunc(access.bytes, builder.getInt64Ty()),
               site(builder, site_of(*access.instruction), access.bits)});
  }

  Constant *site(IRBuilder<> &builder, const std::string &text, uint32_t bits) {
    Constant *&known = sites_[{text, bits}];
    if (!known) {
      Constant *fields =
          ConstantStruct::getAnon({builder.CreateGlobalString(text), builder.getInt32(bits),
                                   builder.getInt32(0), builder.getInt64(0)});
      known = new GlobalVariable(module_, fields->getType(), false, GlobalValue::PrivateLinkage,
                                 fields, "davit_site");
    }
    return known;
  }

  void follow_call(CallBase &call, std::vector<MemoryAccess> &accesses) {
    const StringRef name = call.getCalledFunction()->getName();
    IRBuilder<> builder(&call);
    if (const std::string place = site_of(call);
        name.starts_with("omp_target_") && !place.empty()) {
      call_hook(builder, "__tgt_sanitizer_call", builder.CreateGlobalString(place));
      call_hook_after(call, "__tgt_sanitizer_return");
    }
    // Other libraries may well take the device's memory.
    if (is_contained({"free", "realloc", "fread", "qsort"}, name) && call.arg_size() > 0 &&
        call.getArgOperand(0)->getType()->isPointerTy())
      accesses.push_back({&call, call.getArgOperand(0), builder.getInt64(1), 0});
    if (is_contained(kWaits, name)) {
      call_hook_after(call, "__tgt_sanitizer_synchronise");
    } else if (name == "__kmpc_omp_taskwait_deps_51" || name == "__kmpc_omp_wait_deps") {
      call_hook_after(call, "__tgt_sanitizer_await",
                      {call.getArgOperand(2), call.getArgOperand(3)});
    } else if (name == "__kmpc_task_allow_completion_event") {
      call_hook(builder, "__tgt_sanitizer_detach");
    } else if (name == "__kmpc_omp_task_alloc") {
      if (auto *routine = dyn_cast<Function>(call.getArgOperand(5)))
        note_start_of_task(*routine);
    } else if (name == "__kmpc_omp_task" || name == "__kmpc_omp_task_with_deps") {
      finish_if_target_task(call);
    } else if ((name == "memcmp" || name == "bcmp") && call.arg_size() == 3) {
      for (Value *pointer : {call.getArgOperand(0), call.getArgOperand(1)})
        accesses.push_back({&call, pointer, call.getArgOperand(2), kReads});
    } else if (name == "fwrite" && call.arg_size() == 4) {
      accesses.push_back({&call, call.getArgOperand(0),
                          builder.CreateMul(call.getArgOperand(1), call.getArgOperand(2)), kReads});
    } else if (!is_runtime(name) || name.starts_with("omp_target_memset") || name == "omp_free") {
      lend_arguments(call);
    }
  }

  void note_start_of_task(Function &routine) {
    if (routine.isDeclaration() || !tasks_.insert(&routine).second)
      return;
    IRBuilder<> builder(&*routine.front().getFirstNonPHIOrDbgOrAlloca());
    call_hook(builder, "__tgt_sanitizer_await",
              {builder.getInt32(0), ConstantPointerNull::get(builder.getPtrTy())});
  }

  /// So a read that comes too early is found, however long the construct takes.
  static void finish_if_target_task(CallBase &submit) {
    const auto *task = dyn_cast<CallBase>(submit.getArgOperand(2));
    if (!task || !isa<CallInst>(submit) || !task->getCalledFunction() ||
        task->getCalledFunction()->getName() != "__kmpc_omp_target_task_alloc")
      return;
    IRBuilder<> builder(submit.getNextNode());
    enter_if(builder, builder.CreateIsNotNull(call_hook(builder, "__tgt_sanitizer_may_wait", {},
                                                        builder.getInt32Ty())));
    call_hook(builder, "__kmpc_omp_taskwait", {submit.getArgOperand(0), submit.getArgOperand(1)},
              builder.getInt32Ty());
  }

  void lend_arguments(CallBase &call) {
    const StringRef name = call.getCalledFunction()->getName();
    if (name.ends_with("printf") && !name.contains('s'))
      return;
    for (const auto [index, argument] : enumerate(call.args())) {
      if (argument->getType() != PointerType::get(call.getContext(), 0) ||
          call.onlyReadsMemory(index) || call.onlyReadsMemory())
        continue;
      IRBuilder<> builder(&call);
      enter_if(builder, builder.CreateAnd(builder.CreateIsNotNull(load_shadow(builder, argument)),
                                          is_unchecked(builder, name)));
      call_hook(builder, "__tgt_sanitizer_lend", argument.get());
    }
  }

  Module &module_;
  std::map<std::pair<std::string, uint32_t>, Constant *> sites_;
  SmallPtrSet<Function *, 8> tasks_;
};

void call_when_loaded(Module &module, StringRef hook, int priority) {
  Function *constructor = createSanitizerCtor(module, ("davit." + hook).str());
  IRBuilder<> builder(constructor->front().getTerminator());
  call_hook(builder, hook);
  appendToGlobalCtors(module, constructor, priority);
}

} // namespace

void check_host_code(Module &module) {
  HostChecks checks(module);
  SmallVector<Function *> functions(make_pointer_range(module));
  // A resolver runs before any constructor, and so before there is a shadow.
  for (GlobalIFunc &indirect : module.ifuncs())
    erase(functions, indirect.getResolverFunction());
  for (Function *function : functions)
    if (!function->isDeclaration() && !function->hasFnAttribute(Attribute::Naked) &&
        !function->hasFnAttribute(Attribute::DisableSanitizerInstrumentation)) {
      checks.add_to(*function);
      function->removeFnAttr(Attribute::Memory);
      mark_as_checked(*function);
    }
  const bool has_constructors = module.getNamedGlobal("llvm.global_ctors");
  call_when_loaded(module, "__tgt_sanitizer_start", 1);
  if (has_constructors)
    call_when_loaded(module, "__tgt_sanitizer_constructed", 65535);
}

} // namespace davit::cc
