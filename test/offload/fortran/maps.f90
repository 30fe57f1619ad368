! What Flang describes wrongly to the runtime, and the variables that have descriptors.
! UNSUPPORTED: rusticl, sanitize
! WHY: Rusticl has no 64-bit atomics, which the heap needs. It reads stale copies on purpose.
include 'Inputs/checks.inc'

module globals
  implicit none
  integer, parameter :: primes(4) = [2, 3, 5, 7]
  integer :: scale = 1, linked(3), cells(4), shifted(0:1, 2:3)
  character(3) :: labels(2)
  integer, allocatable :: table(:)
  !$omp declare target(scale, table)
  !$omp declare target link(linked)
  type :: field
    integer :: offset
    integer, allocatable :: values(:), other(:)
  end type
contains
  integer function look_up(i)
    !$omp declare target
    integer, intent(in) :: i
    look_up = scale * table(i) + linked(i) + primes(i)
  end function
end module

program maps
  use checks
  use globals
  use iso_c_binding
  implicit none
  integer, target :: grid(6, 5)
  integer :: i, flag

  call sections(2, 3)
  grid = reshape([(i, i = 1, 30)], [6, 5])
  call double(grid(5:1:-2, 2:4))
  call double(grid(2:2, :), [1000])
  call check('strides', sum(grid) == 465 + 135 + 70 + 5000 .and. grid(3, 2) == 18)
  call check('optional', all([pick(), pick(4), pick(fixed=[1, 5])] == [0, 4, 5]))
  call device_addresses(grid(:, 1))
  call derived_types()
  call halos(3, 4)
  call nested_types(2)
  call strings('abc')
  call common_blocks()
  call blocks_of_a_level()
  call arrays_of_the_hosts_module()
  !$omp target data map(to: grid)
  grid = -1
  call fetch(grid(5:1:-2, 2:4))
  !$omp end target data
  call check('an update with gaps', count(grid /= -1) == 9 .and. grid(3, 2) == 18)
  grid = 1
  call host_association()
  call module_variables()
  call start_later(grid(:, 5), 4)
  call start_later(grid(:, 4), 2)
  !$omp taskwait
  call check('nowait', all(grid(:4, 5) == -4) .and. all(grid(:2, 4) == -2) .and. grid(3, 4) > 0)
  call finish()
