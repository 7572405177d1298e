! SPDX-License-Identifier: MIT
! Holds derived types in each way that Fortran has. Every element's `hot` is written.
module shapes
  implicit none
  integer, parameter :: count = 40
  type wide
    real(8) :: before(512)
    integer(8) :: mark
    real(8) :: after(512)
  end type
  type cell
    integer :: id
    character(len=6) :: label
    type(wide) :: hot
  end type
  type link
    type(link), pointer :: next
    type(wide) :: hot
  end type
  type mesh
    real(8), allocatable :: weights(:)
    type(cell), allocatable :: cells(:, :)
    integer :: rank
  end type
  type(cell), allocatable :: in_module(:)
  type(cell) :: fixed(count)
  type(mesh) :: grid
  type(link), pointer :: head => null()
contains
  subroutine touch(cells)
    type(cell), volatile :: cells(count)
    integer :: i
    do i = 1, count
      cells(i)%hot%mark = 1
    end do
  end subroutine
end module

program derived
  use shapes
  implicit none
  type(cell), allocatable :: local(:)
  type(link), pointer, volatile :: fresh
  integer :: i
  allocate(local(count), in_module(count))
  allocate(Grid%Cells(count / 4, 4))
  allocate(grid%weights(100000))
  grid%weights = 1
  call touch(local)
  call touch(in_module)
  call touch(fixed)
  call touch(grid%cells)
  do i = 1, count
    allocate(fresh)
    fresh%next => head
    fresh%hot%mark = 1
    head => fresh
  end do
end program
