// Systems of up to four rows, with a thread each. The inverse costs so little that its norm is
// computed, with no probes, and three steps of elimination cannot make an element grow much.
#include "../tiny/lu.cuh"
#include "systems.cuh"

namespace plinalg::kernels::drivers {
namespace {

using namespace tiny;

/// Unless `Side` is 0, all items have that side, and the compiler drops the work on the padding.
template <class T, int Side>
struct TinySystem {
  using Real = RealOf<T>;
  static constexpr int places = Side != 0 ? Side : side;

  __device__ void operator()(Index item) const {
    Item<const T> given = job.a[item];
    Item<T> x = job.x[item];
    if constexpr (Side != 0) given.rows = given.cols = x.rows = Side;
    Square<T> a(given, job.a.conjugated);
    const int n = a.rows;
    Real scales[side] = {};
    int exponents = 0;
    bool is_plain = true;
    each(0, n, [&](int i) {
      unsigned bits = 0;
      each(0, places, [&](int j) { bits = max(bits, size_bits(a(i, j))); });
      const int exponent = Exponents<Real>::of(bits);
      is_plain = is_plain && Exponents<Real>::is_safe(exponent);
      exponents += exponent;
      scales[i] = Exponents<Real>::power(-exponent);
      each(0, places, [&](int j) { a(i, j) = a(i, j) * scales[i]; });
    });
    const Lu<T> lu(a);

    Real stretch = 0;
    each(0, n, [&](int j) {
      Column<T> column = Column<T>::unit(j);
      lu.substitute(column);
      each(0, places, [&](int i) { stretch += gpu::abs1(column[i]); });
    });
    is_plain = is_plain && lu.failed_column == 0 && stretch <= job.most_stretch(n);

    const Item<const T> b = job.b[item];
    for (int col = 0; col < x.cols; ++col) {
      Column<T> column;
      each(0, n, [&](int i) { column[i] = job.right_side(b, i, col) * scales[i]; });
      lu.solve(column);
      is_plain = is_plain && Exponents<Real>::is_finite(column.largest(0, places));
      column.store(x, col);
    }

    ScaledProduct<T> determinant{.exponent = exponents};
    each(0, job.wants_determinant ? n : 0, [&](int j) {
      const auto pivot = gpu::convert<gpu::Doubled<T>>(lu.factors(j, j));
      determinant.multiply(lu.partners[j] == j ? pivot : -pivot);
    });
    job.report(item, is_plain, determinant);
  }

  SystemJob<T> job;
};

}  // namespace

void launch_tiny(const Systems& systems, Index count, cudaStream_t stream) {
  gpu::with_device_element(systems.a.type, [&]<class T>(Type<T>) {
    const SystemJob<T> job(systems);
    const Index equal_side = systems.a.is_even() ? systems.a.largest().rows : 0;
    if (equal_side == 2) return launch_per_item(count, stream, TinySystem<T, 2>{job});
    if (equal_side == 3) return launch_per_item(count, stream, TinySystem<T, 3>{job});
    launch_per_item(count, stream, TinySystem<T, 0>{job});
  });
}

}  // namespace plinalg::kernels::drivers
