! The tests find a loop's lines by the tags in the comments.
module stencil
contains
  subroutine relax(n, a, b)
    integer, intent(in) :: n
    real(8), intent(out) :: a(n, n)
    real(8), intent(in) :: b(0:n + 1, 0:n + 1)
    integer :: i, j
    do j = 1, n                                                          ! outermost
      do i = 1, n                                                        ! outermost innermost
        a(i, j) = b(i - 1, j) + b(i + 1, j) + b(i, j - 1) + b(i, j + 1)  ! outermost innermost
      end do
    end do
  end subroutine
end module

subroutine scale_row(n, a)
  integer, intent(in) :: n
  real(8), intent(inout) :: a(n, n)
  integer :: j
  do j = 1, n
    a(1, j) = 2 * a(1, j)
  end do
end subroutine
