! Where the default integer has 64 bits, so have the numbers of teams and threads.
! BUILD: %fc -O2 -fdefault-integer-8 %s -o %exe
! RUN: passes %exe
program wide_integers
  use omp_lib
  implicit none
  integer :: sizes(2), teams, threads, total, i
  logical :: on_host
  sizes = [1, 2]
  teams = 0; threads = 0; total = 0; on_host = .false.
  !$omp target teams distribute parallel do NUM_TEAMS (sizes(1) + &
  !$omp& 1) thread_limit(max(sizes(2), 4)) num_threads(3) &
  !$omp reduction(max: teams, threads) reduction(+: total) reduction(.or.: on_host)
  do i = 1, 100
    teams = omp_get_num_teams()
    threads = omp_get_num_threads()
    total = total + i
    on_host = omp_is_initial_device()
  end do
  if (on_host .or. teams > 2 .or. threads > 3 .or. total /= 5050) error stop 1
  print '(a)', 'PASS'
end program
