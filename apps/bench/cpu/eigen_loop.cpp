#include <Eigen/Dense>

#include "arrays.hpp"

namespace plinalg::bench {
namespace {

template <HostRoutine Routine, int N>
void loop(HostArrays arrays) {
  using Square = Eigen::Matrix<double, N, N>;
  using Column = Eigen::Matrix<double, N, 1>;
  for (std::ptrdiff_t i = 0; i < arrays.count; arrays.pass(arrays.side_of(i++))) {
    const int n = arrays.side_of(i);
    Eigen::Map<Square> a(arrays.a, n, n);
    Eigen::Map<Column> b(arrays.b, n);
    if constexpr (Routine == HostRoutine::posv && N == Eigen::Dynamic) {
      Eigen::LLT<Eigen::Ref<Square>>(a).solveInPlace(b);
    } else if constexpr (Routine == HostRoutine::posv) {
      Eigen::LLT<Square>(a).solveInPlace(b);
    } else if constexpr (Routine == HostRoutine::solve) {
      Eigen::Map<Column>(arrays.x, n) = Eigen::PartialPivLU<Square>(a).solve(b);
    } else if constexpr (Routine == HostRoutine::gemm) {
      Eigen::Map<Square>(arrays.x, n, n).noalias() = a * Eigen::Map<Square>(arrays.b, n, n);
    } else if constexpr (Routine == HostRoutine::eigh) {
      const Eigen::SelfAdjointEigenSolver<Square> found(a);
      a = found.eigenvectors();
      b = found.eigenvalues();
    } else {
      const Eigen::JacobiSVD<Square> found(a, Eigen::ComputeFullU | Eigen::ComputeFullV);
      b = found.singularValues();
      Eigen::Map<Square>(arrays.x, n, n) = found.matrixU();
      Eigen::Map<Square>(arrays.y, n, n) = found.matrixV().transpose();
    }
  }
}

template <HostRoutine Routine, int... Sides>
void loop_if_among(const HostArrays& arrays) {
  const int side = arrays.sides != nullptr ? Eigen::Dynamic : arrays.side;
  ((arrays.routine == Routine && side == Sides ? loop<Routine, Sides>(arrays) : void()), ...);
}

}  // namespace

void plinalg_eigen_loop(HostArrays arrays) {
  loop_if_among<HostRoutine::posv, 3, 6, 12, 30, Eigen::Dynamic>(arrays);
  loop_if_among<HostRoutine::solve, 3, 12>(arrays);
  loop_if_among<HostRoutine::gemm, 6>(arrays);
  loop_if_among<HostRoutine::eigh, 3>(arrays);
  loop_if_among<HostRoutine::svd, 8>(arrays);
}

}  // namespace plinalg::bench
