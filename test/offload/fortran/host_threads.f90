! Flang cannot make line tables for this file: a host thread's region uses only static variables.
include 'Inputs/checks.inc'

module counters
  integer :: counts(4) = 0
end module

program host_threads
  use checks
  use counters
  implicit none
  integer :: i

  !$omp parallel num_threads(2)
  !$omp single
  !$omp target
  counts(1) = 100
  !$omp end target
  !$omp end single
  !$omp end parallel
  !$omp target parallel do num_threads(2) schedule(static, 1)
  do i = 2, 4
    counts(i) = i
  end do
  call check('counts', all(counts == [100, 2, 3, 4]))
  call finish()
end program
