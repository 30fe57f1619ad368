; RUN: davit-link --pass=spirv-legalise,spirv-emit --dump=%t %s | FileCheck %s
; RUN: %if has-spirv-val %{ spirv-val --target-env spv1.2 %t.spv %}

@shared = internal addrspace(3) global [4 x float] poison

; A store of three bytes must leave the fourth alone.
; CHECK-LABEL: @three_bytes(
; CHECK:       store i16
; CHECK:       store i8
; CHECK-NOT:   store
define spir_kernel void @three_bytes(ptr addrspace(1) %p, i32 %x) {
  %narrow = trunc i32 %x to i24
  store i24 %narrow, ptr addrspace(1) %p
  ret void
}

; CHECK-LABEL: @wide(
; CHECK-NOT:   {{i65|i128|overflow|extractvalue|freeze|switch}}
; CHECK:       ret void
define spir_kernel void @wide(ptr addrspace(1) %p, i64 %x) {
  %long = zext i64 %x to i65
  %square = mul i65 %long, %long
  %checked = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %x, i64 %x)
  %frozen = freeze { i64, i1 } %checked
  switch i65 %square, label %end [i65 9, label %store]
store:
  store { i64, i1 } %frozen, ptr addrspace(1) %p
  br label %end
end:
  ret void
}

; Only the last of these exists in SPIR-V. A thread's own stack needs none.
; CHECK-LABEL: @atomics(
; CHECK:       cmpxchg ptr addrspace(1) {{.*}}, i32 {{.*}} seq_cst
; CHECK:       cmpxchg ptr addrspace(3) @shared, i32
; CHECK-NOT:   atomicrmw
; CHECK:       atomicrmw umax ptr addrspace(1) %p, i64 3
define spir_kernel void @atomics(ptr addrspace(1) %p) {
  %own = alloca i32
  %flat = addrspacecast ptr addrspace(1) %p to ptr
  atomicrmw add ptr %flat, i8 1 seq_cst
  atomicrmw fadd ptr addrspacecast (ptr addrspace(3) @shared to ptr), float 1.0 monotonic
  atomicrmw add ptr %own, i32 1 monotonic
  atomicrmw umax ptr %flat, i64 3 acq_rel
  ret void
}

; CHECK-LABEL: @native_vector(
; CHECK:       fmul <8 x float>
define spir_kernel void @native_vector(ptr addrspace(1) %p) {
  %x = load <8 x float>, ptr addrspace(1) %p
  %square = fmul <8 x float> %x, %x
  store <8 x float> %square, ptr addrspace(1) %p
  ret void
}

; CHECK-LABEL: @odd_vector(
; CHECK-NOT:   <5 x
; CHECK:       ret void
define spir_kernel void @odd_vector(ptr addrspace(1) %p, i32 %lane) {
  %x = load <5 x i16>, ptr addrspace(1) %p
  %changed = insertelement <5 x i16> %x, i16 1, i32 %lane
  %signs = icmp slt <5 x i16> %changed, zeroinitializer
  store <5 x i1> %signs, ptr addrspace(1) %p
  ret void
}

; A pointer that may be of either kind has a tag.
; CHECK-LABEL: @either(
; CHECK:       or {{.*}}i64 {{.*}}, [[#mul(2,0x1000000000000000)]]
; CHECK:       select i1 {{.*}}, ptr addrspace(1)
; CHECK-NOT:   {{memmove|addrspace\(4\)}}
; CHECK:       ret void
define spir_kernel void @either(ptr addrspace(1) %p, i64 %size) {
  %own = alloca [9 x i8]
  %flat = addrspacecast ptr addrspace(1) %p to ptr
  %small = icmp ult i64 %size, 9
  %to = select i1 %small, ptr %own, ptr %flat
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %flat, i64 %size, i1 false)
  ret void
}
