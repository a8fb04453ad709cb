// Faults of OpenBLAS that the cpu backend keeps from the user.
#include <sys/mman.h>

#include "fixtures.hpp"

namespace plinalg::test {
namespace {

using Number = std::complex<double>;

/// A well-conditioned matrix that ends where unreadable memory begins.
class AtEndOfMapping {
 public:
  AtEndOfMapping(Index rows, Index cols) {
    char* end = static_cast<char*>(mapping_) + half_bytes;
    EXPECT_EQ(mprotect(end, half_bytes, PROT_NONE), 0);
    Number* first = reinterpret_cast<Number*>(end) - rows * cols;
    const Host noise = random_matrix(rows, cols);
    std::copy_n(noise.data(), rows * cols, first);
    for (Index i = 0; i < std::min(rows, cols); ++i)
      first[i + i * rows] += static_cast<double>(rows);
    view = col_major(first, rows, cols);
  }
  AtEndOfMapping(const AtEndOfMapping&) = delete;
  AtEndOfMapping& operator=(const AtEndOfMapping&) = delete;
  ~AtEndOfMapping() { munmap(mapping_, 2 * half_bytes); }

  MatrixView<Number> view;

 private:
  static constexpr std::size_t half_bytes = std::size_t{1} << 20U;
  void* mapping_ =
      mmap(nullptr, 2 * half_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

class CpuAtEndOfMapping : public testing::TestWithParam<Index> {
 protected:
  Context ctx{"cpu"};
  Index n = GetParam();
  Status status;
};
// The kernel at fault takes the two rows left over from fours, and LAPACK blocks past 128.
INSTANTIATE_TEST_SUITE_P(, CpuAtEndOfMapping, testing::Values(6, 7, 70, 135, 198));

TEST_P(CpuAtEndOfMapping, MultipliesAndSolvesVectors) {
  const AtEndOfMapping a(n, n);
  const AtEndOfMapping x(n, 1);
  const AtEndOfMapping y(n, 1);
  gemv(ctx, 1.0, a.view, x.view, 0.0, y.view);
  for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
    hemv(ctx, triangle, 1.0, a.view, x.view, 0.0, y.view);
    for (const auto& factor : {MatrixView<const Number>(a.view), a.view.h()}) {
      copy(ctx, x.view, y.view);
      trmm(ctx, Side::left, triangle, 1.0, factor, y.view);
      trsv(ctx, triangle, factor, y.view);
      EXPECT_LT(norm(ctx, subtract(ctx, x.view, y.view)), 1e-12);
    }
  }
}

TEST_P(CpuAtEndOfMapping, FactorsAndDecomposes) {
  const auto succeeded = [&] { EXPECT_TRUE(status.ok()); };
  const auto fresh = [&](Index cols) { return AtEndOfMapping(n, cols); };
  Host values(n, 1);
  for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
    posv(ctx, fresh(n).view, fresh(1).view, status, triangle);
    succeeded();
    syevd(ctx, fresh(n).view, values, status, Vectors::compute, triangle);
    succeeded();
  }
  gesv(ctx, fresh(n).view, HostMatrix<std::int32_t>(n, 1), fresh(1).view, status);
  succeeded();
  geev(ctx, fresh(n).view, fresh(1).view, fresh(n).view, status);
  succeeded();
  gesvd(ctx, fresh(n).view, values, fresh(n).view, fresh(n).view, status);
  succeeded();

  const AtEndOfMapping factor(n, n);
  const AtEndOfMapping tau(n, 1);
  geqrf(ctx, factor.view, tau.view, status);
  succeeded();
  ormqr(ctx, Side::right, Apply::plain, factor.view, tau.view, fresh(n).view);
  orgqr(ctx, factor.view, tau.view);
  EXPECT_NEAR(norm(ctx, factor.view), std::sqrt(n), 1e-12);
}

}  // namespace
}  // namespace plinalg::test
