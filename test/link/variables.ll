; RUN: davit-link --pass=prepare,variables %s | FileCheck %s --check-prefixes=CHECK,SPIRV
; RUN: davit-link --arch=sm_90 --pass=prepare,variables %s | FileCheck %s --check-prefixes=CHECK,GPU

; Variables that start as zero come last and take no room. A GPU keeps its constant tables.
; Code reaches those that the host can name through pointers, which come first.
; SPIRV:      ; size 1089, alignment 64, initial 4000{{0*}}1800{{0*}}0700080000000000120{{0*}}0102{{$}}
; GPU:        ; size 1089, alignment 64, initial 4000{{0*}}1800{{0*}}0700080000000000120{{0*$}}
; CHECK-NEXT: ; relocation at 24
; CHECK-NEXT: ; relocation at 8
; CHECK-NEXT: ; relocation at 0
; CHECK-NEXT: ; zeros.address: 8 at 0
; CHECK-NEXT: ; pointer.address: 8 at 8
; CHECK-NEXT: ; pointer: 8 at 24
; CHECK-NEXT: ; zeros: 1024 at 64
; CHECK-NOT:  @unused
; GPU:        @table =
; CHECK:      @shared = internal addrspace(3)
@zeros = global [1024 x i8] zeroinitializer, align 64
@pair = internal global [2 x i16] [i16 7, i16 8]
@pointer = global ptr getelementptr (i16, ptr @pair, i64 1)
@unused = global i32 9
@table = private unnamed_addr addrspace(1) constant [2 x i8] c"\01\02"
@shared = addrspace(3) global i8 poison

; CHECK:      define spir_kernel void @kernel
; CHECK:      [[WORD:%.*]] = call i64 @__davit_launch_value(i32 1)
; CHECK-NEXT: [[SEGMENT:%.*]] = inttoptr i64 [[WORD]] to ptr addrspace(1)
; GPU-NEXT:   [[POINTER:%.*]] = getelementptr inbounds i8, ptr addrspace(1) [[SEGMENT]], i64 0
; GPU-NEXT:   load i64, ptr addrspace(1) [[POINTER]], align 8, !invariant.load
; SPIRV-NOT:  @table
; CHECK-NOT:  @zeros
define spir_kernel void @kernel(ptr %environment, i64 %i) {
  %address = getelementptr i8, ptr addrspace(1) @table, i64 %i
  %value = load i8, ptr addrspace(1) %address
  store i8 %value, ptr getelementptr (i8, ptr @zeros, i64 5)
  store i8 %value, ptr addrspace(3) @shared
  ret void
}

!omp_offload.info = !{!0, !1}
!0 = !{i32 1, !"zeros", i32 0, i32 0}
!1 = !{i32 1, !"pointer", i32 0, i32 1}
