! The eigenvalues of a stack of symmetric matrices, through plinalg.h.
program eigenvalues
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: f64 = 2, col_major = 0, host = 0, hermitian = -1
  interface
    integer(c_int) function plinalg_create_context(backend, context) bind(c)
      import
      character(kind=c_char), intent(in) :: backend(*)
      type(c_ptr), intent(out) :: context
    end function
    integer(c_int) function plinalg_stack(data, type, count, rows, cols, order, location, view) bind(c)
      import
      type(c_ptr), value :: data
      integer(c_int), value :: type, order, location
      integer(c_int64_t), value :: count, rows, cols
      type(c_ptr), intent(out) :: view
    end function
    integer(c_int) function plinalg_eigh(context, a, triangle, values, vectors) bind(c)
      import
      type(c_ptr), value :: context, a
      integer(c_int), value :: triangle
      type(c_ptr), intent(out) :: values
      type(c_ptr), intent(out), optional :: vectors
    end function
    integer(c_int) function plinalg_download(context, a, data, type, capacity, order) bind(c)
      import
      type(c_ptr), value :: context, a
      real(c_double), intent(out) :: data(*)
      integer(c_int), value :: type, order
      integer(c_int64_t), value :: capacity
    end function
    subroutine plinalg_destroy(array) bind(c)
      import
      type(c_ptr), value :: array
    end subroutine
    subroutine plinalg_destroy_context(context) bind(c)
      import
      type(c_ptr), value :: context
    end subroutine
  end interface

  integer(c_int64_t), parameter :: n = 2, count = 2
  real(c_double), target :: matrices(n, n, count) = reshape([2, 1, 1, 2, 5, 0, 0, 4], [n, n, count])
  real(c_double) :: found(n, count)
  type(c_ptr) :: context, a, values

  call check(plinalg_create_context("auto" // c_null_char, context))
  call check(plinalg_stack(c_loc(matrices), f64, count, n, n, col_major, host, a))
  call check(plinalg_eigh(context, a, hermitian, values))
  call check(plinalg_download(context, values, found, f64, n * count, col_major))
  print '("values =", *(1x, f3.1))', found

  call plinalg_destroy(values)
  call plinalg_destroy(a)
  call plinalg_destroy_context(context)

contains

  subroutine check(code)
    integer(c_int), intent(in) :: code
    if (code /= 0) error stop code
  end subroutine
end program
