! The sanitizer gives Fortran's names and lines.
! DEVICES: host || pocl || hsa-sim || real-gpu
! BUILD: %fc -O2 -fsanitize=offload %s -o %exe
! RUN: %S/../sanitizer/Inputs/expect-reports %s %exe
! RUN: not %exe stale_on_host 2>&1 | grep -F '!$omp target update from(state%depth)'
! RUN: not %exe shared_temporary 2>&1 | grep -F "private(square)"
! RUN: passes %exe correct
program sanitizer
  implicit none
  integer, parameter :: n = 64
  type :: ocean
    integer, allocatable :: depth(:)
  end type
  type(ocean) :: state
  integer, allocatable :: a(:)
  integer :: i, total
  character(20) :: name

  a = [(i, i = 1, n)]
  state%depth = a
  total = 0
  call get_command_argument(1, name)
  select case (name)
  case ('stale_on_host')
    !$omp target enter data map(to: state%depth)
    !$omp target teams distribute parallel do
    do i = 1, n
      state%depth(i) = -i
    end do
    print *, state%depth(3) + 1 ! <- stale_on_host: stale-host-read
  case ('stale_on_device')
    !$omp target enter data map(to: a)
    a(5) = 0
    !$omp target map(total)
    total = a(5) + 1 ! <- stale_on_device: stale-device-read
    !$omp end target
  case ('short_section')
    !$omp target teams distribute parallel do map(a(1:n-1))
    do i = 1, n
      a(i) = 0 ! <- short_section: out-of-bounds
    end do
  case ('shared_temporary')
    call square_all(a)
  case ('correct')
    call reverse(a(2:))
    !$omp target teams distribute parallel do reduction(+: total)
    do i = 1, n
      total = total + i * a(i) - state%depth(i)
    end do
    if (total == sum([(i * a(i) - i, i = 1, n)]) .and. a(2) == n) print '(a)', 'PASS'
  end select
contains
  subroutine square_all(v)
    integer :: v(:), square, i
    !$omp target teams distribute parallel do num_threads(2)
    do i = 1, size(v)
      square = v(i) * v(i) ! <- shared_temporary: data-race
      v(i) = square + 1
    end do
  end subroutine

  subroutine reverse(v)
    integer :: v(:), copy(size(v)), i
    !$omp target data map(v) map(alloc: copy)
    !$omp target
    copy = v
    !$omp end target
    !$omp target teams distribute parallel do
    do i = 1, size(v)
      v(i) = copy(size(v) + 1 - i)
    end do
    !$omp end target data
  end subroutine
end program
