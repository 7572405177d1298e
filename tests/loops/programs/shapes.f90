! SPDX-License-Identifier: MIT
! Marked like shapes.c.
subroutine relax(a, b, n)
  integer :: n, i, j
  real :: a(n, n), b(n, n)
  columns: do j = 2, n - 1                  ! loop columns
    do i = 2, n - 1                         ! loop cells
      a(i, j) = b(i - 1, j) + b(i + 1, j)   ! in columns cells
    end do                                  ! end cells
    a(1, j) = 0                             ! in columns
  end do columns                            ! end columns
end subroutine

subroutine labelled(a, next, n)
  integer :: n, i, next(n)
  real :: a(n)
  DO 10 i = 1, n                            ! loop old
    a(i) = 2 * a(i)                         ! in old
10 CONTINUE                                 ! end old
  i = 1
  do while (i > 0)                          ! loop links
    i = next(i)                             ! in links, chases
  enddo                                     ! end links
  n = i
end subroutine

program shapes
end program
