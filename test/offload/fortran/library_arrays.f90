! Assignment, allocation and the intrinsics of arrays give what Flang's runtime gives on the host,
! and need no doubles.
! BUILD: %fc -O2 -cpp %s -o %exe
! DEVICES: level-zero-sim || real-gpu
! RUN: ZE_SIM_NO_FP64=1 passes %exe
#include "Inputs/results.inc"

module cases
  use results
  implicit none
contains
  subroutine assign(list, one, a)
    !$omp declare target
    type(result_list) :: list
    integer :: one, i, stat
    real, target :: a(:, :)
    real, allocatable :: grown(:), moved(:), sheet(:, :)
    real, pointer :: p(:), q(:)
    character(60) :: message
    integer :: order(3)

    sheet = a(:, 4:1:-2)
    grown = a(2, :)
    grown = [grown, (real(i), i = 1, 9 * one), pack(a, a > 5)]
    grown = grown(3:)
    KEEP(sheet)
    KEEP(grown)
    p => a(1, :)
    q => a(1, 4:1:-1)
    p = q
    a(3, 2:) = a(3, :3 * one)
    a(:2, 4) = a(one + 1:, 4)
    call negate(a(2, :), 4)
    order = [3, one, 2]
    a(order, 1) = a(order(3:1:-1), 2)
    order(order) = order + 0 * one
    forall (i = 1:3) a(i, :i) = a(:i, i)
    KEEP(a)
    KEEP(order)

    allocate(moved(-1:3), source=2.5)
    message = ''
    allocate(moved(2), stat=stat, errmsg=message)
    KEEP(stat + min(len_trim(message), 1) + lbound(moved, one) + moved)
    call move_alloc(grown, moved)
    allocate(grown, mold=moved)
    KEEP(size(grown, one) + moved(:2))
    allocate(p(2:5))
    q => p
    KEEP(merge(1, 0, [associated(p, q), associated(p, q(3:)), is_contiguous(a(::2 * one, :))]))
    deallocate(p)
    deallocate(p, stat=stat)
    KEEP(stat)
    call describe(list, sheet)
  end subroutine

  subroutine negate(x, n)
    !$omp declare target
    integer :: n
    real :: x(n)
    x = -x
  end subroutine

  subroutine describe(list, any_rank)
    !$omp declare target
    type(result_list) :: list
    real :: any_rank(..)
    KEEP(size(any_rank) + shape(any_rank) + 10 * lbound(any_rank) + 100 * ubound(any_rank))
  end subroutine

  subroutine reduce(list, one, a)
    !$omp declare target
    type(result_list) :: list
    integer :: one, two
    real :: a(3, 4)
    integer(2) :: whole(3, 4)
    complex :: z(3, 4)
    logical :: mask(3, 4)

    two = one + 1
    whole = int(a, 2)
    z = cmplx(a, 1)
    mask = a > 3
    mask(:, 2) = .false.
    KEEP(sum(a, two, mask))
    KEEP(product(whole, one))
    KEEP(aimag(product(z, one) + sum(z, one)))
    KEEP(norm2(a) + norm2(a, one))
    KEEP(norm2(a * 1e30))
    KEEP(iall(whole, mask) + iany(whole, one) + iparity(whole))
    KEEP(count(mask, one, 1))
    KEEP(merge(1, 0, [any(mask, one), all(a > -4, two), parity(mask), parity(mask, two)]))
    KEEP(maxval(a, one, mask))
    KEEP(minval(whole, one, mask))
    KEEP(minloc(a, two, mask))
    KEEP(maxloc(whole / 4, back=.true.))
    KEEP(findloc(a, 4) + 10 * findloc(z, (-1.0, 1.0)) + 100 * findloc(whole, 2.5))
    KEEP(findloc(mask, .true., one, back=.true.))
  end subroutine

  subroutine transform(list, one, a)
    !$omp declare target
    type(result_list) :: list
    integer :: one
    real :: a(3, 4)

    KEEP(pack(a(:, 1), a(:, 1) > 0, a(1, :)))
    KEEP(unpack(a(1, :), a > 5, -a))
    KEEP(spread(a(:2, :2), one + 1, 3))
    KEEP(cshift(a, [1, -6, 0], one + 1))
    KEEP(eoshift(a, -1, dim=one))
    KEEP(eoshift(a, [1, -2, 5], a(:, 1), one + 1))
    KEEP(reshape(a(:2, :), [2, 3, 2], [0.5, 1.5], [2, 3, one]))
    KEEP(transfer(a(1, :2), [0_2]))
  end subroutine

  subroutine compute(list, one)
    !$omp declare target
    type(result_list) :: list
    integer :: one, i
    real :: a(3, 4)

    a = reshape([(modulo(5 * i, 13) - 4, i = 1, 12)], [3, 4])
    call reduce(list, one, a)
    call transform(list, one, a)
    call assign(list, one, a)
  end subroutine
end module

#include "Inputs/compare_cases.inc"
