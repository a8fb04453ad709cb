// Host matrices of any layout cross to the device and back. The larger sizes are beyond the point
// where a real GPU's copies use threads and reuse their buffers.
#include <numeric>

#include "fixtures.hpp"

namespace plinalg::test {
namespace {

PLINALG_ON_EACH_BACKEND(HostData);

using Complex = std::complex<double>;

/// No two elements are the same.
template <class T>
std::vector<T> numbered(Index count) {
  std::vector<T> values(count);
  for (Index i = 0; i < count; ++i) {
    values[i] = static_cast<T>(static_cast<std::int32_t>(i + 1));
    if constexpr (ComplexElement<T>) values[i].imag(0.5);
  }
  return values;
}

/// An ordinary copy of a view's stored elements.
template <class T>
HostMatrix<std::remove_const_t<T>> stored(const MatrixView<T>& a) {
  HostMatrix<std::remove_const_t<T>> result(a.rows(), a.cols());
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) {
      result(i, j) = a.data()[i * a.row_stride() + j * a.col_stride()];
    }
  }
  return result;
}

/// Of random shapes, some of them empty.
std::vector<Host> random_list(Index count, Index most) {
  std::mt19937 engine(1);
  std::vector<Host> items;
  double next = 0;
  for (Index i = 0; i < count; ++i) {
    const auto rows = static_cast<Index>(engine() % (most + 1));
    Host& item = items.emplace_back(rows, static_cast<Index>(engine() % (most + 1)));
    std::iota(item.data(), item.data() + item.rows() * item.cols(), next);
    next += static_cast<double>(item.rows() * item.cols());
  }
  return items;
}

/// Copies a stack up, and back to another of the same strides, whose gaps must stay as they are.
template <class T>
void expect_round_trip(Context& ctx, Index count, Shape shape, std::array<Index, 3> strides) {
  SCOPED_TRACE(testing::Message() << count << " of " << shape.rows << "x" << shape.cols << ", "
                                  << testing::PrintToString(strides));
  const auto [item_stride, row_stride, col_stride] = strides;
  const std::vector<T> source =
      numbered<T>(count * item_stride + shape.rows * row_stride + shape.cols * col_stride);
  std::vector<T> expected(source.size());
  HostMatrix<T> by_columns(count * shape.rows * shape.cols, 1);
  for (Index k = 0, next = 0; k < count; ++k) {
    for (Index j = 0; j < shape.cols; ++j) {
      for (Index i = 0; i < shape.rows; ++i) {
        const Index at = k * item_stride + i * row_stride + j * col_stride;
        by_columns(next++, 0) = expected[at] = source[at];
      }
    }
  }
  const auto stack_at = [&](auto* data) {
    return stack(data, count, shape.rows, shape.cols, strides[0], strides[1], strides[2]);
  };
  const Batch<T> resident = ctx.upload(stack_at(source.data()));
  EXPECT_TRUE(ctx.download(resident.flat()) == by_columns);
  std::vector<T> found(source.size());
  copy(ctx, resident, stack_at(found.data()));
  EXPECT_TRUE(found == expected);
}

template <class T>
void expect_round_trips(Context& ctx, Index count, Index rows, Index cols) {
  const Index padded = (rows + 1) * (cols + 1);
  expect_round_trip<T>(ctx, count, {rows, cols}, {rows * cols, cols, 1});
  expect_round_trip<T>(ctx, count, {rows, cols}, {rows * cols + 3, 1, rows});
  expect_round_trip<T>(ctx, count, {rows, cols}, {padded, 1, rows + 1});
  expect_round_trip<T>(ctx, count, {rows, cols}, {padded, cols + 1, 1});
  expect_round_trip<T>(ctx, count, {rows, cols}, {2 * padded, 2 * cols + 1, 2});
  expect_round_trip<T>(ctx, count, {rows, cols}, {1, count, count * rows});
}

TEST_P(HostData, InAStackCrossesWithAnyStrides) {
  for (const Shape shape : {Shape{3, 3}, Shape{1, 9}, Shape{9, 1}, Shape{37, 70}}) {
    expect_round_trips<float>(ctx, 7, shape.rows, shape.cols);
    expect_round_trips<Complex>(ctx, 7, shape.rows, shape.cols);
  }
  expect_round_trips<std::int32_t>(ctx, 5, 4, 3);
  expect_round_trips<std::int64_t>(ctx, 5, 4, 3);
  expect_round_trips<double>(ctx, 30001, 3, 3);
  expect_round_trips<double>(ctx, 1, 601, 503);
}

