module parts
  use iso_c_binding
  use omp_lib
  implicit none
  interface
    integer(c_int) function twice_next(x) bind(c)
      import
      !$omp declare target
      integer(c_int), value :: x
    end function
    integer(c_int) function region_in_c() bind(c)
      import
    end function
  end interface
contains
  integer(c_int) function next(x) bind(c)
    !$omp declare target
    integer(c_int), value :: x
    next = x + STEP
  end function

  ! 42 on a device.
  integer function region_in_fortran() result(answer)
    !$omp target map(from: answer)
    answer = merge(0, twice_next(20), logical(omp_is_initial_device()))
    !$omp end target
  end function
end module
