#include <plinalg/interop/mdspan.hpp>

#include "views.hpp"

// A real mdspan where there is one: the CUDA toolkit's compiles as plain C++.
#if __has_include(<cuda/std/mdspan>)
#include <cuda/std/mdspan>
namespace md = cuda::std;
#else
#include "mdspan_like.hpp"
namespace md = plinalg::test::like;
#endif

namespace plinalg::test {
namespace {

constexpr std::size_t any = std::dynamic_extent;
template <class Layout, class T = double, class Size = std::size_t>
using Span = md::mdspan<T, md::extents<Size, any, any>, Layout>;
using Vector = md::mdspan<double, md::extents<int, any>, md::layout_stride>;

template <class Layout>
auto packed(double* data, std::size_t rows, std::size_t cols) {
  using Packed = Span<Layout, const double>;
  return Packed(data, typename Packed::mapping_type(typename Packed::extents_type(rows, cols)));
}

/// A layout of the user's own: a 2x2 matrix that starts past its handle.
struct Shifted {
  double* data;
  int row_stride = 1;
  bool strided = true;

  static constexpr std::size_t rank() { return 2; }
  static int extent(std::size_t /*r*/) { return 2; }
  int stride(std::size_t r) const { return r == 0 ? row_stride : 5; }
  double* data_handle() const { return data; }
  bool is_strided() const { return strided; }
  auto mapping() const {
    return [this](int i, int j) { return 6 + i * stride(0) + j * stride(1); };
  }
};

TEST(Mdspan, TheManualsExampleWritesThrough) {
  namespace pl = plinalg;
  Context ctx("cpu");
  using Rows = md::mdspan<double, md::extents<int, 2, 2>, md::layout_right>;
  pl::HostMatrix<double> a{{1, 2}, {3, 4}};
  const Rows span = pl::to_mdspan<Rows>(a.t());
  pl::scal(ctx, 10.0, pl::from_mdspan(span).row(0));  // scales the first column of a
  expect_near(a, {{10, 2}, {30, 4}}, 0);
}

TEST(Mdspan, ViewsPackedLayouts) {
  Host a = numbered(5, 4);
  const auto by_columns = from_mdspan(packed<md::layout_left>(a.data(), 5, 4));
  testing::StaticAssertTypeEq<decltype(by_columns), const MatrixView<const double>>();
  expect_same_memory(by_columns, a);
  expect_same_memory(from_mdspan(packed<md::layout_right>(a.data(), 4, 5)), a.t());
  EXPECT_EQ(from_mdspan(packed<md::layout_left>(a.data(), 5, 4), Location::device).location(),
            Location::device);
}

TEST(Mdspan, FollowsOrRefusesALayoutOfTheUsersOwn) {
  Host a = numbered(5, 4);
  expect_same_memory(from_mdspan(Shifted{a.data()}), a.block(1, 1, 2, 2));
  expect_refusal([&] { from_mdspan(Shifted{a.data(), -1}); }, "strides must not be negative");
  expect_refusal([&] { from_mdspan(Shifted{a.data(), 1, false}); }, "not strided");
}

TEST(Mdspan, DescribesEveryLayoutWithStrides) {
  Host a = numbered(5, 4);
  for (const MatrixView<double>& view : views_of(a)) {
    const auto span = to_mdspan<Span<md::layout_stride>>(view);
    expect_same_memory(from_mdspan(span), view);
    EXPECT_GT(std::min(span.stride(0), span.stride(1)), 0U);
    EXPECT_TRUE(span.stride(1) >= span.stride(0) * span.extent(0) ||
                span.stride(0) >= span.stride(1) * span.extent(1));
  }
}

TEST(Mdspan, DescribesPackedMatricesAndVectors) {
  Host a = numbered(5, 4);
  expect_same_memory(from_mdspan(to_mdspan<Span<md::layout_left, const double>>(a)), a);
  expect_same_memory(from_mdspan(to_mdspan<Span<md::layout_right>>(a.t())), a.t());
  expect_same_memory(from_mdspan(to_mdspan<Span<md::layout_right>>(a.col(1))), a.col(1));
  expect_same_memory(from_mdspan(to_mdspan<Vector>(a.row(2))), a.row(2).t());
  expect_same_memory(from_mdspan(to_mdspan<Vector>(a.diagonal())), a.diagonal());
}

TEST(Mdspan, RefusesWhatTheTypeCannotDescribe) {
  Host a = numbered(5, 4);
  using Fixed = md::mdspan<double, md::extents<int, 5, 4>, md::layout_left>;
  using Strided = Span<md::layout_stride>;
  expect_same_memory(from_mdspan(to_mdspan<Fixed>(a)), a);
  expect_refusal([&] { to_mdspan<Fixed>(a.block(0, 0, 5, 3)); }, "static extents differ");
  expect_refusal([&] { to_mdspan<Span<md::layout_right>>(a); }, "use layout_stride");
  expect_refusal([&] { to_mdspan<Span<md::layout_left>>(a.block(0, 0, 4, 4)); }, "layout_stride");
  expect_refusal([&] { to_mdspan<Vector>(a); }, "one row or one column");
  expect_refusal([&] { to_mdspan<Strided>(strided(a.data(), 3, 2, 0, 5)); }, "may not repeat");
  expect_refusal([&] { to_mdspan<Strided>(strided(a.data(), 3, 2, 2, 3)); }, "or interleave");
  Host large(200, 200);
  expect_refusal([&] { to_mdspan<Span<md::layout_left, double, short>>(large); }, "too narrow");
  HostMatrix<std::complex<float>> z(2, 2);
  expect_refusal([&] { to_mdspan<Span<md::layout_left, const std::complex<float>>>(z.conj()); },
                 "conjugated");
}

}  // namespace
}  // namespace plinalg::test
