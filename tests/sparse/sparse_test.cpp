// What the conformance suite leaves: the ways of making a sparse matrix, and matrices from files.
#include <plinalg/io.hpp>

#include "unit/fixtures.hpp"

namespace plinalg::test {
namespace {

using Sparse = SparseMatrix<double>;
using Triplets = std::vector<Triplet<double>>;
using Ints = std::vector<std::int32_t>;
using Values = std::vector<double>;
using Complex = std::complex<double>;

constexpr SparseFormat formats[] = {SparseFormat::csr, SparseFormat::ell};

class SparseMatrices : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      ctx = Context({.backend = GetParam(), .strict = true, .fallback = false});
    } catch (const BackendError& error) {
      if (std::string_view(GetParam()) == "cpu") throw;
      GTEST_SKIP() << error.what();
    }
  }

  Host dense(const SparseView<double>& a) {
    return matmul(ctx, a, scaled_identity(a.cols(), 1)).to_host();
  }

  template <class Make>
  static void expect_refusal(const Make& make, const std::string& cause) {
    EXPECT_THAT(make, ThrowsMessage<ArgumentError>(HasSubstr(cause)));
  }

  Context ctx;
  const Host sample{{0, 5, 0}, {0, 0, 0}, {3, 0, 4}, {0, 0, 7}};
};

INSTANTIATE_TEST_SUITE_P(, SparseMatrices, testing::Values("cpu", "cuda", "cuda-kernels"),
                         [](const auto& named) { return std::to_string(named.index); });

TEST_P(SparseMatrices, ComeFromEverySourceAndGoBackToCsr) {
  const TemporaryFolder folder;
  const auto market = folder.write("a.mtx",
                                   "%%MatrixMarket matrix coordinate real general\n"
                                   "4 3 5\n4 3 7\n1 2 2\n3 3 4\n3 1 3\n1 2 3\n");
  const auto table = folder.write("a.csv", "0,5,0\n0,0,0\n3,0,4\n0,0,7\n");
  const Triplets triplets{{3, 2, 7}, {0, 1, 2}, {2, 2, 4}, {2, 0, 3}, {0, 1, 3}};
  const std::vector<Index> offsets{0, 1, 1, 3, 4};
  for (const SparseFormat format : formats) {
    const Sparse matrices[] = {
        Sparse::from_triplets(ctx, {4, 3}, triplets, format),
        Sparse::from_csr(ctx, {4, 3}, Ints{0, 2, 2, 4, 5}, Ints{1, 1, 2, 0, 2},
                         Values{2, 3, 4, 3, 7}, format),
        Sparse::from_csr(ctx, {4, 3}, offsets, std::vector<Index>{1, 0, 2, 2}, Values{5, 3, 4, 7},
                         format),
        Sparse::from_dense(ctx, ctx.upload(sample), format),
        Sparse::from_file(ctx, market, format),
        Sparse::from_file(ctx, table, format)};
    for (const Sparse& a : matrices) {
      EXPECT_EQ(a.info().format, format);
      EXPECT_EQ(a.location(), ctx.location());
      EXPECT_EQ(dense(a), sample);
      const CsrArrays<double> csr = a.to_csr();
      EXPECT_EQ(csr.offsets, offsets);
      EXPECT_THAT(csr.columns, ElementsAre(1, 0, 2, 2));
      EXPECT_THAT(csr.values, ElementsAre(5, 3, 4, 7));
    }
  }
}

TEST_P(SparseMatrices, ComeFromTilesOfEitherLayoutInEitherMemory) {
  const double nan = std::nan("");
  const Ints left_columns{1, -1, -1, -1, -1, 0};
  const Values left_values{5, nan, nan, nan, nan, 3};
  const auto right_columns = ctx.upload(HostMatrix<std::int32_t>{{0, -1}, {0, 0}});
  const auto right_values = ctx.upload(Host{{4, nan}, {6, 1}});
  const std::vector<EllTile<double>> tiles{
      {0, 0, row_major(left_columns.data(), 3, 2), row_major(left_values.data(), 3, 2)},
      {2, 2, right_columns, right_values}};
  for (const SparseFormat format : formats) {
    Sparse a = Sparse::from_tiles(ctx, {4, 3}, tiles, format);
    EXPECT_EQ(dense(a), sample);
    a.set_values(Values{1, nan, nan, nan, nan, 2, 3, 4, nan, 5});
    EXPECT_EQ(dense(a), (Host{{0, 1, 0}, {0, 0, 0}, {2, 0, 3}, {0, 0, 9}}));
  }
}

