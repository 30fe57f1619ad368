; RUN: davit-link --pass=parameters %s | FileCheck %s

; Only the captures and launch values in use become parameters.
; CHECK:      ; reads: source 0, argument 1
; CHECK-NEXT: ; reads: source 7, argument 0
; CHECK-NEXT: ; reads: source 10, argument 0
; CHECK-NOT:  ; ignores:
declare i64 @__davit_launch_value(i32)

; CHECK:      define internal i64 @inner(i64 %0)
; CHECK-NEXT: ret i64 %0
define internal i64 @inner() {
  %device = call i64 @__davit_launch_value(i32 7)
  ret i64 %device
}

; CHECK:      define internal i64 @outer(i32 %0, i64 %1)
; CHECK-NEXT: call i64 @inner(i64 %1)
define internal i64 @outer(i32 %own) {
  %device = call i64 @inner()
  ret i64 %device
}

; CHECK: define spir_kernel void @reads(i64 %0, i64 %1, ptr addrspace(3) %2)
; CHECK: inttoptr i64 %0 to ptr addrspace(1)
; CHECK: call i64 @outer(i32 5, i64 %1)
define spir_kernel void @reads(ptr %environment, i64 %unused, ptr noundef nonnull %result) {
  %device = call i64 @outer(i32 5)
  %memory = call i64 @__davit_launch_value(i32 10)
  %sum = add i64 %device, %memory
  store i64 %sum, ptr %result
  ret void
}

; CHECK: define spir_kernel void @ignores()
define spir_kernel void @ignores(ptr %environment, ptr %unused) {
  ret void
}
