! SPDX-License-Identifier: MIT
! An automatic array, a local one, and one that is private to each of two threads.
module store
  integer :: private_counts(3000)
  !$omp threadprivate(private_counts)
contains
  subroutine touch(values, n)
    integer :: n, i
    integer, volatile :: values(n)
    do i = 1, n
      values(i) = i
    end do
  end subroutine

  subroutine solve(n)
    integer :: n
    integer :: work(n)
    integer :: fixed(2000)
    call touch(work, n)
    call touch(fixed, 2000)
  end subroutine
end module

program automatic
  use store
  call solve(1000 + command_argument_count())
  !$omp parallel num_threads(2)
  call touch(private_counts, 3000)
  !$omp end parallel
end program
