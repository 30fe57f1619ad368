program main
  implicit none
  interface
    integer function first() bind(c)
    end function
  end interface
  integer :: threads

  threads = 0
  !$omp parallel num_threads(2) reduction(+: threads)
  threads = threads + first()
  !$omp end parallel
  if (threads /= 2) error stop
  print '(a)', 'PASS'
end program
