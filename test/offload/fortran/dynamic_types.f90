! Objects whose type or length is known only at run time, made on the host and used in regions.
! UNSUPPORTED: rusticl, sanitize
! WHY: Rusticl has no 64-bit atomics, which the heap needs. It reads stale copies on purpose.
include 'Inputs/checks.inc'

module shapes
  implicit none
  integer :: scale = 1
  character(4) :: labels(3) = 'abcd'
  !$omp declare target(scale)
  type :: shape
    integer :: width = 1
  contains
    procedure :: area => shape_area
    procedure :: widen, enter
  end type
  type, extends(shape) :: box
    integer :: height = 2
  contains
    procedure :: area => box_area
  end type
  type, extends(box) :: stack
    integer, allocatable :: layers(:)
  contains
    procedure :: area => stack_area
  end type
  type :: scene
    class(shape), allocatable :: one, many(:)
    class(*), allocatable :: anything
    character(:), allocatable :: title, names(:)
  end type
contains
  integer function shape_area(this)
    !$omp declare target
    class(shape), intent(in) :: this
    shape_area = this%width
  end function
  integer function box_area(this)
    !$omp declare target
    class(box), intent(in) :: this
    box_area = scale * this%width * this%height
  end function
  integer function stack_area(this)
    !$omp declare target
    class(stack), intent(in) :: this
    stack_area = this%width * this%height * sum(this%layers)
  end function
  subroutine widen(this)
    class(shape) :: this
    !$omp target
    this%width = this%area()
    !$omp end target
  end subroutine
  subroutine enter(this)
    class(shape) :: this
    !$omp target enter data map(to: this)
  end subroutine
end module

program dynamic_types
  use checks
  use shapes
  use iso_c_binding
  implicit none

  call objects()
  call components()
  call strings_of_deferred_length()
  call arrays_of_strings(3)
  call sections_of_components()
  call finish()