TEST_P(SparseMatrices, TakeNewValuesInTheOrderGiven) {
  const Triplets triplets{{1, 1, 1}, {0, 1, 1}, {0, 0, 1}, {1, 1, 1}};
  for (const SparseFormat format : formats) {
    Sparse a = Sparse::from_triplets(ctx, {2, 2}, triplets, format);
    const auto x = ctx.upload(Host{{1}, {10}});
    auto y = ctx.zeros<double>(2, 1);
    EXPECT_EQ(dense(a.t()), (Host{{1, 0}, {1, 2}}));
    const Recording product = ctx.record([&] { spmm(ctx, 1, a, x, 0, y); });
    a.set_values(Values{2, 3, 4, 5});
    product.replay();
    EXPECT_EQ(y.to_host(), (Host{{34}, {70}}));
    EXPECT_EQ(dense(a.t()), (Host{{4, 0}, {3, 7}}));
    expect_refusal([&] { a.set_values(Values(3)); }, "3 values, but the matrix was made from 4");
  }
}

TEST_P(SparseMatrices, TakeResidentValuesAndScatteredElements) {
  const Triplets triplets{{1, 1, 1}, {0, 1, 1}, {0, 0, 1}, {1, 1, 1}, {1, 0, 0}, {2, 2, 0}};
  const auto nodes = ctx.upload(std::vector<HostMatrix<int>>{{{1}, {0}}, {{2}}, {{1}}});
  const auto elements = ctx.upload(std::vector<Host>{{{10, 20}, {30, 40}}, {{50}}, {{100}}});
  for (const SparseFormat format : formats) {
    Sparse a = Sparse::from_triplets(ctx, {3, 3}, triplets, format);
    EXPECT_EQ(dense(a.t()), (Host{{1, 0, 0}, {1, 2, 0}, {0, 0, 0}}));
    a.set_values(ctx, ctx.upload(Host{{2, 3, 4, 5, 6, 8}}));
    EXPECT_EQ(dense(a), (Host{{4, 3, 0}, {6, 7, 0}, {0, 0, 8}}));
    scatter_add(ctx, elements, nodes, nodes, a);
    EXPECT_EQ(dense(a.t()), (Host{{44, 26, 0}, {33, 117, 0}, {0, 0, 58}}));
    const HostMatrix<int> corners{{0, 2}};
    expect_refusal([&] { scatter_add(ctx, Host(2, 2), corners, corners, a), ctx.wait(); },
                   "has no entry");
  }
}

TEST_P(SparseMatrices, KeepTheirProductsWhenTheDefaultFormatChanges) {
  const Sparse a = Sparse::from_dense(ctx, scaled_identity(256, 2));
  const auto x = ctx.upload(Host(256, 1, 3));
  auto y = ctx.zeros<double>(256, 1);
  const Recording product = ctx.record([&] { spmm(ctx, 1, a, x, 1, y); });
  EXPECT_EQ(a.info().format, SparseFormat::csr);
  for (int i = 1; i < 20000; ++i) spmm(ctx, 1, a, x, 1, y);
  product.replay();
  EXPECT_EQ(y.to_host(), Host(256, 1, 120000));
  EXPECT_EQ(a.info().format,
            ctx.backend() == "cuda-kernels" ? SparseFormat::ell : SparseFormat::csr);
}

TEST_P(SparseMatrices, SolversTakeTheProgramsOperatorAndPreconditioner) {
  const auto a = ctx.upload(Host{{4, 1, 0}, {1, 3, 1}, {0, 1, 2}});
  const auto inverse = ctx.upload(Host{{5, -2, 1}, {-2, 8, -4}, {1, -4, 11}});
  const auto b = ctx.upload(Host{{6}, {10}, {8}});
  const auto times = [&](const Matrix<double>& m) {
    return [&](MatrixView<const double> x, MatrixView<double> y) { gemm(ctx, 1, m, x, 0, y); };
  };
  const auto iterations = [&](const auto& solve) {
    auto x = ctx.zeros<double>(3, 1);
    const Convergence reached = solve(x);
    expect_near(x.to_host(), {{1}, {2}, {3}}, 1e-7);
    return reached.iterations;
  };
  const Sparse sparse = Sparse::from_dense(ctx, a);
  EXPECT_EQ(iterations([&](auto& x) { return cg(ctx, times(a), b, x); }), 3);
  EXPECT_EQ(iterations([&](auto& x) { return cg(ctx, sparse, b, x, times(inverse)); }), 1);
  EXPECT_EQ(iterations([&](auto& x) {
              return gmres(ctx, times(a), b, x, Sparse::from_dense(ctx, inverse));
            }),
            1);
  EXPECT_EQ(iterations([&](auto& x) { return cg(ctx, sparse, b, x, {.jacobi_blocks = 3}); }), 1);
  Host x(3, 1);
  expect_refusal([&] { cg(ctx, times(a), b, x, {.jacobi = true}); }, "sparse");
  expect_refusal([&] { cg(ctx, sparse, b, x, {.jacobi_blocks = ctx.sizes({2, 2})}); }, "blocks");
}

