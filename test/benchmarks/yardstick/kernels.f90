! The workloads of kernels.c, written as Fortran's users write them: with allocatable arrays.
! Prints "name median unit" for each; exits 1 if any result is wrong or ran on the host.
! Usage: kernels [log2 of the element count, default 27]
module workloads
  use iso_fortran_env, only: int64, real64
  implicit none
  real(real64), allocatable :: a(:), b(:), c(:), v(:)
  real(real64) :: got
  integer(int64) :: n ! How many elements the next workload takes.
  integer :: w
contains
  subroutine empty()
    !$omp target
    !$omp end target
  end subroutine

  subroutine triad()
    integer(int64) :: i
    !$omp target teams distribute parallel do
    do i = 1, n
      a(i) = b(i) + 3 * c(i)
    end do
  end subroutine

  subroutine dot()
    integer(int64) :: i
    real(real64) :: total
    total = 0
    !$omp target teams distribute parallel do reduction(+: total)
    do i = 1, n
      total = total + b(i) * c(i)
    end do
    got = total
  end subroutine

  subroutine stencil()
    integer(int64) :: i
    integer :: x, y
    !$omp target teams distribute parallel do collapse(2) private(i)
    do y = 2, w - 1
      do x = 2, w - 1
        i = int(y - 1, int64) * w + x
        a(i) = 0.25_real64 * (b(i - 1) + b(i + 1) + b(i - w) + b(i + w))
      end do
    end do
  end subroutine

  subroutine matvec()
    integer :: x, y
    real(real64) :: total
    !$omp target teams distribute private(total)
    do y = 1, w
      total = 0
      !$omp parallel do reduction(+: total)
      do x = 1, w
        total = total + b(int(y - 1, int64) * w + x) * c(x)
      end do
      a(y) = total
    end do
  end subroutine

  subroutine mapped_small()
    integer :: i
    !$omp target teams distribute parallel do map(tofrom: v)
    do i = 1, 512
      v(i) = v(i) + 1
    end do
  end subroutine

  subroutine chain()
    integer :: i, k
    do k = 1, 100
      !$omp target teams distribute parallel do nowait depend(inout: a(1))
      do i = 1, 4096
        a(i) = a(i) + 1
      end do
    end do
    !$omp taskwait
  end subroutine

  subroutine upload()
    !$omp target update to(b(1:n))
  end subroutine

  subroutine download()
    !$omp target update from(a(1:n))
  end subroutine
end module

program kernels
  use omp_lib
  use workloads
  implicit none
  integer, parameter :: samples = 11, small = 4096
  integer(int64) :: m
  integer :: lg = 27
  character(16) :: text
  logical :: on_host = .true., wrong = .false.

  if (command_argument_count() > 0) then
    call get_command_argument(1, text)
    read (text, *) lg
  end if
  w = 2**(lg / 2)
  n = 2_int64**lg
  allocate(a(n), b(n), c(n), v(512), source=0.0_real64)
  call random_number(b)
  call random_number(c)
  b = aint(64 * b)
  c = aint(64 * c)
  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target
  call expect('device', .not. on_host)
  !$omp target enter data map(to: a, b, c)

  n = small
  call measure('empty', 200, empty)
  call measure('triad_small', 200, triad)
  call measure('dot_small', 200, dot)
  call expect('dot_small', got == dot_product(b(:n), c(:n)))
  call measure('mapped_small', 200, mapped_small)
  call expect('mapped_small', v(512) == 200 * (samples + 1))
  call measure('chain_100', 2, chain)
  call download()
  call expect('chain_100', a(8) == b(8) + 3 * c(8) + 200 * (samples + 1))

  n = size(a, kind=int64)
  call measure('triad', 3, triad)
  call measure('download', 1, download)
  call expect('triad', all(a == b + 3 * c))
  call measure('upload', 1, upload)
  call measure('dot', 3, dot)
  call expect('dot', got == dot_product(b, c))
  call measure('stencil', 3, stencil)
  call download()
  m = int(w - 2, int64) * w + w - 1
  call expect('stencil', a(m) == 0.25_real64 * (b(m - 1) + b(m + 1) + b(m - w) + b(m + w)))
  call measure('matvec', 3, matvec)
  n = w
  call download()
  m = int(w - 1, int64) * w
  call expect('matvec', a(w) == dot_product(b(m + 1:m + w), c(:w)))
  !$omp target exit data map(delete: a, b, c)
  if (wrong) stop 1
contains
  subroutine expect(name, ok)
    character(*), intent(in) :: name
    logical, intent(in) :: ok
    if (ok) return
    print '(2a)', 'WRONG ', name
    wrong = .true.
  end subroutine

  ! Runs the workload `reps` times a sample, after one warm-up; reports microseconds a run.
  subroutine measure(name, reps, workload)
    character(*), intent(in) :: name
    integer, intent(in) :: reps
    procedure(empty) :: workload
    real(real64) :: times(0:samples), start
    integer :: sample, rep
    do sample = 0, samples
      start = omp_get_wtime()
      do rep = 1, reps
        call workload()
      end do
      times(sample) = (omp_get_wtime() - start) / reps
    end do
    print '(a, 1x, f0.2, a)', name, 1e6_real64 * median(times(1:)), ' us'
  end subroutine

  real(real64) function median(values)
    real(real64), intent(in) :: values(:)
    integer :: i
    median = minval(values, [(2 * count(values <= values(i)) > size(values), i = 1, size(values))])
  end function
end program
