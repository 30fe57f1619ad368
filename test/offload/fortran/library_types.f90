! Objects of derived types are made, copied and destroyed as on the host, mapped ones too.
! BUILD: %fc -O2 -cpp %s -o %exe
! DEVICES: host || pocl-gpu-shape || real-gpu
#include "Inputs/results.inc"

module cases
  use results
  implicit none

  type cell
    integer :: tag = 5
    real, allocatable :: values(:)
  end type

  type, extends(cell) :: heavy_cell
    real :: weight = 2.5
  end type

  type grid
    type(cell) :: corners(2)
    character(:), allocatable :: name
    class(cell), allocatable :: special
    type(grid), allocatable :: finer
    real, pointer :: view(:) => null()
  end type

  type point
    real :: x, y
  end type
contains
  subroutine compute(list, one, points, copies)
    !$omp declare target
    type(result_list) :: list
    integer :: one, i
    type(point), allocatable :: points(:), copies(:)
    type(grid) :: a, b
    type(cell), allocatable :: cells(:)
    class(cell), pointer :: any_cell

    copies = points
    KEEP(copies%y)

    allocate(cells(2 * one))
    cells(2)%values = [1, 2, 3]
    cells = [cells(2), cells]
    cells(1)%values(1) = 7
    KEEP(([cells%tag, merge(1, 0, allocated(cells(2)%values))]))
    KEEP(([cells(1)%values, cells(3)%values]))

    a%corners = cells(::2)
    a%name = 'coarse'
    allocate(heavy_cell :: a%special)
    ! The nest gets deeper than the room that a walk over components starts with.
    do i = 1, 6 * one
      b = a
      a%finer = b
      a%corners(1)%values(2) = i
    end do
    a = a%finer
    KEEP(([a%corners(1)%values, a%finer%finer%corners(1)%values, b%corners(2)%values]))
    KEEP(([len(a%finer%name), merge(1, 0, associated(a%finer%view))]))

    allocate(any_cell, source=a%finer%special)
    select type (any_cell)
    class is (heavy_cell)
      KEEP(any_cell%weight + any_cell%tag)
    end select
    a%special = cells(1)
    KEEP(merge(1, 0, [same_type_as(a%special, any_cell), extends_type_of(any_cell, a%special)]))
    deallocate(any_cell)
  end subroutine
end module

program main
  use omp_lib
  use cases
  implicit none
  type(result_list) :: host, device
  type(point), allocatable :: points(:), copies(:)
  integer :: one
  logical :: on_host

  one = 1
  points = [point(1, 2), point(3, 4)]
  copies = [point(0, 0), point(0, 0)]
  !$omp target map(tofrom: device, one) map(to: points, copies) map(from: on_host)
  on_host = omp_is_initial_device()
  call compute(device, one, points, copies)
  !$omp end target
  call compute(host, one, points, copies)
  call compare(host, device, on_host)
end program
