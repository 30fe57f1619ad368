! As codes from the time of OpenMP 4.0 are: scalars come back from a region without a clause.
program old
  use mpi
  implicit none
  include 'omp_lib.h'
  integer :: ranks, error, unmapped, not_copied
  logical :: on_host

  call mpi_init(error)
  unmapped = 0
  not_copied = 0
  !$omp target map(to: not_copied) &
  !$omp map(from: on_host) ! A comment.
  unmapped = 1
  not_copied = 1
  on_host = omp_is_initial_device()
  !$omp end target
  call mpi_allreduce(unmapped, ranks, 1, mpi_integer, mpi_sum, mpi_comm_world, error)
  call finish()
  if (ranks /= 1 .or. not_copied /= 0 .or. on_host) error stop
  print '(a)', 'PASS'
end program

subroutine finish()
  include 'mpif.h'
  call mpi_finalize(ierror)
  if (ierror /= mpi_success) error stop
end subroutine
