! Jacobi's method finds the steady temperature of a square plate with one hot edge. The same sweeps
! run on the device and on the host, and the two answers are compared.
!
!   davit-fc -O3 -fopenmp --offload-arch=native plate.f90 -o plate && ./plate [SIZE [SWEEPS]]
module jacobi
  use iso_fortran_env, only: real64
  implicit none
contains
  pure real(real64) function mean_around(plate, i, j)
    !$omp declare target
    real(real64), intent(in) :: plate(:, :)
    integer, value :: i, j
    mean_around = (plate(i - 1, j) + plate(i + 1, j) + plate(i, j - 1) + plate(i, j + 1)) / 4
  end function

  ! Gives the largest change of any cell.
  real(real64) function sweep_on_device(old, new) result(change)
    real(real64), contiguous, intent(in) :: old(:, :)
    real(real64), contiguous, intent(inout) :: new(:, :)
    integer :: i, j
    change = 0
    !$omp target teams distribute parallel do collapse(2) reduction(max: change)
    do j = 2, size(old, 2) - 1
      do i = 2, size(old, 1) - 1
        new(i, j) = mean_around(old, i, j)
        change = max(change, abs(new(i, j) - old(i, j)))
      end do
    end do
  end function

  subroutine sweep_on_host(plate)
    real(real64), intent(inout) :: plate(:, :)
    integer :: i, j
    forall (i = 2:size(plate, 1) - 1, j = 2:size(plate, 2) - 1) plate(i, j) = mean_around(plate, i, j)
  end subroutine
end module

program main
  use jacobi
  use omp_lib
  implicit none
  real(real64), allocatable :: plate(:, :), spare(:, :), expected(:, :)
  real(real64) :: change
  integer :: side, rounds, round, wrong
  logical :: on_host

  side = argument(1, 512)
  rounds = argument(2, 200) / 2
  if (side < 3 .or. side > 40000 .or. rounds < 1) &
    error stop 'usage: plate [SIZE from 3 to 40000 [SWEEPS from 2]]'

  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target
  if (on_host) error stop 'no device can run this program; davit-info ./plate says why'

  allocate(plate(side, side), source=0.0_real64)
  plate(:, 1) = 100
  spare = plate
  expected = plate

  ! Two sweeps a round, so that the result ends up in `plate`.
  !$omp target data map(tofrom: plate) map(to: spare)
  do round = 1, rounds
    change = sweep_on_device(plate, spare)
    change = sweep_on_device(spare, plate)
  end do
  !$omp end target data
  print '(a, i0, a, f8.5)', 'Sweep ', 2 * rounds, ' changed no cell by more than', change

  do round = 1, 2 * rounds
    call sweep_on_host(expected)
  end do
  wrong = count(.not. abs(plate - expected) < 1e-9_real64)
  print '(i0, a)', wrong, " cells differ from the host's answer"
  print '(a)', merge('PASS', 'FAIL', wrong == 0)
  if (wrong /= 0) stop 1
contains
  ! 0 if it is no number.
  integer function argument(position, default)
    integer, intent(in) :: position, default
    character(32) :: text
    integer :: status
    argument = default
    if (position > command_argument_count()) return
    call get_command_argument(position, text)
    read (text, *, iostat=status) argument
    if (status /= 0) argument = 0
  end function
end program
