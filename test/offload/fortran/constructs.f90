! Each way of sharing a loop runs every iteration once, and the other constructs work in a region.
! UNSUPPORTED: rusticl
! WHY: Rusticl has no 64-bit atomics, which the heap needs.
include 'Inputs/checks.inc'

program constructs
  use checks
  implicit none
  call schedules(203)
  call schedules(0)
  call nests(5, 7)
  call bounds_on_device()
  call last_values(37)
  call synchronisation(40)
  call finish()
contains
  subroutine schedules(n)
    integer, intent(in) :: n
    integer :: runs(n), team(n), thread(n), share, i, j
    runs = 0
    !$omp target teams distribute parallel do schedule(static, 1) num_teams(2)
    do i = 1, n
      runs(i) = runs(i) + 1
    end do
    !$omp target teams distribute parallel do schedule(dynamic, 3) num_teams(2)
    do i = n, 1, -1
      runs(i) = runs(i) + 10
    end do
    !$omp target teams distribute parallel do dist_schedule(static, 16) schedule(static, 5) &
    !$omp num_teams(2) map(from: team)
    do i = 1, n
      runs(i) = runs(i) + 100
      team(i) = omp_get_team_num() - mod((i - 1) / 16, omp_get_num_teams())
    end do
    call check('dist_schedule', all(team == 0))
    !$omp target teams distribute dist_schedule(static, 7)
    do i = 1, n
      runs(i) = runs(i) + 1000
    end do
    !$omp target parallel do schedule(static) num_threads(4) if(parallel: n > 1) map(from: thread)
    do i = 1, n
      runs(i) = runs(i) + 10000
      thread(i) = omp_get_thread_num()
    end do
    call check('schedule(static)', all(thread(2:) >= thread(:n - 1)))
    !$omp target teams loop private(share)
    do i = 1, n
      share = 0
      !$omp loop bind(parallel) reduction(+: share)
      do j = 1, 4
        share = share + 25000
      end do
      runs(i) = runs(i) + share
    end do
    call check('iterations', all(runs == 111111))
  end subroutine

  subroutine nests(n, m)
    integer, intent(in) :: n, m
    integer :: cell(n, -m:m, 3), want(n, -m:m, 3), i, j
    integer(8) :: k
    cell = 0
    want = 0
    !$omp target teams distribute parallel do collapse(3)
    do k = 3, 1, -2
      do j = -m, m, 3
        do i = 2, n
          cell(i, j, k) = cell(i, j, k) + i + 10 * j + 1000 * int(k)
        end do
      end do
    end do
    forall (k = 1:3:2, j = -m:m:3, i = 2:n) want(i, j, k) = i + 10 * j + 1000 * int(k)
    call check('collapse', all(cell == want))
  end subroutine

  ! The host's copies of these bounds are stale.
  subroutine bounds_on_device()
    integer, allocatable :: counts(:)
    integer :: n, total, i, cells(3), limit
    common /grid/ cells, limit
    n = 2
    counts = [1, 1]
    total = 0
    !$omp target data map(to: n, counts)
    !$omp target map(n)
    n = 9
    counts(2) = 3
    !$omp end target
    !$omp target teams distribute parallel do map(to: n) reduction(+: total)
    do i = counts(2), n + size(counts)
      total = total + 1
    end do
    !$omp end target data
    call check('bounds', total == 9)
    limit = 3
    !$omp target teams distribute parallel do map(from: cells)
    do i = 1, limit
      cells(i) = i
    end do
    call check('a bound in a common block', all(cells == [1, 2, 3]))
  end subroutine

  subroutine last_values(n)
    integer, intent(in) :: n
    integer :: i, last, next, order(n)
    next = 0
    !$omp target parallel do lastprivate(last) map(from: last)
    do i = 1, n
      last = 2 * i
    end do
    call check('lastprivate', last == 2 * n)
    !$omp target parallel do simd linear(last: 3) map(last)
    do i = 1, n
      last = last + 3
    end do
    call check('linear', last == 5 * n)
    !$omp target parallel do ordered schedule(dynamic) num_threads(4) map(next) map(from: order)
    do i = 1, n
      !$omp ordered
      next = next + 1
      order(next) = i
      !$omp end ordered
    end do
    call check('ordered', all(order == [(i, i = 1, n)]))
  end subroutine

  subroutine synchronisation(n)
    integer, intent(in) :: n
    integer :: i, guarded, most, parts(4), first(n), second(n)
    real :: total, least
    complex(dp) :: z
    guarded = 0
    most = 0
    total = 0
    least = 100
    z = 0
    !$omp target teams distribute parallel do map(guarded, most, total, least, z) num_teams(1)
    do i = 1, n
      !$omp critical
      guarded = guarded + i
      !$omp end critical
      !$omp atomic
      total = total + i
      !$omp atomic
      most = max(most, i)
      !$omp atomic
      least = min(real(i), least)
      !$omp atomic
      z = z + (1, 2)
    end do
    call check('critical', guarded == n * (n + 1) / 2)
    call check('atomic', total == guarded .and. most == n .and. least == 1 .and. z == n * (1, 2))

    parts = 0
    !$omp target parallel num_threads(4) map(from: first, second)
    !$omp do
    do i = 1, n
      first(i) = i
    end do
    !$omp do
    do i = 1, n
      second(i) = first(n + 1 - i)
    end do
    !$omp end do nowait
    !$omp sections
    parts(1) = parts(1) + 1
    !$omp section
    parts(2) = parts(2) + 2
    !$omp end sections
    !$omp single
    !$omp task shared(parts)
    parts(3) = parts(1) + parts(2)
    !$omp end task
    !$omp taskwait
    !$omp task shared(parts) firstprivate(n)
    parts(4) = parts(3) + n * omp_get_level()
    !$omp end task
    !$omp end single
    !$omp end target parallel
    call check('the barrier of a loop', all(second == [(i, i = n, 1, -1)]))
    !$omp target map(from: first)
    !$omp taskloop num_tasks(4) firstprivate(most) shared(first)
    do i = 1, n
      most = most + 1
      first(i) = most - n
    end do
    !$omp end target
    call check('taskloop', all(first == [(1 + mod(i - 1, n / 4), i = 1, n)]))
    call check('sections and tasks', all(parts == [1, 2, 3, 3 + n]))
  end subroutine
end program
