// davit-cc and the config files.
//
// Every kind of architecture, in a tree whose path has a space in it.
// RUN: mkdir -p 'a tree/bin' 'a tree/lib' && cp %build/bin/davit-cc 'a tree/bin'
// RUN: cp -a %build/lib/davit %build/lib/libomptarget.so* 'a tree/lib'
// RUN: 'a tree/bin/davit-cc' -Werror -fopenmp -O2 -DTEXT='"two words"' %s -o 'a program' \
// RUN:   --offload-arch='SPIRV64, sm_70,sm_90' --offload-arch=host,gfx906,gfx908,gfx90a:xnack+ \
// RUN:   --offload-arch=gfx942:sramecc+:xnack-,gfx1030,gfx1100,gfx1201,gfx11-generic,sm_90,sm_80 \
// RUN:   --no-offload-arch=sm_80
// RUN: davit-link --extract=module 'a program' > list && FileCheck %s < list && not grep sm_80 list
// CHECK-DAG: {{^}}spirv64:
// CHECK-DAG: {{^}}sm_70:
// CHECK-DAG: {{^}}sm_90:
// CHECK-DAG: {{^}}gfx906:
// CHECK-DAG: {{^}}gfx908:
// CHECK-DAG: {{^}}gfx90a:xnack+:
// CHECK-DAG: {{^}}gfx942:sramecc+:xnack-:
// CHECK-DAG: {{^}}gfx1030:
// CHECK-DAG: {{^}}gfx1100:
// CHECK-DAG: {{^}}gfx1201:
// CHECK-DAG: {{^}}gfx11-generic:
// RUN: llvm-readelf -d 'a program' | grep 'RUNPATH.*a tree/lib'
// RUN: grep -x '.version 7.3' module.sm_70.*.ptx && grep -x '.version 7.8' module.sm_90.*.ptx
//
// Code object 5 has ELF ABI version 3, and code object 6 has 4.
// RUN: llvm-readelf -h module.gfx90a*.hsaco | grep 'ABI Version: *3'
// RUN: llvm-readelf -h module.gfx90a*.hsaco | grep 'Flags:.*gfx90a.*xnack+'
// RUN: llvm-readelf -h module.gfx11-generic*.hsaco | grep 'ABI Version: *4'
//
// The kernel that needs no doubles is in a module without them, in both shapes.
// RUN: grep 'spirv64.*spv' list | sort | FileCheck %s --check-prefix=SHAPES
// SHAPES:      : cpu shape, 1 parameters, in module.spirv64.[[#CPU:]].spv
// SHAPES-NEXT: : gpu shape, 1 parameters, in module.spirv64.[[#GPU:]].spv
// SHAPES-NEXT: : cpu shape, 1 parameters, needs fp64, in module.spirv64.[[#CPU+1]].spv
// SHAPES-NEXT: : gpu shape, 1 parameters, needs fp64, in module.spirv64.[[#GPU+1]].spv
//
// Without the wrapper, and with link-time optimisation of the host's code.
// RUN: clang --config=%build/lib/davit/amdgcn.cfg --offload-arch=gfx90a -Werror -flto -O2 \
// RUN:   -mcode-object-version=6 -DTEXT='""' -c %s -o object.o
// RUN: clang --config=%build/lib/davit/amdgcn.cfg --offload-arch=gfx90a -Werror -flto object.o -o plain
// RUN: davit-link --extract=plain plain && llvm-readelf -h plain.*.hsaco | grep 'ABI Version: *4'
//
// Options that only host code can take.
// RUN: davit-cc -Werror --offload-arch=spirv64,sm_90 -fcf-protection -fsanitize=address -DTEXT=0 -c %s
//
// RUN: not davit-cc --offload-arch=spirv %s 2>&1 | grep "unknown architecture 'spirv'.*use spirv64"
// RUN: not 'a tree/bin/davit-cc' --offload-arch=native %s 2>&1 | grep 'found no device; run davit-info'
// RUN: davit-cc --help | grep -e --offload-arch && davit-c++ --version | grep 'clang version %llvm'

int main(void) {
  int whole = sizeof TEXT;
  double real = 1;
#pragma omp target map(whole)
  whole *= 3;
#pragma omp target map(real)
  real *= 3;
  return whole + (int)real;
}
