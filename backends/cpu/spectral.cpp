#include "libraries.hpp"

namespace plinalg::cpu {
namespace {

namespace status = backend::status;

/// Runs `solve` on a finite A, writes the status, and fills a failed item's `outputs` with NaN.
template <class Solve>
void decompose(const Operand& a, ops::Part part, const Operand& codes,
               std::initializer_list<Operand> outputs, Solve solve) {
  std::int32_t code = all_finite(a, part) ? status::ok : status::not_finite;
  if (code == status::ok && !a.empty() && with_element(a.type, solve) != 0) {
    code = status::not_converged;
  }
  store<std::int32_t>(codes, code);
  if (code == status::ok) return;
  for (const Operand& output : outputs) fill_with_nan(output);
}

// The sizes are LAPACK's documented least. Its own answers lose digits in single precision.
template <class T>
lapack_int syevd(const ops::Syevd& op) {
  const Index n = op.a.rows;
  const bool vectors = op.vectors == Vectors::compute;
  const Index reals = vectors ? 1 + 6 * n + 2 * n * n : 2 * n + 1;
  const Index integers = vectors ? 3 + 5 * n : 1;
  const Item<T> a = op.a.as<T>();
  for (Index i = 0; i < n; ++i) a(i, i) = std::real(a(i, i));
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

template <class T>
lapack_int gesdd(const ops::Gesvd& op) {
  const Index small = std::min(op.a.rows, op.a.cols);
  const Index large = std::max(op.a.rows, op.a.cols);
  const bool full = op.u.cols == op.a.rows && op.vh.rows == op.a.cols;
  const char job = !op.u.present() ? 'N' : full ? 'A' : 'S';
  const auto solve = [&](auto... workspace) {
    return PLINALG_LAPACK(T, gesdd)(LAPACK_COL_MAJOR, job, op.a.rows, op.a.cols, data<T>(op.a),
                                    op.a.ld(), data<Real<T>>(op.values), data<T>(op.u), op.u.ld(),
                                    data<T>(op.vh), op.vh.ld(), workspace...,
                                    scratch<lapack_int>(Scratch::integer_work, 8 * small));
  };
  if constexpr (ComplexElement<T>) {
    const Index reals = small * (job == 'N' ? 7 : std::max(5 * small + 7, 2 * (large + small) + 1));
    auto* real_work = scratch<Real<T>>(Scratch::real_work, reals);
    return with_workspace<T>(
        [&](T* work, lapack_int length) { return solve(work, length, real_work); }, 1, large);
  } else {
    return with_workspace<T>(solve);
  }
}

template <ComplexElement T>
lapack_int geev(const ops::Geev& op) {
  auto* real_work = scratch<Real<T>>(Scratch::real_work, 2 * op.a.rows);
  return with_workspace<T>([&](T* work, lapack_int length) {
    return PLINALG_LAPACK(T, geev)(LAPACK_COL_MAJOR, 'N', op.vectors.present() ? 'V' : 'N',
                                   op.a.rows, data<T>(op.a), op.a.ld(), data<T>(op.values), nullptr,
                                   1, data<T>(op.vectors), op.vectors.ld(), work, length,
                                   real_work);
  });
}

template <RealElement T>
lapack_int geev(const ops::Geev& op) {
  const Index n = op.a.rows;
  T* real = scratch<T>(Scratch::values, 2 * n);
  T* imaginary = real + n;
  const Item<T> packed{scratch<T>(Scratch::matrix, op.vectors.elements()), n, n, 1, n};
  const lapack_int info = with_workspace<T>([&](T* work, lapack_int length) {
    return PLINALG_LAPACK(T, geev)(LAPACK_COL_MAJOR, 'N', op.vectors.present() ? 'V' : 'N', n,
                                   data<T>(op.a), op.a.ld(), real, imaginary, nullptr, 1,
                                   packed.data, n, work, length);
  });
  if (info != 0) return info;
  for (Index i = 0; i < n; ++i) data<Complex<T>>(op.values)[i] = {real[i], imaginary[i]};
  // A conjugate pair shares two columns: the real parts, then the first one's imaginary parts.
  const Item<Complex<T>> vectors = op.vectors.as<Complex<T>>();
  for (Index col = 0; col < vectors.cols; ++col) {
    const bool pair = imaginary[col] != 0;
    for (Index row = 0; row < n; ++row) {
      vectors(row, col) = {packed(row, col), pair ? packed(row, col + 1) : 0};
      if (pair) vectors(row, col + 1) = std::conj(vectors(row, col));
    }
    if (pair) ++col;
  }
  return 0;
}

}  // namespace

void run(const ops::Syevd& op) {
  const Operand vectors = op.vectors == Vectors::compute ? op.a : Operand{};
  decompose(op.a, ops::part_of(op.triangle), op.status, {op.values, vectors},
            [&]<class T>(Type<T>) {
              ops::Syevd safe = op;
              safe.a = padded(op.a, Scratch::matrix);
              const lapack_int info = syevd<T>(safe);
              if (vectors.present()) unpad(safe.a, op.a);
              return info;
            });
}

void run(const ops::Gesvd& op) {
  if (op.a.empty()) {
    for (const Operand& basis : {op.u, op.vh}) {
      run(ops::Fill{Operand::from_number(0, op.a.type), Operand::from_number(1, op.a.type), basis});
    }
  }
  decompose(op.a, ops::Part::all, op.status, {op.values, op.u, op.vh}, [&]<class T>(Type<T>) {
    const ops::Gesvd safe{padded(op.a, Scratch::matrix), op.values, padded(op.u, Scratch::left),
                          padded(op.vh, Scratch::right)};
    const lapack_int info = gesdd<T>(safe);
    unpad(safe.u, op.u);
    unpad(safe.vh, op.vh);
    return info;
  });
}

void run(const ops::Geev& op) {
  decompose(op.a, ops::Part::all, op.status, {op.values, op.vectors},
            [&]<class T>(Type<T>) { return geev<T>(op); });
}

}  // namespace plinalg::cpu
