// Any view of any layout gives the result of its packed copy.
#include <list>

#include "unit/fixtures.hpp"

namespace plinalg::test {
namespace {

using T = std::complex<double>;
using Packed = HostMatrix<T>;
using View = MatrixView<const T>;

/// Lays matrices out at random, amid NaNs, on the host or where the context keeps its own.
class Layouts {
 public:
  Layouts(Context& context, unsigned seed) : context_(context), random_(seed) {}

  Index up_to(Index most) { return static_cast<Index>(random_() % (most + 1)); }

  /// Small integers, so that sums and products are exact in any order.
  Packed integers(Index rows, Index cols) {
    Packed a(rows, cols);
    std::generate_n(a.data(), rows * cols, [&] { return T(up_to(8) - 4, up_to(8) - 4); });
    return a;
  }

  MatrixView<T> writable(const Packed& a) {
    const bool by_rows = up_to(1) == 1;
    const Index step = 1 + up_to(1) * up_to(3);
    const Index leading = step * (by_rows ? a.cols() : a.rows()) + 1 + up_to(3);
    const Index offset = up_to(3);
    const Shape strides = by_rows ? Shape{leading, step} : Shape{step, leading};
    Packed& host =
        hosts_.emplace_back(offset + leading * (a.rows() + a.cols() + 1), 1, std::nan(""));
    for (Index j = 0; j < a.cols(); ++j) {
      for (Index i = 0; i < a.rows(); ++i)
        host(offset + i * strides.rows + j * strides.cols, 0) = a(i, j);
    }
    const MatrixView<T> memory =
        up_to(1) == 0 ? host.view() : residents_.emplace_back(context_.upload(host)).view();
    return strided(memory.data() + offset, a.rows(), a.cols(), strides.rows, strides.cols,
                   memory.location());
  }

  View readable(Packed a) {
    if (up_to(2) > 0) return writable(a);
    std::transform(a.data(), a.data() + a.rows() * a.cols(), a.data(),
                   [](T x) { return std::conj(x); });
    return writable(a).conj();
  }

 private:
  Context& context_;
  std::mt19937 random_;
  std::list<Packed> hosts_;
  std::list<Matrix<T>> residents_;
};

PLINALG_ON_EACH_BACKEND(ViewProperties);

TEST_P(ViewProperties, ArithmeticIsExactlyThatOfThePackedCopy) {
  using Step = void (*)(Context&, View, View, View, MatrixView<T>);
  // A is m x k, B is k x n, S is m x m and C is m x n.
  const Step steps[] = {
      [](Context& on, View a, View b, View, MatrixView<T> c) { gemm(on, T(2, 1), a, b, -1, c); },
      [](Context& on, View a, View b, View, MatrixView<T> c) {
        gemm(on, 1, b.h(), a.t(), 0, c.t());
      },
      [](Context& on, View, View, View s, MatrixView<T> c) {
        trmm(on, Side::left, Triangle::upper, 2, s, c);
      },
      [](Context& on, View, View, View s, MatrixView<T> c) { scale_rows(on, s.diagonal(), c); },
      [](Context& on, View a, View b, View s, MatrixView<T> c) {
        symm(on, Side::left, Triangle::lower, 1, s, matmul(on, a, b), 3, c);
      },
      [](Context& on, View a, View, View s, MatrixView<T> c) {
        scal(on, dotc(on, s, s.t()) + dot(on, tril(on, a), a) + trace(on, s), c);
      }};
  for (unsigned seed = 0; seed < 300; ++seed) {
    Layouts lay(ctx, seed);
    const Index m = lay.up_to(20);
    const Packed a = lay.integers(m, lay.up_to(20));
    const Packed b = lay.integers(a.cols(), lay.up_to(20));
    const Packed s = lay.integers(m, m);
    Packed c = lay.integers(m, b.cols());
    const MatrixView<T> result = lay.writable(c);
    const Step step = steps[seed % std::size(steps)];
    step(ctx, lay.readable(a), lay.readable(b), lay.readable(s), result);
    step(ctx, a, b, s, c);
    EXPECT_EQ(ctx.download(result), c) << "seed " << seed;
  }
}

TEST_P(ViewProperties, DriversGiveTheResultOfThePackedCopy) {
  using Driver = Matrix<T> (*)(Context&, View, View);
  const Driver drivers[] = {
      [](Context& on, View a, View b) { return solve(on, a, b); },
      [](Context& on, View a, View b) { return cholesky(on, a, Triangle::lower).solve(b); },
      [](Context& on, View a, View b) { return qr(on, a).solve(b); },
      [](Context& on, View a, View b) { return lstsq(on, a, b).x; },
      [](Context& on, View a, View) { return inverse(on, a); },
      [](Context& on, View a, View) { return astype<T>(on, eigvalsh(on, a, Triangle::lower)); },
      [](Context& on, View, View b) { return astype<T>(on, svdvals(on, b)); }};
  for (unsigned seed = 0; seed < 140; ++seed) {
    Layouts lay(ctx, seed);
    const Index n = lay.up_to(20);
    Packed a = lay.integers(n, n);
    for (Index i = 0; i < n; ++i) a(i, i) = 12 * n;
    const Packed b = lay.integers(n, lay.up_to(5));
    const Driver driver = drivers[seed % std::size(drivers)];
    const Matrix<T> expected = driver(ctx, a, b);
    const Matrix<T> found = driver(ctx, lay.readable(a), lay.readable(b));
    // LAPACK's threshold; A's condition is below 3.
    EXPECT_LE(norm(ctx, subtract(ctx, found, expected)), 3 * 30 * 0x1p-53 * n * norm(ctx, expected))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace plinalg::test
