; RUN: davit-link --pass=indirect-calls %s | FileCheck %s

; Numbers are even, as pointers to members need.
; CHECK: @table = global [3 x ptr] [ptr inttoptr (i64 16 to ptr), ptr inttoptr (i64 32 to ptr), ptr inttoptr (i64 48 to ptr)]
@table = global [3 x ptr] [ptr @fits, ptr @other_type, ptr @seems_recursive]

define internal i32 @fits(ptr %x) { ret i32 1 }
define internal void @other_type() { ret void }
define internal i32 @never_pointed_to(ptr %x) { ret i32 2 }

; CHECK:      define i32 @seems_recursive(
; CHECK:      call i32 @davit.call(ptr %function,
; CHECK:      define internal i32 @davit.call(
; CHECK-NEXT: switch i64
; CHECK-NEXT:   i64 16, label
; CHECK-NEXT:   i64 48, label
; CHECK-NEXT: ]
; CHECK:      call void @_ZN5davit4failEPKc(
; CHECK:      call i32 @fits(ptr %0)
; CHECK:      call i32 @seems_recursive(ptr %0)
define i32 @seems_recursive(ptr %function) {
  %result = call i32 %function(ptr %function)
  ret i32 %result
}

declare void @_ZN5davit4failEPKc(ptr)
