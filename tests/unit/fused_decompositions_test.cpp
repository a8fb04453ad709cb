// The fused `qr`, `eigh` and `svd` of cpu-kernels give what the core composes from the same
// kernels.
#include <functional>

#include "fixtures.hpp"

namespace plinalg::test {
namespace {

using detail::Operand;
using detail::SvdVectors;

/// All that a caller can see of a function.
struct Outcome {
  void add(const Operand& x) {
    for (Index i = 0; x.present() && i < (x.table != nullptr ? x.table->count : 1); ++i) {
      const Operand item = x.item(i);
      numbers.insert(numbers.end(), {double(item.rows), double(item.cols)});
      with_element(item.type, [&]<class T>(Type<T>) {
        for (Index k = 0; k < item.rows * item.cols; ++k) {
          const T value = item.as<T>()(k % item.rows, k / item.rows);
          numbers.insert(numbers.end(), {std::real(value), std::imag(value)});
        }
      });
    }
  }
  void add(const Status& status) {
    for (const ItemStatus& item : status.read()) messages.push_back(item.message());
  }
  void add(const detail::Decomposition& result, bool has_vectors) {
    add(result.status);
    add(result.values);
    if (!has_vectors) return;
    add(result.left);
    add(result.right);
  }

  std::vector<double> numbers;
  std::vector<std::string> messages;
};

using Decompose = std::function<void(Context&, const Operand&, Outcome&)>;

std::vector<Decompose> functions_of(bool is_square) {
  std::vector<Decompose> functions{[=](Context& ctx, const Operand& a, Outcome& seen) {
    const detail::Factors qr(ctx, detail::Method::qr, a, "qr");
    qr.check();
    seen.add(qr.status());
    for (const detail::Array& part : {qr.packed(), qr.q(false), qr.q(true), qr.upper()})
      seen.add(part);
    if (!is_square) return;
    // Items with graded rows are solved by other factors.
    seen.add(qr.inverse());
    seen.add(qr.status());
  }};
  for (const SvdVectors vectors : {SvdVectors::none, SvdVectors::thin, SvdVectors::full}) {
    functions.emplace_back([=](Context& ctx, const Operand& a, Outcome& seen) {
      seen.add(detail::svd(ctx, a, vectors), vectors != SvdVectors::none);
    });
  }
  if (!is_square) return functions;
  for (const Vectors vectors : {Vectors::none, Vectors::compute}) {
    for (const std::optional<Triangle> named :
         {std::optional<Triangle>(), {Triangle::lower}, {Triangle::upper}}) {
      functions.emplace_back([=](Context& ctx, const Operand& a, Outcome& seen) {
        seen.add(detail::eigh(ctx, a, {}, vectors, named), vectors == Vectors::compute);
      });
    }
  }
  return functions;
}

constexpr int kinds = 15;

/// A matrix whose leading square is Hermitian, made hard in one of the `kinds` ways.
template <class T>
HostMatrix<T> hard_item(int kind, Shape shape) {
  using Limits = std::numeric_limits<Real<T>>;
  const auto [m, n] = shape;
  const Host parts = random_matrix(m, 2 * n, kind);
  HostMatrix<T> a(m, n);
  if (m == 0 || n == 0) return a;
  const auto each = [&](const std::function<void(Index, Index)>& visit) {
    for (Index k = 0; k < m * n; ++k) visit(k % m, k / m);
  };
  each([&](Index i, Index j) {
    const bool mirrors = i < j && j < m;
    a(i, j) = detail::narrow<T>(mirrors ? std::complex(parts(j, i), -parts(j, n + i))
                                        : std::complex(parts(i, j), i == j ? 0 : parts(i, n + j)));
  });
  const auto scale = [&](Real<T> factor, Index rows) {
    each([&](Index i, Index j) { a(i, j) *= i < rows ? factor : 1; });
  };
  T& above = a(0, n - 1);
  if (kind == 1) above += 1;
  if (kind == 2) above *= 1 + 4 * Limits::epsilon();
  if (kind == 3) above = Limits::quiet_NaN();
  if (kind == 4) a(m - 1, 0) = Limits::infinity();
  if (kind == 5) a = HostMatrix<T>(m, n, Limits::max());
  if (kind == 6) scale(Limits::max() / 64, m);
  if (kind == 7) scale(Limits::min(), m);
  if (kind == 8) scale(0, m);
  if (kind == 9) scale(0x1p-30, 1);
  // These two lie about the limit for graded rows.
  if (kind == 10) scale(0x1p-5, 1);
  if (kind == 11) scale(0x1p-6, 1);
  if (kind == 12) each([&](Index i, Index j) { a(i, j) *= Real<T>(i >= j); });
  if (kind == 13) a(0, 0) += detail::narrow<T>({0, 1});
  return a;
}

class FusedDecompositions : public testing::Test {
 protected:
  void compare(const Operand& a, bool is_square) {
    int number = 0;
    for (const Decompose& function : functions_of(is_square)) {
      SCOPED_TRACE(testing::Message() << "function " << number++ << " on " << name_of(a.type));
      const Outcome found = outcome_of(function, fused, a);
      const Outcome expected = outcome_of(function, composed_, a);
      EXPECT_EQ(found.messages, expected.messages);
      EXPECT_TRUE(std::ranges::equal(found.numbers, expected.numbers, [](double x, double y) {
        return x == y || (std::isnan(x) && std::isnan(y));
      }));
    }
  }