TEST_P(SparseMatrices, BlockJacobiNeedsFewerIterationsThanPointJacobi) {
  PLINALG_REQUIRE_SHARED_DATA();
  const Sparse a = Sparse::from_file(ctx, shared_data("real/bcsstk13.mtx"));
  const auto b = matmul(ctx, a, random_matrix(a.rows(), 1));
  const auto iterations = [&](const IterativeOptions& options) {
    return cg(ctx, a, b, ctx.zeros<double>(a.rows(), 1), options).iterations;
  };
  EXPECT_LT(iterations({.jacobi_blocks = 32}), iterations({.jacobi = true}));
}

TEST_P(SparseMatrices, NameWhatIsWrong) {
  const auto from_csr = [&](const Ints& offsets, const Ints& columns) {
    return [=, this] { Sparse::from_csr(ctx, {2, 2}, offsets, columns, Values(columns.size())); };
  };
  expect_refusal(from_csr({0, 1, 2}, {0, 2}), "entry 1 is at (1, 2), outside the 2x2 matrix");
  expect_refusal(from_csr({1, 2, 3}, {1, 2}), "they must run from 0 to 2");
  expect_refusal(from_csr({0, 3, 2}, {0, 1}), "offset 2 is 2, but the one before is 3");
  expect_refusal(from_csr({0, 2}, {0, 1}), "2 rows need 3 offsets");
  const Triplets outside{{0, 0, 1}, {-1, 0, 1}};
  expect_refusal([&] { Sparse::from_triplets(ctx, {2, 2}, outside); }, "entry 1 is at (-1, 0)");
  const HostMatrix<std::int32_t> columns{{0, 1}};
  const Host values{{1, 2}};
  const std::vector<EllTile<double>> tiles{{0, 1, columns, values}};
  expect_refusal([&] { Sparse::from_tiles(ctx, {2, 2}, tiles); }, "cell (0, 1) of tile 0 is at");

  const Sparse a = Sparse::from_dense(ctx, sample);
  Host x(4, 1);
  expect_refusal([&] { matmul(ctx, a, x); }, "A is 4x3 but X is 4x1");
  expect_refusal([&] { cg(ctx, a, Host(4, 1), x); }, "square");
}

TEST_P(SparseMatrices, RefuseMoreThanTheirIndicesHold) {
  const Index too_many = Index{1} << 31U;
  expect_refusal([&] { Sparse::from_triplets(ctx, {1, too_many}, {}); }, "32-bit indices");
  // The count is refused before a value is read.
  const double value = 0;
  expect_refusal(
      [&] {
        Sparse::from_csr(ctx, {1, 1}, Ints{0, 0}, Ints{}, {&value, too_many});
      },
      "with 2147483648 entries");
}

TEST_P(SparseMatrices, StayWithinOneAndAHalfTimesCsr) {
  std::mt19937 random(1);
  const std::function<Index(Index)> lengths[] = {
      [](Index row) { return row == 7 ? 20000 : 1; },
      [](Index row) { return row % 256 == 0 ? 1000 : 0; },
      [](Index row) { return row % 33 == 0 ? 33 : 1; }, [](Index row) { return row % 2; },
      [&](Index) { return static_cast<Index>(random() % 40); }};
  for (const auto& length : lengths) {
    Triplets triplets;
    for (Index row = 0; row < 4000; ++row) {
      for (Index k = length(row); k > 0; --k) triplets.emplace_back(row, random() % 1000000, 1);
    }
    const SparseInfo info =
        Sparse::from_triplets(ctx, {4000, 1000000}, triplets, SparseFormat::ell).info();
    EXPECT_LE(2 * info.bytes, 3 * info.csr_bytes) << &length - lengths;
  }
}

