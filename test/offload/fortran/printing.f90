! Output statements in a region give the host's text, in order with the host's own also through a
! pipe. `stop` ends the program as it does on the host.
! DEVICES: host || pocl-gpu-shape || hsa-sim || real-gpu
! RUN: %exe same > both && sed -n '/^host/,/^device/p' both | sed '1d;$d' > host
! RUN: sed -n '/^device/,/^end/p' both | sed '1d;$d' | diff host - && test $(wc -l < host) -gt 100
! RUN: test $(%exe lines | grep -c '^line \([0-9]*\) is whole: \1 \1$') = 300
! RUN: exits 0 %exe stop | FileCheck %s
! RUN: exits 3 %exe code 2> errors | FileCheck %s && grep -c 'STOP: code 3' errors | grep -x 1
! RUN: exits 1 %exe text 2> errors | FileCheck %s && grep 'ERROR STOP: diverged' errors
! RUN: not grep -i davit errors
! CHECK: before
! CHECK-NEXT: within
! CHECK-NOT: after
module statements
  implicit none
  type inner
    integer(2) :: pair(2) = [1, 2]
  end type
  type outer
    real :: x = 1.5
    type(inner) :: inners(2)
    character(3) :: name = 'abc'
  end type
contains
  subroutine write_all(a)
    !$omp declare target
    real :: a(:, :)
    character(4) :: format(2)
    type(outer) :: object
    integer :: i, stat

    print *, 'list', 7, -2.5, .true., (1.0, -2.0), 3_1, 2_8**40, '', object
    print '(a, i4.3, es12.3, l2)', 'formatted', 7, 12345.678, .false.
    write (*, '(a)', advance='no') 'no '
    write (6, '(3f6.2)', decimal='comma', iostat=stat) (a(i, 1), i = 1, 3)
    format = ['(i3,', 'i5) ']
    print format, stat, 5
    print *, a(2:6:2, 3:1:-1)
    print '(20f6.0)', a
    flush (6)
    print *
  end subroutine
end module

program main
  use omp_lib
  use statements
  implicit none
  character(8) :: argument
  real :: a(100, 90)
  integer :: i, mode

  call get_command_argument(1, argument)
  mode = findloc([character(8) :: 'same', 'lines', 'stop', 'code', 'text'], argument, 1)
  if (mode == 1) then
    a = reshape([(i, i = 1, size(a))], shape(a))
    print '(a)', 'host'
    call write_all(a)
    print '(a)', 'device'
    !$omp target map(to: a)
    if (.not. omp_is_initial_device()) call write_all(a)
    !$omp end target
    print '(a)', 'end'
  else
    print '(a)', 'before'
    call run(1)
    call run(mode)
    print '(a)', 'after'
  end if
contains
  subroutine run(mode)
    integer, value :: mode
    !$omp target teams distribute parallel do
    do i = 1, 300
      if (omp_is_initial_device()) cycle
      if (mode == 1 .and. i == 1) print '(a)', 'within'
      if (mode == 2) print '(a, i0, a, 2(1x, i0))', 'line ', i, ' is whole:', i, i
      if (mode == 3 .and. i == 299) stop
      if (mode == 4) stop 3
      if (mode == 5 .and. i == 200) error stop 'diverged'
    end do
  end subroutine
end program
