// An object that the host made points into the host's virtual table. In a program that copies such
// objects to the device, each pointer to a table is looked up among the host's before it is used:
//
//   %table = load ptr, ptr %object   =>   %seen = load ptr, ptr %object
//                                         %table = call ptr @__davit_own_table(ptr %seen)
//
// The Clang plugin marks those loads, and lists the tables (common/abi/cxx_abi.h).
#include "common/abi/cxx_abi.h"
#include "tools/link/front_end/front_end.h"
#include "tools/link/ir/calls.h"

using namespace llvm;

namespace davit {
namespace {

/// The runtime's list has the variable's initial value, which is an offset in the data segment.
Value *look_up(IRBuilder<> &builder, Value *table) {
  Value *seen = builder.CreatePtrToInt(table, builder.getInt64Ty());
  Value *found =
      builder.CreateCall(host_address_lookup(*builder.GetInsertBlock()->getModule()), seen);
  Value *own = builder.CreateAdd(read_launch_value(builder, LaunchValue::DataSegment), found);
  return builder.CreateIntToPtr(builder.CreateSelect(builder.CreateICmpEQ(found, seen), seen, own),
                                table->getType());
}

} // namespace

bool lists_virtual_table(const GlobalVariable &variable) {
  return variable.getName().starts_with(kVirtualTablePrefix);
}

void translate_virtual_pointers(Module &module) {
  const bool has_host_objects = any_of(module.globals(), lists_virtual_table);
  if (has_host_objects)
    for (LoadInst *load : all_of_kind<LoadInst>(module)) {
      if (!load->getMetadata(kVirtualPointer))
        continue;
      IRBuilder<> builder(load->getNextNode());
      // The host's address is in no space of the device's, so it is loaded as a number.
      Value *seen = builder.CreateIntToPtr(
          builder.CreateLoad(builder.getInt64Ty(), load->getPointerOperand()), builder.getPtrTy());
      replace(load,
              builder.CreateAddrSpaceCast(
                  call_by_name(builder, kOwnTable, builder.getPtrTy(), seen), load->getType()));
    }
  Function *own_table = module.getFunction(kOwnTable);
  if (!own_table)
    return;
  IRBuilder<> builder(add_block(*own_table));
  Value *table = own_table->getArg(0);
  builder.CreateRet(has_host_objects ? look_up(builder, table) : table);
  set_inlined(*own_table, true);
}

} // namespace davit