contains
  subroutine sections(j, k)
    integer, intent(in) :: j, k
    integer, allocatable :: a(:, :, :)
    allocate(a(4, 0:4, 3), source=0)
    !$omp target enter data map(to: a)
    a = 1
    !$omp target update to(a(2:4, j, k))
    !$omp target update to(a(1, 4, 2))
    a = 2
    !$omp target exit data map(from: a)
    call check('subscripts', sum(a) == 4 .and. all(a(2:4, j, k) == 1) .and. a(1, 4, 2) == 1)
  end subroutine

  subroutine double(a, more)
    integer, intent(inout) :: a(:, :)
    integer, intent(in), optional :: more(:)
    integer :: i, j
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, size(a, 2)
      do i = 1, size(a, 1)
        a(i, j) = 2 * a(i, j)
        if (present(more)) a(i, j) = a(i, j) + more(1)
      end do
    end do
  end subroutine

  integer function pick(scalar, fixed)
    integer, intent(in), optional :: scalar, fixed(2)
    integer :: picked
    !$omp target map(from: picked)
    picked = 0
    if (present(scalar)) picked = scalar
    if (present(fixed)) picked = fixed(2)
    !$omp end target
    pick = picked
  end function

  subroutine device_addresses(assumed)
    integer, target :: assumed(:)
    integer, allocatable, target :: a(:)
    integer, pointer :: view(:)
    type(c_ptr) :: address, want(2)
    allocate(a(3), source=1)
    address = c_loc(a)
    !$omp target data map(a, assumed)
    want = [omp_get_mapped_ptr(c_loc(a), omp_get_default_device()), &
      omp_get_mapped_ptr(c_loc(assumed), omp_get_default_device())]
    !$omp target data use_device_addr(a, assumed) use_device_ptr(address)
    call check('use_device_addr', c_associated(c_loc(a), want(1)) .and. size(a) == 3 .and. &
      c_associated(c_loc(assumed), want(2)))
    call check('use_device_ptr', c_associated(address, want(1)))
    !$omp target has_device_addr(a)
    a(2) = 20
    !$omp end target
    call set_first(a, 3)
    !$omp target
    assumed(1) = -a(1)
    !$omp end target
    !$omp target is_device_ptr(address) private(view)
    call c_f_pointer(address, view, [3])
    view(3) = 30
    !$omp end target
    !$omp end target data
    !$omp end target data
    call add_one_twice(a, 3)
    a = a - 2
    call check('device addresses in regions', all(a == [10, 20, 30]) .and. assumed(1) == -10)
  end subroutine

  subroutine halos(n, m)
    integer, intent(in) :: n, m
    integer :: fixed(3, 2, 2), automatic(0:n, m)
    type(field) :: f
    fixed = 1
    automatic = 1
    f%values = [1, 1, 1]
    !$omp target data map(to: fixed, automatic, f%values)
    fixed = 0
    automatic = 0
    f%values = 0
    !$omp target update from(fixed(:, 2, :), automatic(n:n, 2:), f%values(2:2))
    !$omp end target data
    call check('halos', sum(fixed) == 6 .and. all(fixed(:, 2, :) == 1) .and. sum(automatic) == m - 1 &
      .and. all(automatic(n, 2:) == 1) .and. all(f%values == [0, 1, 0]))
  end subroutine

  subroutine nested_types(k)
    integer, intent(in) :: k
    type :: hierarchy
      type(field), allocatable :: levels(:)
    end type
    type :: view
      integer, pointer :: cells(:)
    end type
    type(hierarchy) :: h
    type(field) :: copy, tiles(2)
    type(view) :: v
    integer, target :: cells(2)
    integer :: i
    allocate(h%levels(3))
    h%levels(k)%values = [1, 2]
    copy%values = [10, 20]
    cells = 0
    v%cells => cells
    !$omp target data map(cells)
    !$omp target parallel do firstprivate(copy)
    do i = 1, 2
      copy%values(i) = copy%values(i) + 100
      h%levels(k)%values(i) = h%levels(k)%values(i) + copy%values(i)
      v%cells(i) = i
    end do
    !$omp end target data
    call check('components of components', all(h%levels(k)%values == [111, 122]))
    call check('firstprivate components', all(copy%values == [10, 20]))
    call check('a pointer component', all(cells == [1, 2]))

    do i = 1, 2
      tiles(i) = field(i, [i])
      !$omp target enter data map(to: tiles(i)%values)
    end do
    !$omp target
    tiles(k)%values(1) = tiles(k)%offset + 10 * tiles(1)%values(1)
    !$omp end target
    do i = 1, 2
      !$omp target exit data map(from: tiles(i)%values)
    end do
    call check('components of elements', tiles(k)%values(1) == 12)
  end subroutine

  subroutine add_one_twice(a, n)
    integer :: n, a(n)
    !$omp target data map(a)
    !$omp target data use_device_addr(a)
    !$omp target
    a = a + 1
    !$omp end target
    !$omp end target data
    !$omp target
    a = a + 1
    !$omp end target
    !$omp end target data
  end subroutine

  subroutine set_first(a, n)
    integer :: n, a(n)
    !$omp target has_device_addr(a)
    a(1) = 10
    !$omp end target
  end subroutine

  subroutine fetch(a)
    integer :: a(:, :)
    !$omp target update from(a)
  end subroutine

  subroutine strings(given)
    character(*), intent(in) :: given
    character(20) :: long, kept
    character :: letter
    long = 'x'
    kept = 'the original, as it is'
    letter = 'a'
    !$omp target &
    !$omp firstprivate(kept)
    letter = given(2:2)
    long = kept(5:)
    kept = ''
    !$omp end target
    call check('strings', letter == 'b' .and. long == 'original, as it' .and. kept(1:3) == 'the')
  end subroutine

  subroutine add_offset(f)
    type(field), intent(inout) :: f
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(f%values)
      f%values(i) = f%values(i) + f%offset
    end do
  end subroutine

  subroutine derived_types()
    type(field) :: f
    f%offset = 5
    f%values = [1, 2]
    call add_offset(f)
    !$omp target enter data map(to: f%values)
    call add_offset(f)
    !$omp target exit data map(from: f%values)
    call check('members that no clause names', all(f%values == [11, 12]))

    ! The descriptor changes while the device has a copy.
    !$omp target enter data map(to: f)
    call add_offset(f)
    !$omp target exit data map(from: f%values)
    f%values = [f%values, 0]
    call add_offset(f)
    !$omp target exit data map(delete: f)
    call check('a new shape', all(f%values == [21, 22, 5]))
  end subroutine

  ! Flang gets only the second procedure wrong.
  subroutine reset_flag()
    !$omp target map(from: flag)
    flag = 0
    !$omp end target
  end subroutine

  subroutine host_association()
    call reset_flag()
    !$omp target data map(to: grid)
    !$omp target map(tofrom: flag)
    flag = flag + 1
    !$omp end target
    call check('a mapped variable of the host procedure', flag == 1)
    !$omp end target data
  end subroutine

  subroutine module_variables()
    integer :: got(3), i
    scale = 10
    table = [1, 2, 3]
    linked = 100
    !$omp target update to(scale)
    !$omp target enter data map(to: table)
    !$omp target teams distribute parallel do map(to: linked)
    do i = 1, 3
      got(i) = look_up(i)
    end do
    call check('declare target', all(got == [112, 123, 135]))
  end subroutine

  subroutine arrays_of_the_hosts_module()
    integer :: j
    cells = 1; shifted = 1; labels = 'abc'
    !$omp target teams distribute parallel do
    do j = 0, 1
      cells(j + 1) = 2
      shifted(j, 3) = 5
      labels(j + 1)(3:3) = 'x'
    end do
    !$omp target map(cells(3:4)) map(to: shifted)
    cells(4) = shifted(1, 3)
    shifted(1, 3) = -1
    !$omp end target
    !$omp target firstprivate(cells, labels) map(from: j)
    j = cells(4) + index(labels(2), 'x')
    cells = 0
    !$omp end target
    call check("the host's use", all([cells, shifted, j] == [2, 2, 1, 5, 1, 1, 5, 5, 8]))
    call check("strings of the host's use", all(labels == 'abx'))
  end subroutine

  subroutine common_blocks()
    integer :: first(4), count, second(4), third(4), j
    common /shared/ first, count, second, third
    first = 1; count = 10; second = [2, 3, 4, 5]; third = 0
    !$omp target teams distribute parallel do map(to: second)
    do j = 1, 4
      first(j) = first(j) + count + second(3)
    end do
    !$omp target
    third(2) = second(4)
    !$omp end target
    !$omp target map(third(3:4))
    third(4) = first(2) + second(2)
    !$omp end target
    call check('a common block', all(first == 15) .and. all(third == [0, 5, 0, 18]))
  end subroutine

  subroutine blocks_of_a_level()
    type :: level
      type(field), allocatable :: blocks(:)
    end type
    type(level) :: fine
    integer :: j
    fine%blocks = [field(10, [1, 2]), field(20, [3, 4])]
    do j = 1, 2
      !$omp target enter data map(to: fine%blocks(j)%values)
    end do
    do j = 1, 2
      call shift_block(fine%blocks(j))
      !$omp target exit data map(from: fine%blocks(j)%values)
    end do
    call check('blocks', all([fine%blocks(1)%values, fine%blocks(2)%values] == [11, 12, 23, 24]))
  end subroutine

  subroutine shift_block(one)
    type(field) :: one
    !$omp target
    one%values(:) = one%values + one%offset
    !$omp end target
  end subroutine

  ! The region outlives the descriptor and the bound.
  subroutine start_later(a, n)
    integer :: a(:)
    integer, value :: n
    integer :: i
    !$omp target teams distribute parallel do nowait
    do i = 1, n
      a(i) = -n
    end do
  end subroutine
end program