TEST_P(HostData, InAListCrossesWithNoCopyOnTheHost) {
  for (const auto& [count, most] : {std::pair<Index, Index>{300, 3}, {40, 60}, {2000, 128}}) {
    const std::vector<Host> items = random_list(count, most);
    const Batch<double> resident = ctx.upload(items);
    const Index allocations = ctx.usage().allocations;
    EXPECT_TRUE(resident.to_host() == items);
    EXPECT_TRUE(ctx.download(resident) == items);
    std::vector<Host> found;
    found.reserve(items.size());
    for (const Host& item : items) found.emplace_back(item.rows(), item.cols());
    copy(ctx, resident, ctx.batch(found));
    EXPECT_TRUE(found == items);
    EXPECT_EQ(ctx.usage().allocations, allocations);
    EXPECT_TRUE(ctx.upload(ctx.batch(items)).to_host() == items);
  }
}

TEST_P(HostData, InAListMayLieEitherWay) {
  const std::vector<Host> items = random_list(300, 70);
  for (const std::size_t period : {1, 2, 5}) {
    std::vector<MatrixView<const double>> views;
    std::vector<Host> expected;
    for (const Host& item : items) {
      const auto part = item.block(0, 0, item.rows() - item.rows() / 8, item.cols());
      views.push_back(views.size() % period == 0 ? part.t() : part);
      expected.push_back(stored(views.back()));
    }
    EXPECT_TRUE(ctx.upload(views).to_host() == expected) << period;
    const Batch<double> resident = ctx.upload(ctx.batch(views));
    EXPECT_TRUE(resident.to_host() == expected) << period;
    for (Host& item : expected) item = stored(item.t());
    EXPECT_TRUE(ctx.download(resident.t()) == expected) << period;
  }
}

TEST_P(HostData, IsConjugatedWhereItsViewIs) {
  using ComplexMatrix = HostMatrix<Complex>;
  const ComplexMatrix a{{Complex(1, 2), Complex(3, 4)}, {Complex(5, 6), Complex(7, 8)}};
  const ComplexMatrix conjugate{{Complex(1, -2), Complex(3, -4)}, {Complex(5, -6), Complex(7, -8)}};
  const ComplexMatrix adjoint = stored(conjugate.t());
  EXPECT_THAT(ctx.upload(std::vector{a.view(), a.conj(), a.h()}).to_host(),
              ElementsAre(a, conjugate, adjoint));
  EXPECT_THAT(ctx.upload(std::vector{a.h(), a.t(), a.conj()}).to_host(),
              ElementsAre(adjoint, stored(a.t()), conjugate));
  EXPECT_THAT(ctx.upload(ctx.batch(std::vector{a, a}).h()).to_host(),
              ElementsAre(adjoint, adjoint));
  EXPECT_THAT(ctx.download(ctx.upload(std::vector{a, a}).conj()),
              ElementsAre(conjugate, conjugate));
}

TEST_P(HostData, InAStridedMatrixCrossesToABlock) {
  for (const Index n : {5, 700}) {
    const std::vector<double> source = numbered<double>(6 * n * n);
    const auto every_other = strided(source.data(), n, n, 2, 3 * n);
    Matrix<double> whole = ctx.zeros<double>(n + 3, n + 1);
    copy(ctx, every_other, whole.block(2, 1, n, n));
    const Host found = whole.to_host();
    EXPECT_TRUE(stored(found.block(2, 1, n, n)) == stored(every_other));
    EXPECT_EQ(std::ranges::count(entries(found), 0), (n + 3) * (n + 1) - n * n);
    std::vector<double> back(source.size());
    copy(ctx, whole.block(2, 1, n, n), strided(back.data(), n, n, 2, 3 * n));
    EXPECT_TRUE(stored(strided(back.data(), n, n, 2, 3 * n)) == stored(every_other));
    EXPECT_EQ(std::ranges::count(back, 0), 5 * n * n);
  }
}

TEST_P(HostData, InAnotherContextsBatchAllocatesNothingOnceWarm) {
  std::vector<Host> items{scaled_identity(1, 16), scaled_identity(2, 81)};
  Context maker("cpu");
  const BatchView<double> batch = maker.batch(std::vector<MatrixView<double>>{items[0], items[1]});
  Status status;
  potrf(ctx, batch, status);
  const Index warm = ctx.usage().allocations;
  potrf(ctx, batch, status);
  EXPECT_EQ(ctx.usage().allocations, warm);
  expect_near(items[1], scaled_identity(2, 3));
}

TEST_P(HostData, MayHaveNoElements) {
  for (const std::vector<Host>& items : {std::vector<Host>{}, {Host(0, 3), Host(2, 0)}}) {
    EXPECT_EQ(ctx.upload(items).to_host(), items);
    EXPECT_EQ(ctx.download(ctx.upload(ctx.batch(items))), items);
  }
}

}  // namespace
}  // namespace plinalg::test
