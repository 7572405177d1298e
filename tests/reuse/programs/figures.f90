! SPDX-License-Identifier: MIT
! Loop nests with known carriers and fragmentation. The sizes are unknown to the compiler.
module nests
  implicit none
contains
  subroutine across(a, b, n, m)
    integer :: n, m, i, j
    double precision :: a(n, m), b(n, m)
    do i = 1, n ! across: outer
      do j = 1, m ! across: inner
        a(i, j) = a(i, j) + b(i, j)
      end do
    end do
  end subroutine

  subroutine along(a, b, n, m)
    integer :: n, m, i, j
    double precision :: a(n, m), b(n, m)
    do j = 1, m ! along: outer
      do i = 1, n ! along: inner
        a(i, j) = a(i, j) + b(i, j)
      end do
    end do
  end subroutine

  subroutine halves(a, b, n, m, k, l)
    integer :: n, m, k, l, i, j
    double precision :: a(n, m, *), b(n, m)
    do i = 1, n, 4
      do j = 1, m ! halves: inner
        a(i + 1, j, k) = a(i, j, k) + b(i, j) - b(i + 1, j)
        a(i + 3, j, l) = a(i + 2, j, l) + b(i + 2, j) - b(i + 3, j)
      end do
    end do
  end subroutine
end module

program figures
  use nests
  implicit none
  double precision :: a(40, 700, 2), b(40, 700)
  integer, volatile :: n = 40, m = 700, k = 1, l = 2
  save a, b
  call across(a, b, n, m)
  call along(a, b, n, m)
  call halves(a, b, n, m, k, l)
  print *, a(n, m, k), a(n, m, l)
end program
