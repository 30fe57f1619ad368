// A descriptor that the host made points to the host's description of its derived type. So both
// sides list their descriptions, as they do virtual tables (common/abi/cxx_abi.h), and the device
// looks each such address up.
#include "common/abi/cxx_abi.h"
#include "tools/link/flang/library_calls.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"

#include <llvm/Frontend/Offloading/Utility.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

using namespace llvm;

namespace davit::flang {
namespace {

constexpr uint32_t kIndirectEntry = 0x8;

bool describes_type(const GlobalVariable &variable) {
  return variable.getName().starts_with("_Q") && variable.getName().contains("EXdtX") &&
         !variable.isDeclaration();
}

/// Every file has these, and their objects are nothing but their bytes.
bool is_of_intrinsic_module(const GlobalVariable *description) {
  const StringRef name = description->getName();
  return name.starts_with("_QM__fortran_") || name.starts_with("_QMomp_lib");
}

/// Copies constants to the device, with those that they point to.
class Copier final : ValueMaterializer {
public:
  explicit Copier(Module &device) : device_(device) {}

  Constant *copy(GlobalVariable &variable) {
    Constant *result = mapper_.mapConstant(variable);
    while (!unfilled_.empty()) {
      const auto [copy, original] = unfilled_.pop_back_val();
      copy->setInitializer(mapper_.mapConstant(*original->getInitializer()));
    }
    return result;
  }

private:
  Value *materialize(Value *value) override {
    auto *global = dyn_cast<GlobalValue>(value);
    if (!global)
      return nullptr;
    if (GlobalValue *known = device_.getNamedValue(global->getName()))
      return known;
    // A bound procedure, or the default target of a pointer, may exist only on the host.
    if (auto *function = dyn_cast<Function>(global))
      return Function::Create(function->getFunctionType(), GlobalValue::ExternalWeakLinkage,
                              function->getName(), device_);
    auto *original = cast<GlobalVariable>(global->getAliaseeObject());
    const bool is_copied = original->isConstant() && original->hasInitializer();
    auto *copy = new GlobalVariable(device_, original->getValueType(), original->isConstant(),
                                    !is_copied                    ? GlobalValue::ExternalWeakLinkage
                                    : original->hasLocalLinkage() ? original->getLinkage()
                                                                  : GlobalValue::LinkOnceODRLinkage,
                                    nullptr, original->getName());
    copy->setAlignment(original->getAlign());
    if (is_copied)
      unfilled_.emplace_back(copy, original);
    return copy;
  }

  Module &device_;
  ValueToValueMapTy copies_;
  ValueMapper mapper_{copies_, RF_None, nullptr, this};
  SmallVector<std::pair<GlobalVariable *, GlobalVariable *>> unfilled_;
};

/// `type is` and the calls of bound procedures read the description without the library.
bool look_up_descriptions(Module &device) {
  bool has_any = false;
  for (LoadInst *load : all_of_kind<LoadInst>(device)) {
    const auto *member = dyn_cast<GEPOperator>(load->getPointerOperand());
    if (!load->getType()->isPointerTy() || !member || member->hasAllZeroIndices() ||
        !is_descriptor(member->getSourceElementType()) ||
        all_of(load->users(), IsaPred<InsertValueInst>))
      continue;
    IRBuilder<> builder(load->getNextNode());
    Value *own = call_by_name(builder, kOwnTable, load->getType(), load);
    load->replaceUsesWithIf(own, [&](Use &use) { return use.getUser() != own; });
    has_any = true;
  }
  return has_any;
}

/// Another file's region may call it through an object whose type that file does not know.
bool has_bound_procedure(const Module &host, const Module &device) {
  return any_of(device, [&](const Function &function) {
    const Function *on_host = host.getFunction(function.getName());
    return !function.isDeclaration() && on_host && any_of(on_host->users(), IsaPred<ConstantExpr>);
  });
}

} // namespace

void list_derived_types(Module &host, Module &device) {
  const SmallVector<GlobalVariable *> descriptions(
      make_pointer_range(make_filter_range(host.globals(), describes_type)));
  const bool is_asked =
      look_up_descriptions(device) || has_bound_procedure(host, device) ||
      calls_runtime(
          device, {"Allocatable", "Assign",        "ClassIs",  "Cshift",     "Destroy",
                   "Eoshift",     "ExtendsTypeOf", "Finalize", "Initialize", "ioOutputDerivedType",
                   "MoveAlloc",   "Pack",          "Pointer",  "Push",       "Reshape",
                   "SameTypeAs",  "Spread",        "Transfer", "Transpose",  "Unpack"});
  if (!is_asked || all_of(descriptions, is_of_intrinsic_module))
    return;
  Copier copier(device);
  for (GlobalVariable *description : descriptions) {
    const std::string name = (kVirtualTablePrefix + description->getName()).str();
    offloading::emitOffloadingEntry(host, object::OFK_OpenMP, description, name, sizeof(void *),
                                    kIndirectEntry, 0);
    auto *address =
        new GlobalVariable(device, description->getType(), /*isConstant=*/false,
                           GlobalValue::WeakODRLinkage, copier.copy(*description), name);
    address->setVisibility(GlobalValue::ProtectedVisibility);
  }
}

/// In the form that deviceRTL/targets/host_tables.c reads.
void list_types_for_host_device(Module &module) {
  for (GlobalVariable &variable : module.globals())
    if (variable.getName().starts_with(kVirtualTablePrefix)) {
      Constant *own = variable.getInitializer();
      variable.replaceInitializer(
          ConstantStruct::getAnon({Constant::getNullValue(own->getType()), own}));
      variable.setSection("davit_vtables");
    }
}

} // namespace davit::flang
