; The verifier names the stage, the invariant and the function.
; RUN: not davit-link --pass=verify %s 2>&1 | FileCheck %s

; CHECK: after the stage 'call-stack' it must hold that no function recurses {{.*}} in 'endless'
define void @endless() {
  call void @endless()
  ret void
}

define spir_kernel void @kernel() {
  call void @endless()
  ret void
}
