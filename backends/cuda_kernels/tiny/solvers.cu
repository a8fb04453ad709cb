// Cholesky, LU and triangular solves with a thread per item.
#include "lu.cuh"

namespace plinalg::kernels::tiny {
namespace {

template <class T>
struct FactorDefinite {
  using Real = RealOf<T>;

  __device__ void operator()(Index item) const {
    const Item<T> stored = a[item];
    Square<T> l = Square<T>::lower_of(as_const(stored));
    std::int32_t code = l.is_finite() ? backend::status::ok : backend::status::not_finite;
    Real inverses[side] = {};
    Real logs = 0;
    each(0, l.rows, [&](int j) {
      const Real pivot = gpu::real_part(l(j, j));
      if (!(pivot > 0) && code == 0) code = j + 1;
      if (logdet.memory.base != nullptr) logs += log(pivot);
      inverses[j] = solvers::inverse_root(pivot);
      l(j, j) = solvers::root_from_inverse(pivot, inverses[j]);
      each(j + 1, side, [&](int i) {
        l(i, j) = l(i, j) * inverses[j];
        each(j + 1, i + 1,
             [&](int col) { l(i, col) = minus_product(l(i, col), l(i, j), conjugate(l(col, j))); });
      });
      each(j, l.rows, [&](int i) { stored(i, j) = l(i, j); });
    });
    status.store(item, code);
    logdet.store(item, code == 0 ? logs : gpu::not_a_number<Real>());

    const Item<T> right = b[item];
    for (Index col = 0; col < right.cols; ++col) {
      Column<T> x(as_const(right), col, a.conjugated);
      each(0, l.rows, [&](int j) {
        x[j] = x[j] * inverses[j];
        each(j + 1, side, [&](int i) { x[i] = minus_product(x[i], l(i, j), x[j]); });
      });
      each_down(0, l.rows, [&](int j) {
        x[j] = x[j] * inverses[j];
        each(0, j, [&](int i) { x[i] = minus_product(x[i], conjugate(l(j, i)), x[j]); });
      });
      x.poison_if(code != 0);
      x.store(right, col, a.conjugated);
    }
  }

  /// If `a.conjugated`, the system's matrix is the conjugate of the one that is factored.
  BatchTable<T> a, b;
  Scalars<std::int32_t> status;
  Scalars<Real> logdet;
};

template <class T>
struct FactorGeneral {
  __device__ void operator()(Index item) const {
    const Square<T> given(as_const(a[item]));
    const Lu<T> lu(given);
    lu.factors.store(a[item]);
    const Item<std::int32_t> swaps = pivots[item];
    each(0, lu.steps(), [&](int j) { swaps(j, 0) = lu.partners[j] + 1; });
    const std::int32_t code = given.is_finite() ? lu.failed_column : backend::status::not_finite;
    status.store(item, code);
    const Item<T> right = b[item];
    for (Index col = 0; col < right.cols; ++col) {
      Column<T> x(as_const(right), col);
      lu.solve(x);
      x.poison_if(code != 0);
      x.store(right, col);
    }
  }

  BatchTable<T> a, b;
  BatchTable<std::int32_t> pivots;
  Scalars<std::int32_t> status;
};

template <class T>
struct Substitute {
  __device__ void operator()(Index item) const {
    const Item<T> right = b[item];
    const T factor = alpha[item];
    for (Index col = 0; col < right.cols; ++col) {
      Column<T> x;
      if (!(factor == T(0))) {
        x = Column<T>(as_const(right), col);
        each(0, side, [&](int i) { x[i] = factor * x[i]; });
        // The swaps come before the sweeps, or after them if the matrix is transposed.
        if (!sweeps.first.transposed) each(0, side, [&](int j) { swap_rows(item, j, x); });
        solve(a[item], sweeps.first, x);
        if (sweeps.count > 1) solve(a[item], sweeps.second, x);
        if (sweeps.first.transposed) each_down(0, side, [&](int j) { swap_rows(item, j, x); });
      }
      x.poison_if(status[item] != 0);
      x.store(right, col);
    }
  }

  /// A pivot out of range swaps nothing.
  __device__ __forceinline__ void swap_rows(Index item, int j, Column<T>& x) const {
    const Item<const std::int32_t> swaps = pivots[item];
    if (j >= swaps.rows) return;
    const int partner = swaps(j, 0) - 1;
    each(0, static_cast<int>(swaps.rows), [&](int i) { swap_if(i == partner, x[j], x[i]); });
  }

  __device__ __forceinline__ static void solve(Item<const T> triangle, solvers::Sweep sweep,
                                               Column<T>& x) {
    if (sweep.transposed) triangle = transposed(triangle);
    const auto n = static_cast<int>(triangle.rows);
    const auto eliminate = [&](int j, int begin, int end) {
      const auto at = [&](int i) { return conjugate(triangle(i, j), sweep.conjugated); };
      if (!sweep.unit) x[j] = solvers::Divisor<T>(at(j)).divide(x[j]);
      each(begin, end, [&](int i) { x[i] = minus_product(x[i], at(i), x[j]); });
    };
    if (sweep.backward) {
      each_down(0, n, [&](int j) { eliminate(j, 0, j); });
    } else {
      each(0, n, [&](int j) { eliminate(j, j + 1, n); });
    }
  }

  BatchTable<const T> a;
  BatchTable<T> b;
  BatchTable<const std::int32_t> pivots;
  Scalars<std::int32_t> status;
  Scalars<T> alpha;
  solvers::Sweeps sweeps;
};

}  // namespace

void run(const ops::Posv& op, Index count, cudaStream_t stream) {
  const backend::Operand lower = op.triangle == Triangle::lower ? op.a : op.a.h();
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    launch_per_item(
        count, stream,
        FactorDefinite<T>{lower.as_table<T>(count), op.b.as_table<T>(count),
                          Scalars<std::int32_t>(op.status), Scalars<RealOf<T>>(op.logdet)});
  });
}

void run(const ops::Gesv& op, Index count, cudaStream_t stream) {
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    launch_per_item(count, stream,
                    FactorGeneral<T>{op.a.as_table<T>(count), op.b.as_table<T>(count),
                                     op.pivots.as_table<std::int32_t>(count),
                                     Scalars<std::int32_t>(op.status)});
  });
}

void run(const solvers::Solve& solve, Index count, cudaStream_t stream) {
  gpu::with_device_element(solve.a.type, [&]<class T>(Type<T>) {
    launch_per_item(
        count, stream,
        Substitute<T>{solve.a.as_table<const T>(count), solve.b.as_table<T>(count),
                      solve.pivots.as_table<const std::int32_t>(count),
                      Scalars<std::int32_t>(solve.status), Scalars<T>(solve.alpha), solve.sweeps});
  });
}

}  // namespace plinalg::kernels::tiny
