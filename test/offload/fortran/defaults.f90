! How variables that no clause names reach a region, and those of `declare target`.
! UNSUPPORTED: sanitize
! WHY: It reads stale copies on purpose.
include 'Inputs/checks.inc'

module state
  use checks
  implicit none
  integer, target :: level
  integer, allocatable :: table(:)
  !$omp declare target(table)
  type :: box
    integer :: width, cells(3)
  end type
  type :: view
    integer, pointer :: cells(:) => null()
  end type
  type :: owner
    integer, allocatable :: cells(:)
    type(view) :: other
  end type
contains
  subroutine add_one(v)
    type(view) :: v
    !$omp target
    v%cells(1) = v%cells(1) + 1
    !$omp end target
  end subroutine

  subroutine pointer_components()
    type(view), pointer :: alone
    type(owner) :: holder
    integer, target :: earlier(2)
    allocate(alone)
    allocate(alone%cells(2), holder%cells(2), source=1)
    earlier = 5
    holder%other%cells => earlier
    !$omp target enter data map(to: earlier)
    !$omp target enter data map(to: alone, holder)
    !$omp target enter data map(to: alone%cells)
    call add_one(alone)
    call add_one(holder%other)
    !$omp target exit data map(from: alone%cells, earlier)
    call check('a type does not hold what it points to', alone%cells(1) == 2 .and. earlier(1) == 6)
    !$omp target exit data map(release: alone, holder)
    deallocate(alone%cells)
    deallocate(alone)
  end subroutine

  subroutine targets(given, perhaps)
    integer, target :: given
    integer, target, optional :: perhaps
    complex(dp), target :: wide
    integer :: plain, seen, i
    given = 1; level = 2; wide = (1, 2); plain = 3
    !$omp target
    given = given + level
    wide = conjg(wide)
    plain = 0
    if (present(perhaps)) perhaps = 7
    !$omp end target
    call check('a scalar that is a target', given == 3 .and. wide == (1, -2) .and. plain == 3)
    !$omp target firstprivate(given)
    given = 0
    !$omp end target
    !$omp target defaultmap(firstprivate: scalar)
    given = 0
    !$omp end target
    call check('one that is firstprivate', given == 3)
    !$omp target data map(to: level)
    level = 100
    seen = 0
    !$omp target teams distribute parallel do reduction(+: seen)
    do i = 1, level
      seen = seen + level
    end do
    !$omp end target data
    call check('one that is present', seen == 4)
  end subroutine

  subroutine aliases()
    type(box) :: b
    integer :: count, seen
    count = 1; b = box(4, 0)
    associate (alias => count, width => b%width, middle => b%cells(2), twice => 2 * count)
      !$omp target
      alias = alias + twice
      middle = width
      !$omp end target
      call check('associate', count == 3 .and. all(b%cells == [0, 4, 0]))
      !$omp target data map(to: count)
      count = 0
      !$omp target map(from: seen)
      seen = alias
      !$omp end target
      !$omp end target data
      call check('associate with what is present', seen == 3)
    end associate
  end subroutine

  subroutine saved_variables()
    integer, save :: total, row(2)
    integer, save, allocatable :: list(:)
    !$omp declare target(total, row, list)
    total = 5; row = [1, 2]; list = [10, 20]; table = [3]
    !$omp target update to(total, row)
    !$omp target map(always, tofrom: list)
    total = total + row(2)
    list(2) = total
    table(1) = table(1) + 1
    !$omp end target
    call check('the copy of a saved variable', total == 5 .and. all(list == [10, 7]))
    call check('an allocatable that is not present', table(1) == 4)
    !$omp target update from(total)
    call check('an update of a saved variable', total == 7)
  end subroutine

  subroutine assumed_size(a, n)
    integer :: n, a(n, *)
    !$omp target
    a(n, 2) = a(1, 2) + 1
    !$omp end target
  end subroutine

  subroutine subscripts(a, n, j)
    integer :: n, j, a(0:n, n, 2)
    a = 1
    !$omp target data map(to: a)
    a = 0
    !$omp target update from(a(n, 1:2, 1), a(:, j, 2), a(1, 1, 2))
    !$omp end target data
    call check('subscripts of an explicit shape', sum(a) == n + 4 .and. all(a(n, 1:2, 1) == 1) &
      .and. all(a(:, j, 2) == 1) .and. a(1, 1, 2) == 1)
  end subroutine
end module

program defaults
  use state
  implicit none
  integer :: first, second, grid(24)
  call targets(first)
  call targets(first, second)
  call check('an optional target', second == 7)
  call aliases()
  call pointer_components()
  call saved_variables()
  call subscripts(grid, 3, 2)
  grid = 1
  !$omp target data map(grid)
  call assumed_size(grid, 3)
  !$omp end target data
  call check('an assumed size', sum(grid) == 25 .and. grid(6) == 2)
  call finish()
end program
