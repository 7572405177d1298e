! SPDX-License-Identifier: MIT
! Allocations in Fortran. harness.py explains the marks in the comments.
module fields
  implicit none
  type grid
    integer :: cells
    real, allocatable :: rho(:), flux(:)
  end type
  real, allocatable :: pressure(:)
  integer, volatile :: n = 8000
contains
  subroutine set_up(g)
    type(grid), intent(inout) :: g
    allocate(g%rho(n), g%flux(n + 1)) ! ==> g%rho | g%flux
    g%rho = 1
    g%flux = 2
  end subroutine

  subroutine provide(array)
    real, allocatable, intent(inout) :: array(:)
    allocate(array(n))
  end subroutine

  subroutine smooth(m)
    integer, intent(in) :: m
    real :: work(m) ! => work
    call random_number(work)
    print *, sum(work)
  end subroutine
end module

program sites
  use fields
  implicit none
  type(grid) :: g
  real, allocatable :: u(:), V(:, :), w(:), given(:)
  integer :: status
  allocate(pressure(n)) ! ==> pressure
  ALLOCATE (u(n), & ! a comment, with allocate(z(1))
            V(n, 2), &
          & w(3*n), stat=status) ! => u | V | w
  call set_up(g)
  call provide(given) ! => given
  call smooth(n)
  call random_number(pressure)
  call random_number(u)
  call random_number(v)
  call random_number(w)
  call random_number(given)
  print *, sum(pressure), sum(u), sum(v), sum(w), sum(g%rho), sum(g%flux), sum(given)
end program
