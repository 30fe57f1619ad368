! The program of a test whose module `cases` has a procedure `compute`: see results.inc.
program main
  use omp_lib
  use cases
  implicit none
  type(result_list) :: host, device
  integer :: one
  logical :: on_host

  one = 1
  call compute(host, one)
  !$omp target map(tofrom: device, one) map(from: on_host)
  on_host = omp_is_initial_device()
  call compute(device, one)
  !$omp end target
  call compare(host, device, on_host)
end program
