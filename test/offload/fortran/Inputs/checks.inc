module checks
  use omp_lib
  implicit none
  integer, parameter :: dp = kind(1.0d0)
  integer, private :: failures = 0
contains
  subroutine check(what, holds)
    character(*), intent(in) :: what
    logical, intent(in) :: holds
    if (holds) return
    print '(2a)', 'wrong: ', what
    failures = failures + 1
  end subroutine

  subroutine finish()
    logical :: on_host
    on_host = .true.
    !$omp target map(from: on_host)
    on_host = omp_is_initial_device()
    !$omp end target
    call check('the device', .not. on_host)
    if (failures > 0) error stop 1
    print '(a)', 'PASS'
  end subroutine
end module
