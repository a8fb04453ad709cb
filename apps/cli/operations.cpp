#include "operations.hpp"

namespace plinalg::cli {

const std::vector<Operation>& operations() {
  constexpr ExtraOutput vectors{"--vectors", "Write the eigenvectors, as columns"};
  // clang-format off
  static const std::vector<Operation> all = {
      {Kind::matmul, "matmul", "Multiply A by B",
       Needs::anything, SecondInput::cols_of_a, {},
       "A.mtx B.npy --backend cuda-kernels --verify -o C.npy"},
      {Kind::matmul, "spmv", "Multiply a sparse A by the vectors B, never making A dense",
       Needs::anything, SecondInput::cols_of_a, {},
       "A.mtx x.csv --format ell -o y.csv", true},
      {Kind::solve, "solve", "Solve A X = B for a square A",
       Needs::square, SecondInput::rows_of_a, {},
       "A.mtx b.csv -o x.csv"},
      {Kind::lstsq, "lstsq", "Find the X of least norm that minimizes |A X - B|",
       Needs::anything, SecondInput::rows_of_a, {},
       "design.csv y.csv -o coefficients.csv"},
      {Kind::inv, "inv", "Invert A",
       Needs::square, SecondInput::none, {},
       "A.npy --dtype f32 -o inverse.npy"},
      {Kind::det, "det", "Give the determinant of A",
       Needs::square, SecondInput::none, {},
       "A.mtx --log"},
      {Kind::cholesky, "cholesky", "Factor a positive definite A = L L^H; the result is L",
       Needs::hermitian, SecondInput::none, {},
       "A.mtx -o L.npy"},
      {Kind::lu, "lu", "Factor P A = L U; the result is U, with L below its diagonal",
       Needs::anything, SecondInput::none,
       {{"--l", "Write L, with its unit diagonal"}, {"--u", "Write U"},
        {"--p", "Write the permutation matrix P"}},
       "A.mtx -o LU.npy --l L.npy --u U.npy --p P.npy"},
      {Kind::qr, "qr", "Factor A = Q R; the result is R",
       Needs::anything, SecondInput::none,
       {{"--q", "Write Q"}, {"--pivot", "Take the longest column first, and write the columns' order"}},
       "A.csv -o R.csv --q Q.csv"},
      {Kind::eigh, "eigh", "Give the eigenvalues of a symmetric or Hermitian A, ascending",
       Needs::hermitian, SecondInput::none, {vectors},
       "A.mtx -o values.csv --vectors vectors.npy"},
      {Kind::eig, "eig", "Give the complex eigenvalues of a square A",
       Needs::square, SecondInput::none, {vectors},
       "A.mtx --vectors vectors.npy"},
      {Kind::svd, "svd", "Factor A = U diag(s) V^H; the result is s, descending",
       Needs::anything, SecondInput::none, {{"--u", "Write U"}, {"--vh", "Write V^H"}},
       "A.npy -o s.csv --u U.npy --vh Vh.npy"},
      {Kind::polar, "polar", "Factor A = U P with P positive semidefinite; the result is U",
       Needs::anything, SecondInput::none, {{"--p", "Write P"}},
       "A.npy -o U.npy --p P.npy"},
      {Kind::expm, "expm", "Give the matrix exponential of A",
       Needs::square, SecondInput::none, {},
       "rates.csv -o transitions.csv"},
      {Kind::powm, "sqrtm", "Give the square root of a positive semidefinite A",
       Needs::hermitian, SecondInput::none, {},
       "covariance.csv -o root.csv", false, 0.5},
      {Kind::powm, "invsqrtm", "Give the inverse square root of a positive definite A",
       Needs::hermitian, SecondInput::none, {},
       "overlap.npy -o X.npy", false, -0.5},
      {Kind::powm, "powm", "Give a power of a symmetric or Hermitian A",
       Needs::hermitian, SecondInput::none, {},
       "A.npy --exponent -0.25 -o X.npy"},
      {Kind::logm, "logm", "Give the logarithm of a positive definite A",
       Needs::hermitian, SecondInput::none, {},
       "A.npy -o log.npy"},
  };
  // clang-format on
  return all;
}

}  // namespace plinalg::cli
