! What the library lacks is a link error in Fortran's words, and an error in a region has its line.
! DEVICES: hsa-sim || real-gpu
! BUILD: %fc -O2 -cpp %s -o %exe
! BUILD: not %fc -O2 -cpp -DMISSING %s -o %out/missing 2> %out/errors
! RUN: FileCheck --check-prefix=LINK %s < %out/errors
! RUN: exits 1 %exe 2>&1 | FileCheck --check-prefix=SIZES %s
! RUN: exits 1 %exe heap 2>&1 | FileCheck --check-prefix=HEAP %s
! RUN: exits 1 %exe final procedure 2>&1 | FileCheck --check-prefix=FINAL %s
module handles
  type handle
    integer :: number
  contains
    final :: close_handle
  end type
contains
  subroutine close_handle(object)
    type(handle) :: object
    object%number = 0
  end subroutine

  subroutine go_wrong(mode, a)
    !$omp declare target
    integer :: mode
    real :: a(4)
    real, allocatable :: large(:)
    type(handle), allocatable :: object
#ifdef MISSING
    character(8) :: text
    ! LINK-DAG: InternalListOutput', used by 'go_wrong' ({{.*}}library_refusals.f90:[[#@LINE+2]])
    ! LINK-DAG: is for a `write` to a character variable, which a GPU cannot do
    write (text, *) mode
    ! LINK-DAG: is for `read`
    read *, mode
    ! LINK-DAG: is for `random_number`
    call random_number(a)
#endif
    ! SIZES: library_refusals.f90:[[#@LINE+1]]: the two sides of an assignment have different sizes
    if (mode == 0) a(:2 + mode) = a(2:4 + mode)
    ! HEAP: raise LIBOMPTARGET_HEAP_SIZE
    if (mode == 1) large = spread(a(1), 1, mode * 2**28)
    allocate(object)
    ! FINAL: a GPU cannot call final procedures
    deallocate(object)
  end subroutine
end module

program main
  use handles
  integer :: mode
  real :: a(4) = 0

  mode = command_argument_count()
  !$omp target map(a)
  call go_wrong(mode, a)
  !$omp end target
end program
