! What each team or thread must have for itself. A race between them is also the sanitizer's to find.
! UNSUPPORTED: rusticl
! WHY: Rusticl has no 64-bit atomics, which the heap needs.
! BUILD: %fc -O2 -fdo-concurrent-to-openmp=device %s -o %exe
! BUILD: %fc -O2 -fdo-concurrent-to-openmp=device -fsanitize=offload %s -o %out/checked
! RUN: passes %exe && passes %out/checked
include 'Inputs/checks.inc'

program private
  use checks
  implicit none
  call loop_variables(40, 6)
  call concurrent_temporaries(70, 5)
  call copies_for_teams(9)
  call finish()
contains
  pure subroutine add_to(total, part)
    !$omp declare target
    integer, intent(inout) :: total
    integer, intent(in) :: part
    total = total + part
  end subroutine

  subroutine loop_variables(n, m)
    integer, intent(in) :: n, m
    integer :: sums(n), grid(n, m), i, j, k
    sums = 0; grid = 0
    !$omp target teams loop
    do i = 1, n
      do j = 1, m
        sums(i) = sums(i) + j
      end do
    end do
    !$omp target teams distribute num_teams(4)
    do i = 1, n
      do j = 1, m
        if (j > 3) exit
        call add_to(sums(i), j)
      end do
    end do
    call check('sequential loops', all(sums == m * (m + 1) / 2 + 6))
    !$omp target teams distribute num_teams(3)
    do i = 1, 4
      do j = 1, m
        !$omp parallel do
        do k = 1, n / 4
          grid(i + 4 * (k - 1), j) = j
        end do
      end do
    end do
    call check('one around a parallel loop', all(sum(grid, 2) == m * (m + 1) / 2))
    !$omp target map(from: j)
    !$omp parallel shared(j)
    !$omp single
    do j = 1, m
      if (grid(1, j) == 3) exit
    end do
    !$omp end single
    !$omp end parallel
    !$omp end target
    call check('one that is shared', j == 3)
  end subroutine

  subroutine concurrent_temporaries(n, m)
    integer, intent(in) :: n, m
    integer :: sums(n), pair(2), marks(4), total, found, i, j
    total = 0; pair = 0; marks = 0; found = 0; j = 0
    do concurrent (i = 1:n)
      total = i
      pair(1) = i
      pair(2) = 2 * i
      do j = 1, m
        call add_to(total, pair(1 + mod(j, 2)))
      end do
      sums(i) = total
      if (i <= 4) marks(i) = i
      if (i == n - 1) found = i
    end do
    call check('temporaries', all(sums == [(9 * i, i = 1, n)]))
    call check('what one iteration defines', found == n - 1 .and. all(marks == [1, 2, 3, 4]))
  end subroutine

  subroutine copies_for_teams(n)
    integer, intent(in) :: n
    type :: list
      integer, allocatable :: items(:)
    end type
    type(list) :: owner
    integer, allocatable :: single
    integer :: fixed(0:2), got(n), i
    owner%items = [1, 2]; single = 10; fixed = [0, 100, 0]
    !$omp target teams distribute parallel do num_teams(3) firstprivate(owner, single, fixed)
    do i = 1, n
      fixed(2) = i
      got(i) = owner%items(2) + single + fixed(1) + fixed(2)
    end do
    call check('firstprivate', all(got == [(112 + i, i = 1, n)]) .and. fixed(2) == 0)
  end subroutine
end program
