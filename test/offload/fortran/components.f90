! A map of a component moves that component, and nothing else of what holds it.
! UNSUPPORTED: sanitize
! WHY: It undoes the host's writes on purpose.
include 'Inputs/checks.inc'

module meshes
  use checks
  implicit none
  type :: mesh
    integer :: step
    integer :: halo(0:3, 2:3)
    integer, allocatable :: cells(:)
  end type
contains
  subroutine lower_bounds(m)
    type(mesh) :: m
    m%halo = 1
    !$omp target map(m%halo)
    m%halo(0, 2) = m%halo(3, 3) + 1
    !$omp end target
    !$omp target enter data map(to: m%halo)
    m%halo = 0
    !$omp target update from(m%halo(0:1, 2))
    !$omp target exit data map(release: m%halo)
    call check('a component with lower bounds', sum(m%halo) == 3 .and. m%halo(0, 2) == 2)
  end subroutine

  subroutine polymorphic(m)
    class(mesh) :: m
    m%step = 1; m%cells = [1, 2]
    !$omp target enter data map(to: m%cells)
    m%step = 2; m%cells = 0
    !$omp target update from(m%cells)
    call check('an update of a component', m%step == 2 .and. m%cells(2) == 2)
    !$omp target exit data map(from: m%cells)
    call check('the end of a component', m%step == 2)
  end subroutine

  subroutine enter_each(blocks, n)
    integer :: n, k
    type(mesh) :: blocks(n)
    do k = 1, n
      blocks(k)%step = k; blocks(k)%cells = [10 * k]
      !$omp target enter data map(to: blocks(k)%cells)
    end do
  end subroutine

  subroutine exit_each(blocks)
    type(mesh) :: blocks(:)
    integer :: k
    do k = 1, size(blocks)
      !$omp target exit data map(from: blocks(k)%cells)
    end do
  end subroutine

  subroutine elements(are_arguments)
    logical, intent(in) :: are_arguments
    type(mesh), allocatable :: blocks(:)
    integer :: k
    allocate(blocks(3))
    if (are_arguments) call enter_each(blocks, 3)
    do k = 1, merge(0, 3, are_arguments)
      blocks(k)%step = k; blocks(k)%cells = [10 * k]
      !$omp target enter data map(to: blocks(k)%cells)
    end do
    !$omp target teams distribute parallel do
    do k = 1, 3
      blocks(k)%cells(1) = blocks(k)%cells(1) + blocks(k)%step
    end do
    blocks%step = 0
    call exit_each(blocks)
    call check('the components of elements', all([(blocks(k)%cells, k = 1, 3)] == [11, 22, 33]))
    call check('the rest of the elements', all(blocks%step == 0))
  end subroutine

  subroutine assumed_shape(a)
    integer :: a(0:)
    a = 1
    !$omp target enter data map(to: a)
    !$omp target map(present, alloc: a)
    a(0) = 5
    !$omp end target
    !$omp target exit data map(from: a)
    call check('an argument that is present', a(0) == 5)
  end subroutine
end module

program components
  use meshes
  implicit none
  type(mesh) :: m
  call lower_bounds(m)
  call polymorphic(m)
  call elements(.false.)
  call elements(.true.)
  call assumed_shape(m%cells)
  call finish()
end program