  template <class T>
  void compare_batch(const std::vector<Shape>& shapes, bool is_square) {
    std::vector<HostMatrix<T>> items;
    for (int kind = 0; kind < kinds; ++kind) {
      for (const Shape shape : shapes) items.push_back(hard_item<T>(kind, shape));
    }
    const Batch<T> batch = fused.upload(items);
    compare(batch.operand(), is_square);
    // Row-major, and conjugated.
    compare(batch.operand().h(), is_square);
  }

  Context fused{{.backend = "cpu-kernels"}};

 private:
  static Outcome outcome_of(const Decompose& function, Context& ctx, const Operand& a) {
    Outcome seen;
    try {
      function(ctx, a, seen);
    } catch (const NumericalError& error) {
      seen.messages.emplace_back(error.what());
    }
    return seen;
  }

  TemporaryFolder folder_;
  /// Under the shadow nothing is fused.
  Context composed_{{.backend = "cpu-kernels",
                     .on_warning = [](const std::string&) {},
                     .shadow = true,
                     .shadow_folder = folder_.path()}};
};

TEST_F(FusedDecompositions, AgreeOnEqualItems) {
  compare_batch<double>({{3, 3}}, true);
  compare_batch<std::complex<float>>({{9, 9}}, true);
  compare_batch<double>({{5, 2}}, false);
  compare_batch<std::complex<float>>({{2, 5}}, false);
}

TEST_F(FusedDecompositions, AgreeOnRaggedItems) {
  const std::vector<Shape> squares{{0, 0}, {1, 1}, {2, 2}, {5, 5}};
  const std::vector<Shape> others{{0, 3}, {2, 0}, {1, 4}, {5, 2}, {3, 3}};
  compare_batch<double>(squares, true);
  compare_batch<std::complex<float>>(squares, true);
  compare_batch<double>(others, false);
  compare_batch<std::complex<float>>(others, false);
}

TEST_F(FusedDecompositions, ThrowTheSameForOneMatrix) {
  for (int kind = 0; kind < kinds; ++kind) {
    SCOPED_TRACE(kind);
    compare(hard_item<double>(kind, {3, 3}).operand(), true);
  }
}

TEST_F(FusedDecompositions, AgreeOnEmptyInput) {
  compare(Host(0, 0).operand(), true);
  compare(Host(3, 0).operand(), false);
  compare(fused.upload(std::vector<Host>()).operand(), true);
}

TEST_F(FusedDecompositions, TakeOneCallEach) {
  const Batch<double> a = fused.upload(std::vector(20, hard_item<double>(0, {4, 4})));
  Index before = 0;
  const auto new_calls = [&] {
    Index calls = 0;
    for (const Usage::Share& share : fused.usage().backends) calls += share.calls;
    return calls - std::exchange(before, calls);
  };
  new_calls();
  EXPECT_TRUE(eigh(fused, a).status.ok());
  EXPECT_EQ(new_calls(), 1);
  EXPECT_TRUE(svd(fused, a).status.ok());
  EXPECT_EQ(new_calls(), 1);
  const auto factors = qr(fused, a);
  EXPECT_EQ(new_calls(), 1);
  std::ignore = factors.q();
  EXPECT_EQ(new_calls(), 1);
  std::ignore = factors.r();
  EXPECT_EQ(new_calls(), 1);
}

}  // namespace
}  // namespace plinalg::test
