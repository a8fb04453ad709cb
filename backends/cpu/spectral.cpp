// Hermitian eigenproblems and the SVD. LAPACK finds their vectors fastest by divide and conquer,
// which gives up on a few matrices. Those are solved again by QR iteration.
#include "spectral.hpp"

#include "libraries.hpp"

namespace plinalg::cpu {
namespace {

// The sizes are LAPACK's documented least. Its own answers lose digits in single precision.
template <class T>
lapack_int syevd(const ops::Syevd& op) {
  const Index n = op.a.rows;
  const bool vectors = op.vectors == Vectors::compute;
  const Index reals = vectors ? 1 + 6 * n + 2 * n * n : 2 * n + 1;
  const Index integers = vectors ? 3 + 5 * n : 1;
  const Item<T> a = op.a.as<T>();
  const auto solve = [&](auto... workspace) {
    return PLINALG_LAPACK_AS(T, syevd, heevd)(
        LAPACK_COL_MAJOR, vectors ? 'V' : 'N', letter_of(op.triangle), n, a.data, op.a.ld(),
        data<Real<T>>(op.values), workspace...,
        scratch<lapack_int>(Scratch::integer_work, integers), integers);
  };
  if constexpr (ComplexElement<T>) {
    auto* real_work = scratch<Real<T>>(Scratch::real_work, reals);
    // Beyond the least, the back-transformation needs room to work in blocks.
    constexpr Index block = 64;
    return with_workspace<T>(
        [&](T* work, lapack_int length) { return solve(work, length, real_work, reals); },
        vectors ? n * (n + 2) + block * (n + block + 1) : n + 1, n);
  } else {
    return with_workspace<T>(solve, reals);
  }
}

/// `with_workspace`, for a routine whose complex form also takes `reals` real numbers.
template <class T, class Routine>
lapack_int with_workspaces(Routine routine, Index reals, Index spare) {
  if constexpr (ComplexElement<T>) {
    auto* real_work = scratch<Real<T>>(Scratch::real_work, reals);
    return with_workspace<T>(
        [&](T* work, lapack_int length) { return routine(work, length, real_work); }, 1, spare);
  } else {
    return with_workspace<T>(routine);
  }
}

template <class T>
lapack_int syev(const ops::Syevd& op) {
  const auto solve = [&](auto... workspace) {
    return PLINALG_LAPACK_AS(T, syev, heev)(LAPACK_COL_MAJOR, 'V', letter_of(op.triangle),
                                            op.a.rows, data<T>(op.a), op.a.ld(),
                                            data<Real<T>>(op.values), workspace...);
  };
  return with_workspaces<T>(solve, 3 * op.a.rows, op.a.rows);
}

char svd_job(const ops::Gesvd& op) {
  const bool full = op.u.cols == op.a.rows && op.vh.rows == op.a.cols;
  return !op.u.present() ? 'N' : full ? 'A' : 'S';
}

template <class T>
lapack_int gesdd(const ops::Gesvd& op) {
  const Index small = std::min(op.a.rows, op.a.cols);
  const Index large = std::max(op.a.rows, op.a.cols);
  const char job = svd_job(op);
  const auto solve = [&](auto... workspace) {
    return PLINALG_LAPACK(T, gesdd)(LAPACK_COL_MAJOR, job, op.a.rows, op.a.cols, data<T>(op.a),
                                    op.a.ld(), data<Real<T>>(op.values), data<T>(op.u), op.u.ld(),
                                    data<T>(op.vh), op.vh.ld(), workspace...,
                                    scratch<lapack_int>(Scratch::integer_work, 8 * small));
  };
  const Index reals = small * (job == 'N' ? 7 : std::max(5 * small + 7, 2 * (large + small) + 1));
  return with_workspaces<T>(solve, reals, large);
}

template <class T>
lapack_int gesvd(const ops::Gesvd& op) {
  const char job = svd_job(op);
  const auto solve = [&](auto... workspace) {
    return PLINALG_LAPACK(T, gesvd)(LAPACK_COL_MAJOR, job, job, op.a.rows, op.a.cols, data<T>(op.a),
                                    op.a.ld(), data<Real<T>>(op.values), data<T>(op.u), op.u.ld(),
                                    data<T>(op.vh), op.vh.ld(), workspace...);
  };
  return with_workspaces<T>(solve, 5 * op.values.rows, std::max(op.a.rows, op.a.cols));
}

/// What LAPACK may destroy. With vectors, A itself is kept for a second attempt.
Operand working_copy(const Operand& a, bool vectors) {
  return vectors ? scratch_copy(a, Scratch::matrix) : padded(a, Scratch::matrix);
}

}  // namespace

template <>
void run(const ops::Syevd& op) {
  const Operand vectors = op.vectors == Vectors::compute ? op.a : Operand{};
  decompose(op.a, ops::part_of(op.triangle), op.status, {op.values, vectors},
            [&]<class T>(Type<T>) {
              const Item<T> a = op.a.as<T>();
              for (Index i = 0; i < a.rows; ++i) a(i, i) = std::real(a(i, i));
              ops::Syevd safe = op;
              safe.a = working_copy(op.a, vectors.present());
              lapack_int info = syevd<T>(safe);
              if (!vectors.present()) return info;
              if (info != 0 || !all_finite(safe.a)) {
                run(ops::Copy{op.a, safe.a});
                info = syev<T>(safe);
              }
              unpad(safe.a, op.a);
              return info;
            });
}

template <>
void run(const ops::Gesvd& op) {
  if (op.a.empty()) {
    for (const Operand& basis : {op.u, op.vh}) {
      run(ops::Fill{Operand::from_number(0, op.a.type), Operand::from_number(1, op.a.type), basis});
    }
  }
  decompose(op.a, ops::Part::all, op.status, {op.values, op.u, op.vh}, [&]<class T>(Type<T>) {
    const ops::Gesvd safe{working_copy(op.a, op.u.present()), op.values,
                          padded(op.u, Scratch::left), padded(op.vh, Scratch::right)};
    lapack_int info = gesdd<T>(safe);
    if (op.u.present() && (info != 0 || !all_finite(safe.u) || !all_finite(safe.vh))) {
      run(ops::Copy{op.a, safe.a});
      info = gesvd<T>(safe);
    }
    unpad(safe.u, op.u);
    unpad(safe.vh, op.vh);
    return info;
  });
}

}  // namespace plinalg::cpu
