! As team_waits.c, for what Fortran reaches by other names or other code.
program team_waits
  use omp_lib
  use iso_c_binding
  implicit none
  interface
    subroutine usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end subroutine
  end interface
  double precision :: work_s(0:1), begin
  integer(omp_lock_kind) :: lock
  integer(omp_nest_lock_kind) :: nest_lock
  integer :: length

  call omp_init_lock(lock)
  call omp_init_nest_lock(nest_lock)
  work_s = 0
  begin = omp_get_wtime()
  !$omp parallel num_threads(2) private(length)
  !$omp single
  call work(40)
  length = 40
  !$omp end single copyprivate(length)
  call omp_set_lock(lock)
  call work(length)
  call omp_unset_lock(lock)
  !$omp barrier
  call omp_set_nest_lock(nest_lock)
  call work(length)
  call omp_unset_nest_lock(nest_lock)
  !$omp end parallel
  print *, "MAIN_", omp_get_wtime() - begin, sum(work_s) / 2
contains
  subroutine work(milliseconds)
    integer, intent(in) :: milliseconds
    double precision :: start
    start = omp_get_wtime()
    call usleep(1000 * milliseconds)
    work_s(omp_get_thread_num()) = work_s(omp_get_thread_num()) + omp_get_wtime() - start
  end subroutine
end program
