! For tests that run the same procedure on the host and on the device, and compare what it keeps.
module results
  implicit none

  type result_list
    integer :: count = 0
    integer :: lines(1500) = 0
    real :: values(1500) = 0
  end type

contains

  subroutine keep(list, line, count, values)
    !$omp declare target
    type(result_list), intent(inout) :: list
    integer, value :: line, count
    real, intent(in) :: values(count)
    integer :: i

    do i = 1, count
      list%lines(list%count + i) = line
      list%values(list%count + i) = values(i)
    end do
    list%count = list%count + count
  end subroutine

  subroutine compare(host, device, on_host)
    type(result_list), intent(in) :: host, device
    logical, intent(in) :: on_host
    logical :: agree(host%count)
    integer :: i

    if (on_host) error stop 'ran on the host'
    associate (a => host%values(:host%count), b => device%values(:host%count))
      agree = a == b .or. (a /= a .and. b /= b) .or. abs(a - b) < 1e-5 * abs(a)
      do i = 1, host%count
        if (.not. agree(i)) print *, 'line', host%lines(i), ':', b(i), 'should be', a(i)
      end do
    end associate
    if (host%count /= device%count .or. .not. all(agree)) error stop 'the results differ'
    print '(a)', 'PASS'
  end subroutine
end module

#define KEEP(x) associate (kept => real([x])); call keep(list, __LINE__, size(kept), kept); end associate
