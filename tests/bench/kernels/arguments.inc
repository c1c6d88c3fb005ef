integer(8), value :: n
real(wp) :: a(n), b(n), c(n), d(n)
integer :: index(n), i
real(8) :: r