contains
  subroutine objects()
    class(shape), allocatable :: s, several(:)
    class(*), allocatable :: anything
    type(stack) :: tall
    type(box) :: mold
    integer :: r(6), i

    s = box(3, 5)
    r = 0
    scale = 100
    !$omp target map(s, r)
    select type (s)
    type is (box)
      r(1) = s%height
      s%height = 6
    end select
    select type (s)
    class is (box)
      r(2) = s%height
    end select
    r(3) = s%area()
    r(4) = merge(1, 0, same_type_as(s, mold))
    r(5) = merge(1, 0, extends_type_of(s, mold))
    !$omp end target
    scale = 1
    call check('an extension', all(r == [5, 6, 18, 1, 1, 0]) .and. s%area() == 18)

    tall = stack(2, 3, [1, 4])
    call tall%widen()
    call check('a passed object', tall%width == 30)
    call tall%enter()
    call tall%widen()
    call check('an object that is present', tall%width == 30)
    !$omp target exit data map(from: tall)
    call check('an object that has left', tall%width == 450)
    call check('nothing stays present on the stack', is_stack_absent())

    allocate(several(3), source=stack(1, 2, [3, 4]))
    several%width = [1, 2, 3]
    !$omp target enter data map(to: several)
    !$omp target teams distribute parallel do map(from: r(1:3))
    do i = 1, 3
      r(i) = several(i)%area()
    end do
    !$omp target exit data map(delete: several)
    call check('an array', all(r(1:3) == [14, 28, 42]))

    anything = 7_8
    !$omp target map(anything)
    select type (anything)
    type is (box)
    type is (integer(8))
      anything = anything * 2_8**32
    end select
    !$omp end target
    select type (anything)
    type is (integer(8))
      call check('class(*)', anything == 7 * 2_8**32)
    end select
  end subroutine

  recursive logical function is_stack_absent()
    integer(8) :: here, offset
    is_stack_absent = all([(omp_target_is_present(transfer(loc(here) + offset, c_null_ptr), &
                                                  omp_get_default_device()) == 0, &
                            offset = -4096, 4096, 8)])
  end function

  subroutine components()
    type(scene) :: all_of
    integer :: r(5)

    all_of%one = stack(2, 3, [1, 4])
    allocate(all_of%many(2), source=box(4, 5))
    all_of%anything = box(6, 7)
    all_of%title = 'harbour'
    all_of%names = ['north', 'south']
    r = 0
    !$omp target data map(to: all_of)
    !$omp target map(r)
    r(1) = all_of%one%area()
    r(2) = all_of%many(2)%area()
    select type (it => all_of%anything)
    class is (shape)
      r(3) = it%area()
    end select
    r(4) = index(all_of%title, 'r', back=.true.)
    r(5) = index(all_of%names(2), 'h')
    !$omp end target
    !$omp end target data
    call check('components', all(r == [30, 20, 42, 7, 5]))
  end subroutine

  subroutine strings_of_deferred_length()
    character(:), allocatable :: text, names(:)
    character(4), allocatable :: fours(:)

    text = 'harbour'
    names = ['north', 'south', 'lower']
    fours = ['east', 'west', 'left']
    !$omp target map(text, names(2:3), fours(2:3))
    text(7:7) = names(3)(4:4)
    names(2)(5:5) = text(6:6)
    fours(3)(4:4) = fours(2)(3:3)
    !$omp end target
    call check('deferred lengths', text == 'harboue' .and. all(names == ['north', 'soutu', 'lower']))
    call check('allocatable strings', all(fours == ['east', 'west', 'lefs']))
  end subroutine

  subroutine arrays_of_strings(n)
    integer :: n
    character(4) :: constant(3), of_size(n), a(3), b(3), c(3, 3)
    character(n) :: of_length(3), of_both(n)
    integer(1) :: bytes(6)

    constant = 'abcd'; of_size = 'abcd'; of_length = 'abc'; of_both = 'abc'
    !$omp target
    constant(3)(4:4) = constant(2)(1:1)
    of_size(3)(4:4) = of_size(2)(1:1)
    of_length(3)(3:3) = of_length(2)(1:1)
    of_both(3)(3:3) = of_both(2)(1:1)
    !$omp end target
    !$omp target map(constant(2:3), of_size(2:3), of_length(2:3), of_both(2:3))
    constant(2)(1:1) = constant(3)(3:3)
    of_size(2)(1:1) = of_size(3)(3:3)
    of_length(2)(1:1) = of_length(3)(2:2)
    of_both(2)(1:1) = of_both(3)(2:2)
    !$omp end target
    !$omp target map(labels(2:3))
    labels(3)(4:4) = labels(2)(1:1)
    labels(2)(1:1) = labels(3)(3:3)
    !$omp end target
    call check('strings of a module', all(labels == constant))
    call check('constant strings', all(constant == ['abcd', 'cbcd', 'abca']))
    call check('a computed size', all(of_size == constant))
    call check('a computed length', all(of_length == ['abc', 'bbc', 'aba']))
    call check('both computed', all(of_both == of_length))

    a = 'abcd'; b = 'abcd'; c = 'abcd'; bytes = 1
    call arguments(a, b, c, n, bytes(::2))
    call check('assumed lengths', all(a == constant) .and. all(b == a) .and. all(c(:, 3) == a))
    call check('bytes with gaps', all(bytes == [1, 1, 1, 1, 5, 1]))
  end subroutine

  subroutine sections_of_components()
    type :: table
      integer :: count = 2
      integer :: cells(3, 3) = 0
      character(4) :: rows(3) = 'abcd'
    end type
    type(table) :: t
    integer :: total

    !$omp target map(t%rows(2:3))
    t%rows(3)(4:4) = 'x'
    !$omp end target
    !$omp target map(t%count, t%rows(2:3))
    t%rows(3)(t%count:3) = 'yz'
    !$omp end target
    call check('strings of a component', t%rows(3) == 'ayzx')
    !$omp target data map(to: t)
    t%cells = 1
    t%cells(1, :) = 10
    !$omp target update to(t%cells(1:1, :))
    !$omp target map(from: total)
    total = sum(t%cells)
    !$omp end target
    !$omp end target data
    call check('a row of a component', total == 30)
  end subroutine

  subroutine arguments(assumed, explicit, square, n, bytes)
    integer :: n
    character(*) :: assumed(:), explicit(3), square(n, n)
    integer(1) :: bytes(:)

    !$omp target
    assumed(3)(4:4) = assumed(2)(1:1)
    explicit(3)(4:4) = explicit(2)(1:1)
    square(3, 3)(4:4) = square(2, 3)(1:1)
    bytes(3) = 5
    !$omp end target
    !$omp target map(assumed(2:3), explicit(2:3), square(:, 2:3))
    assumed(2)(1:1) = assumed(3)(3:3)
    explicit(2)(1:1) = explicit(3)(3:3)
    square(2, 3)(1:1) = square(3, 3)(3:3)
    !$omp end target
  end subroutine
end program
