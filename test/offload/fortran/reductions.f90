! Reductions of each kind of variable, and private arrays.
! UNSUPPORTED: rusticl, sanitize
! WHY: Rusticl has no 64-bit atomics, which the heap needs. It reads a stale copy on purpose.
include 'Inputs/checks.inc'

program reductions
  use checks
  implicit none
  call scalars(300)
  call arrays(300, 5)
  call beyond_one_loop(300, 5)
  call private_arrays(300, 6)
  call loops_without_directives(50)
  call finish()
contains
  subroutine scalars(n)
    integer, intent(in) :: n
    integer :: i, bits
    integer(1) :: small
    real :: most
    complex :: z
    logical :: is_odd
    bits = 0
    small = 1
    most = -1
    z = (1, 1)
    is_odd = .false.
    !$omp target teams distribute parallel do num_teams(3) reduction(ieor: bits) &
    !$omp reduction(*: small) reduction(max: most) reduction(+: z) reduction(.neqv.: is_odd)
    do i = 1, n
      bits = ieor(bits, i)
      if (mod(i, 100) == 0) small = small * 2_1
      most = max(most, real(mod(7 * i, 100)))
      z = z + cmplx(1, -2)
      is_odd = is_odd .neqv. i > 1
    end do
    call check('scalars', bits == n .and. small == 8 .and. most == 99 .and. is_odd)
    call check('complex', z == cmplx(1 + n, 1 - 2 * n))
    !$omp target teams distribute reduction(+: bits)
    do i = 1, n
      bits = bits - 1
    end do
    call check('distribute', bits == 0)
  end subroutine

  subroutine arrays(n, m)
    integer, intent(in) :: n, m
    integer :: fixed(0:2, 2), automatic(m), i, j
    integer, allocatable :: allocated(:)
    fixed = 1
    automatic = 0
    allocate(allocated(-1:1), source=5)
    !$omp target teams distribute parallel do num_teams(3) reduction(+: fixed)
    do i = 1, n
      fixed(mod(i, 3), 1 + mod(i, 2)) = fixed(mod(i, 3), 1 + mod(i, 2)) + 1
    end do
    call check('an array', all(fixed == 1 + n / 6))
    !$omp target teams distribute parallel do num_teams(3) reduction(+: automatic, allocated)
    do i = 1, n
      automatic(1 + mod(i, m)) = automatic(1 + mod(i, m)) + 1
      allocated(mod(i, 3) - 1) = allocated(mod(i, 3) - 1) + 1
    end do
    !$omp target teams distribute reduction(+: automatic)
    do i = 1, 3
      !$omp simd reduction(+: automatic)
      do j = 1, n
        automatic(m) = automatic(m) + (i - 2) * j + 1
      end do
    end do
    automatic(m) = automatic(m) - 3 * n
    call check('arrays of run-time size', all(automatic == n / m) .and. all(allocated == 5 + n / 3))
  end subroutine

  subroutine beyond_one_loop(n, m)
    integer, intent(in) :: n, m
    integer :: teams, total, fixed(2), automatic(m), start(m), i
    complex(dp) :: z
    teams = 0; total = 5; fixed = 1; automatic = 1; start = 2; z = 0
    !$omp target teams num_teams(m) if(teams: n > 0) reduction(+: teams, z)
    if (omp_get_team_num() == 0) z = cmplx(omp_get_num_teams(), 1)
    teams = teams + 1
    !$omp end target teams
    call check('teams alone', z == cmplx(teams, 1))
    !$omp target map(total, fixed, automatic) firstprivate(start)
    !$omp teams num_teams(3) reduction(+: total, fixed) reduction(max: automatic)
    !$omp distribute parallel do reduction(+: total, fixed)
    do i = 1, n
      total = total + 1
      fixed(2) = fixed(2) + start(1)
    end do
    !$omp distribute
    do i = 1, n
      total = total + 2
      automatic(m) = max(automatic(m), i)
    end do
    !$omp end teams
    !$omp end target
    call check('two loops', total == 5 + 3 * n .and. all(fixed == [1, 1 + 2 * n]) .and. &
      automatic(1) == 1 .and. automatic(m) == n)
  end subroutine

  subroutine private_arrays(n, m)
    integer, intent(in) :: n, m
    integer :: sums(n), automatic(m), start(3), i, j
    integer, allocatable :: allocated(:)
    allocate(allocated(m))
    start = [1, 2, 3]
    !$omp target data map(to: start)
    start = [10, 20, 30]
    !$omp target teams distribute parallel do private(automatic, allocated) firstprivate(start)
    do i = 1, n
      do j = 1, m
        automatic(j) = i
        allocated(j) = j
      end do
      automatic = automatic(m:1:-1) + allocated
      sums(i) = sum(automatic) + start(2)
    end do
    !$omp end target data
    call check('private arrays', all(sums == [(m * i + m * (m + 1) / 2 + 20, i = 1, n)]))
  end subroutine

  subroutine loops_without_directives(n)
    integer, intent(in) :: n
    integer(8) :: total
    integer :: found, seen(n), i
    total = 4
    found = 0
    seen = 0
    !$omp target data map(seen)
    do concurrent (i = 1:n) reduce(+: total)
      total = total + i
      seen(i) = 1
      if (i == 7) found = i
    end do
    call check('do concurrent on the device', all(seen == 0))
    !$omp end target data
    call check('do concurrent', total == 4 + n * (n + 1) / 2 .and. found == 7 .and. all(seen == 1))
  end subroutine
end program

! BUILD: %fc -O2 -fdo-concurrent-to-openmp=device %s -o %exe
