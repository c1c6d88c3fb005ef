! The Fortran kernels, called like those of kernels.c.

! KERNEL(f_axpby, double, 3, none)
function f_axpby(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 8
  include 'arguments.inc'
  r = 0
  do i = 1, n
    a(i) = 0.3d0*b(i) + 0.7d0*c(i)
  end do
end function

! KERNEL(f_norm, float, 1, none)
function f_norm(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 4
  include 'arguments.inc'
  real(wp) :: s
  r = 0
  s = 0
  do i = 1, n
    s = s + abs(a(i) - 1)
  end do
  r = s
end function

! KERNEL(f_array_syntax, float, 4, none)
function f_array_syntax(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 4
  include 'arguments.inc'
  r = 0
  a = b*c + d*(b - c)
end function

! KERNEL(f_gas, double, 4, none)
function f_gas(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 8
  include 'arguments.inc'
  real(wp) :: v
  r = 0
  do i = 1, n
    v = 1/c(i)
    a(i) = 0.4d0*c(i)*d(i)
    b(i) = sqrt(v*v*(a(i)*0.4d0*c(i) + d(i)))
  end do
end function

! KERNEL(f_seven_point, double, 2, none)
function f_seven_point(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 8
  include 'arguments.inc'
  integer :: m
  r = 0
  m = int(real(n)**(1.0/3))
  call sweep(m, a, b)
contains
  subroutine sweep(m, u, v)
    integer :: m, i, j, k
    real(wp) :: u(m, m, m), v(m, m, m)
    do k = 2, m - 1
      do j = 2, m - 1
        do i = 2, m - 1
          u(i,j,k) = 0.4d0*v(i,j,k) + 0.1d0*(v(i-1,j,k) + v(i+1,j,k) + v(i,j-1,k) + v(i,j+1,k) &
                                             + v(i,j,k-1) + v(i,j,k+1))
        end do
      end do
    end do
  end subroutine
end function

! KERNEL(f_wave, float, 3, none)
function f_wave(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 4
  include 'arguments.inc'
  integer :: m
  r = 0
  m = int(sqrt(real(n)))
  call sweep(m, a, b, c)
contains
  subroutine sweep(m, u, v, w)
    integer :: m, i, j
    real(wp) :: u(m, m), v(m, m), w(m, m)
    do j = 2, m - 1
      do i = 2, m - 1
        u(i,j) = 2*v(i,j) - w(i,j) + 0.1*(v(i-1,j) + v(i+1,j) + v(i,j-1) + v(i,j+1) - 4*v(i,j))
      end do
    end do
  end subroutine
end function

! KERNEL(f_upwind, double, 3, none)
function f_upwind(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 8
  include 'arguments.inc'
  r = 0
  do i = 2, n - 1
    if (c(i) > 0) then
      a(i) = c(i)*(b(i) - b(i-1))
    else
      a(i) = c(i)*(b(i+1) - b(i))
    end if
  end do
end function

! KERNEL(f_tridiagonal, double, 3, none)
function f_tridiagonal(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 8
  include 'arguments.inc'
  r = 0
  do i = 2, n
    a(i) = b(i)/(4 - c(i)*a(i-1))
  end do
end function

! KERNEL(f_time_step, double, 3, none)
function f_time_step(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 8
  include 'arguments.inc'
  real(wp) :: s
  r = 0
  s = 1d9
  do i = 1, n
    s = min(s, a(i)/(abs(b(i)) + c(i)))
  end do
  r = s
end function

! KERNEL(f_columns, double, 1, none)
function f_columns(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 8
  include 'arguments.inc'
  integer :: m, j
  r = 0
  m = int(sqrt(real(n))) - 1
  do j = 1, m
    do i = 1, m
      a(i) = a(i) + 1d-6*a(j*m + i)
    end do
  end do
end function

! KERNEL(f_edges, double, 2, near)
function f_edges(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 8
  include 'arguments.inc'
  r = 0
  do i = 1, n - 1
    a(i) = 0.5d0*(b(index(i) + 1) - b(index(i + 1) + 1))**2
  end do
end function

! KERNEL(f_limiter, float, 3, none)
function f_limiter(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 4
  include 'arguments.inc'
  r = 0
  do i = 1, n
    a(i) = sign(1.0, b(i) - 1)*max(0.0, min(abs(b(i) - 1), 2*abs(c(i) - 1)))
  end do
end function

! KERNEL(f_sine, float, 2, none)
function f_sine(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 4
  include 'arguments.inc'
  r = 0
  do i = 1, n
    a(i) = 2*sin(b(i))
  end do
end function

! KERNEL(f_seidel, double, 1, none)
function f_seidel(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 8
  include 'arguments.inc'
  r = 0
  do i = 2, n - 1
    a(i) = 0.5d0*(a(i-1) + a(i+1))
  end do
end function

! KERNEL(f_energy, double, 4, none)
function f_energy(n, a, b, c, d, index) result(r) bind(c)
  integer, parameter :: wp = 8
  include 'arguments.inc'
  real(wp) :: mass, kinetic
  r = 0
  mass = 0
  kinetic = 0
  do i = 1, n
    mass = mass + a(i)*b(i)
    kinetic = kinetic + 0.5d0*a(i)*b(i)*(c(i)**2 + d(i)**2)
  end do
  r = mass + kinetic
end function
