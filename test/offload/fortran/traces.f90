! Traces have Fortran's names, descriptors travel only when they must, and what cannot be copied is
! refused. A region has the forms that it would have in C.
! DEVICES: pocl || cuda
! BUILD: %fc -O2 -Rpass=davit %s -o %exe 2>&1 | FileCheck --check-prefix=FORM %s
! RUN: LIBOMPTARGET_INFO=-1 not %exe 2>&1 | FileCheck %s
subroutine clear(a)
  real :: a(:)
  integer :: i
  ! FORM-DAG: traces.f90:[[@LINE+3]]: remark: the target region in 'clear' {{.*}}single-pass
  ! CHECK: launching clear:[[@LINE+2]]
  ! CHECK-NOT: copying
  !$omp target teams distribute parallel do
  do i = 1, size(a)
    a(i) = 0
  end do
end subroutine

subroutine square(a, n)
  real :: a(n, n)
  ! Its teams share neither the temporary nor the inner loop's variable.
  ! FORM-DAG: traces.f90:[[@LINE+1]]: remark: the target region in 'square' {{.*}}spmd-mode is used
  !$omp target teams loop
  do i = 1, n
    do j = 1, n
      old = a(i, j)
      a(i, j) = old * old
    end do
  end do
  ! FORM-DAG: traces.f90:[[@LINE+1]]: remark: the target region in 'square' {{.*}}spmd-mode is used
  !$omp target teams distribute parallel do simd
  do i = 1, n
    a(i, i) = 0
  end do
end subroutine

program traces
  implicit none
  interface
    subroutine clear(a)
      real :: a(:)
    end subroutine
  end interface
  type :: field
    real :: level
    real, allocatable :: values(:)
  end type
  type(field) :: f
  integer :: i, step

  f%level = 1
  allocate(f%values(8))
  !$omp target enter data map(to: f, f%values)
  call clear(f%values)
  ! CHECK: target at traces.f90:[[@LINE+8]]
  ! CHECK: launching main:[[@LINE+7]]
  ! CHECK-NOT: copying
  ! CHECK: launching main:[[@LINE+5]]
  ! CHECK-NOT: copying
  ! CHECK: launching main:[[@LINE+3]]
  ! CHECK: target update at traces.f90:[[@LINE+7]]
  do step = 1, 3
    !$omp target teams distribute parallel do
    do i = 1, 8
      f%values(i) = f%values(i) + f%level
    end do
  end do
  !$omp target update from(f%values)
  ! CHECK: copying 'f%values' to the host: {{.*}} 32 bytes
  if (all(f%values == 3)) call fetch(f%values(::2))
contains
  subroutine fetch(odd)
    real :: odd(:)
    ! CHECK: error: target exit data at traces.f90:[[@LINE+1]]{{.*}}'odd' is not contiguous
    !$omp target exit data map(always, from: odd)
  end subroutine
end program
