// QR, its Q, and products with Q, with a thread per item. A reflection passes through twice a
// column's length, so each column is scaled by a power of two while it is worked on.
#include "reflectors.cuh"

namespace plinalg::kernels::tiny {
namespace {

/// Brings the largest entry near 1, and gives the factor that undoes it.
template <class T>
__device__ __forceinline__ RealOf<T> normalize(Column<T>& x) {
  const int exponent = ExponentsOf<T>::safe_of(x.largest());
  // Scaling far down would cost a graded column its least entries.
  const int shift = exponent < 0 ? exponent : max(0, exponent - (ExponentsOf<T>::most - 8));
  x.scale(ExponentsOf<T>::power(-shift));
  return ExponentsOf<T>::power(shift);
}

template <class T>
struct Factor {
  __device__ void operator()(Index item) const {
    Square<T> a(as_const(matrices[item]));
    status.store(item, a.is_finite() ? backend::status::ok : backend::status::not_finite);
    RealOf<T> scales[side];
    each(0, side, [&](int j) { scales[j] = normalize(a.column[j]); });
    factor_qr(a).store(taus[item], 0);
    each(0, side, [&](int j) { each(0, j + 1, [&](int i) { a(i, j) = a(i, j) * scales[j]; }); });
    a.store(matrices[item]);
  }

  BatchTable<T> matrices, taus;
  Scalars<std::int32_t> status;
};

template <class T>
struct FormQ {
  __device__ void operator()(Index item) const {
    const Item<T> q = matrices[item];
    const Square<T> reflectors(as_const(q));
    const Column<T> own_taus(taus[item], 0, taus.conjugated);
    const auto count = static_cast<int>(taus[item].rows);
    each(0, reflectors.cols,
         [&](int col) { column_of_q(reflectors, own_taus, count, col).store(q, col); });
  }

  BatchTable<T> matrices;
  BatchTable<const T> taus;
};

template <class T>
struct ApplyQ {
  __device__ void operator()(Index item) const {
    const Square<T> reflectors(factors[item], factors.conjugated);
    const Column<T> own_taus(taus[item], 0, taus.conjugated != adjoint);
    const auto count = static_cast<int>(taus[item].rows);
    const Item<T> target = targets[item];
    for (Index col = 0; col < target.cols; ++col) {
      Column<T> x(as_const(target), col, targets.conjugated);
      const RealOf<T> scale = normalize(x);
      const auto step = [&](int j) { reflect(reflectors.column[j], j, own_taus[j], x); };
      adjoint ? each(0, count, step) : each_down(0, count, step);
      x.scale(scale);
      x.store(target, col, targets.conjugated);
    }
  }

  BatchTable<const T> factors, taus;
  BatchTable<T> targets;
  bool adjoint;
};

}  // namespace

void run(const ops::Geqrf& op, Index count, cudaStream_t stream) {
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    launch_per_item(count, stream,
                    Factor<T>{op.a.as_table<T>(count), op.tau.as_table<T>(count),
                              Scalars<std::int32_t>(op.status)});
  });
}

void run(const ops::Orgqr& op, Index count, cudaStream_t stream) {
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    launch_per_item(count, stream,
                    FormQ<T>{op.a.as_table<T>(count), op.tau.as_table<const T>(count)});
  });
}

void run(const ops::Ormqr& op, Index count, cudaStream_t stream) {
  // C Q is the adjoint of Q^H C^H.
  const bool left = op.side == Side::left;
  const backend::Operand target = left ? op.c : op.c.h();
  gpu::with_device_element(op.c.type, [&]<class T>(Type<T>) {
    launch_per_item(count, stream,
                    ApplyQ<T>{op.factor.as_table<const T>(count), op.tau.as_table<const T>(count),
                              target.as_table<T>(count), op.adjoint == left});
  });
}

}  // namespace plinalg::kernels::tiny
