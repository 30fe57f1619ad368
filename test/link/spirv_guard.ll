; RUN: davit-link --pass=spirv-guard,spirv-emit --dump=%t %s | FileCheck %s
; RUN: %if has-spirv-val %{ spirv-val --target-env spv1.2 %t.spv %}

declare void @_Z22__spirv_ControlBarrieriii(i32, i32, i32)

; The variable and the barrier stay outside the guards, and the value passes through a phi.
; CHECK-LABEL: @two_stretches(
; CHECK-NEXT:  alloca
; CHECK-NEXT:  get_local_id
; CHECK:       br i1 %{{.*}}, label %{{.*}}, label %[[MEETING:.*]]
; CHECK:       {{^}}[[MEETING]]:
; CHECK-NEXT:  %[[VALUE:.*]] = phi i32
; CHECK-NEXT:  ControlBarrier
; CHECK-NEXT:  get_local_id
; CHECK:       store i32 %[[VALUE]]
define spir_kernel void @two_stretches(ptr addrspace(1) %p) {
  %value = load i32, ptr addrspace(1) %p
  %variable = alloca i32
  call void @_Z22__spirv_ControlBarrieriii(i32 2, i32 2, i32 784)
  store i32 %value, ptr %variable
  ret void
}

; CHECK-LABEL: @two_ends(
; CHECK-NEXT:  get_local_id
define spir_kernel void @two_ends(i32 %x) {
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %never, label %end
never:
  unreachable
end:
  ret void
}

; CHECK-LABEL: @rounds(
; CHECK-NOT:   get_local_id
; CHECK:       ret void
define spir_kernel void @rounds(ptr addrspace(1) %p) {
  br label %round
round:
  call void @_Z22__spirv_ControlBarrieriii(i32 2, i32 2, i32 784)
  %next = load i32, ptr addrspace(1) %p
  %done = icmp eq i32 %next, 0
  br i1 %done, label %end, label %round
end:
  ret void
}