TEST_P(SparseMatrices, SolversReportProgressAndCanBeStopped) {
  constexpr Index size = 400;
  Triplets laplacian;
  for (Index i = 0; i < size; ++i) {
    laplacian.push_back({i, i, 2});
    if (i > 0) laplacian.insert(laplacian.end(), {{i, i - 1, -1}, {i - 1, i, -1}});
  }
  const Sparse a = Sparse::from_triplets(ctx, {size, size}, laplacian);
  const auto b = ctx.upload(Host(size, 1, 1));
  auto x = ctx.zeros<double>(size, 1);
  std::vector<Index> heard;
  const Index transfers = ctx.usage().transfers;
  const Convergence reached =
      cg(ctx, a, b, x, {.on_progress = [&](Convergence now) { heard.push_back(now.iterations); }});
  EXPECT_LT(ctx.usage().transfers - transfers, reached.iterations / 4);
  EXPECT_TRUE(std::is_sorted(heard.begin(), heard.end()));
  EXPECT_THAT(heard, testing::Contains(reached.iterations));
  EXPECT_NEAR(x.to_host()(0, 0), size / 2.0, 1e-6);

  fill(ctx, x, 0);
  const IterativeOptions stop{.on_progress = [](Convergence) { throw std::range_error("stop"); }};
  EXPECT_THROW(gmres(ctx, a, b, x, stop), std::range_error);

  Host stopped(size, 1);
  Host limited(size, 1);
  const auto stop_at_64 = [](Convergence now) {
    if (now.iterations == 64) throw std::range_error("stop");
  };
  EXPECT_THROW(cg(ctx, a, b, stopped, {.on_progress = stop_at_64}), std::range_error);
  EXPECT_THROW(cg(ctx, a, b, limited, {.max_iterations = 64}), ConvergenceError);
  EXPECT_GT(stopped(0, 0), 0);
  EXPECT_EQ(stopped, limited);
}

TEST_P(SparseMatrices, SolversNameTheCauseOfAFailure) {
  const auto failure = [&](const Host& dense, const Host& b, const IterativeOptions& options) {
    Host x(b.rows(), b.cols());
    try {
      cg(ctx, Sparse::from_dense(ctx, dense), b, x, options);
    } catch (const Error& error) {
      EXPECT_TRUE(std::isfinite(x(0, 0)));
      return std::string(error.what());
    }
    return std::string("none");
  };
  const Host b{{1}, {2}, {3}};
  EXPECT_THAT(
      failure({{1, 5, 0}, {-5, 1, 2}, {0, 0, 1}}, b, {.max_iterations = 100000}),
      testing::ContainsRegex("after 10.. iterations.*not symmetric: A.0, 1. is not A.1, 0"));
  const Host singular{{1, 0, 0}, {0, 0, 0}, {0, 0, 1}};
  EXPECT_THAT(failure(singular, b, {}), HasSubstr("not positive definite"));
  EXPECT_THAT(failure(singular, {{1, 0}, {0, 1}, {1, 0}}, {}), HasSubstr("of column 1 is 1 "));
  EXPECT_EQ(failure(singular, b, {.restart = 0}), "cg: restart is 0; it must be at least 1");
}

TEST_P(SparseMatrices, FromFilesAndDenseTakeNewValuesInTheDocumentedOrder) {
  const TemporaryFolder folder;
  const auto file = folder.write(
      "a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 7\n1 1 0\n");
  Sparse a = Sparse::from_file(ctx, file);
  a.set_values(Values{1, 2, 3});
  EXPECT_EQ(dense(a), (Host{{3, 2}, {1, 0}}));
  a = Sparse::from_dense(ctx, sample);
  a.set_values(Values{1, 2, 3, 4});
  EXPECT_THAT(a.to_csr().values, ElementsAre(2, 1, 3, 4));
}

void expect_product(const HostMatrix<Complex>& found, MatrixView<const Complex> a,
                    const HostMatrix<Complex>& x) {
  Context cpu("cpu");
  const HostMatrix<Complex> expected = matmul(cpu, a, x).to_host();
  const double bound = 4 * static_cast<double>(a.cols() + 2) * 0x1p-53 * norm(cpu, x);
  for (Index i = 0; i < a.rows(); ++i) {
    const double row_bound = bound * norm(cpu, a.row(i));
    for (Index j = 0; j < x.cols(); ++j) {
      ASSERT_LE(std::abs(found(i, j) - expected(i, j)), row_bound) << "row " << i;
    }
  }
}

TEST_P(SparseMatrices, FromRealFilesMultiplyAsTheirDenseCopiesDo) {
  PLINALG_REQUIRE_SHARED_DATA();
  const auto vectors = [](Index rows) {
    const Host parts = random_matrix(rows, 4);
    HostMatrix<Complex> x(rows, 2);
    std::copy_n(parts.data(), 4 * rows, reinterpret_cast<double*>(x.data()));
    return x;
  };
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(shared_data("real"))) {
    if (file.path().extension() != ".mtx") continue;
    SCOPED_TRACE(file.path());
    ++files;
    const auto whole = read_matrix<Complex>(file);
    const auto x = vectors(whole.cols());
    const auto y = vectors(whole.rows());
    for (const SparseFormat format : formats) {
      const auto a = SparseMatrix<Complex>::from_file(ctx, file, format);
      expect_product(matmul(ctx, a, x).to_host(), whole, x);
      expect_product(matmul(ctx, a.h(), y).to_host(), whole.h(), y);
      EXPECT_EQ(ctx.last_backend(), GetParam());
    }
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace plinalg::test
