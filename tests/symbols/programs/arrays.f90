! SPDX-License-Identifier: MIT
! Writes once to each page of a COMMON block, of module arrays and of a local allocatable.
module fields
  real(8) :: pressure(512, 30)
  real(8), allocatable :: density(:, :)
contains
  subroutine touch(assumed)
    real(8), volatile :: assumed(:, :)
    assumed(256, :) = 1
  end subroutine
end module

program arrays
  use fields
  real(8) :: x(512, 10), y(512, 20)
  common /mesh/ x, y
  real(8), allocatable :: work(:, :)
  allocate(density(512, 40))
  allocate(work(512, 50))
  call touch(x)
  call touch(y)
  call touch(pressure)
  call touch(density)
  call touch(work)
end program
