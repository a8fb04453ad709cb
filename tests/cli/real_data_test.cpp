// Matrices of the SuiteSparse collection, through every command that suits them.
#include "cli/command.hpp"

namespace plinalg::test {
namespace {

enum class Form { positive_definite, symmetric, square, rectangular };

struct Sample {
  const char* name;
  Form form;
  /// As SciPy measures them.
  double frobenius_norm;
  Index rank;
};

constexpr Sample samples[] = {
    {"1138_bus", Form::positive_definite, 125946.159372, 1138},
    {"bcsstk01", Form::positive_definite, 7521821564.36, 48},
    {"bcsstk13", Form::positive_definite, 7.53639047347e+12, 2003},
    {"cryg2500", Form::square, 42849.9963558, 2499},
    {"karate", Form::symmetric, 12.4899959968, 24},
    {"lp_afiro", Form::rectangular, 11.1934773864, 27},
    {"plskz362", Form::square, 8.15234790038, 362},
    {"well1850", Form::rectangular, 26.6833281284, 712},
    {"well1850_rhs1", Form::rectangular, 6784.94202576, 1},
    {"west0067", Form::square, 13.1216689698, 67},
    {"young1c", Form::square, 6484.53319916, 841},
};

/// Above this order, values are computed without their vectors, to keep the tests quick.
constexpr Index largest_with_vectors = 900;

class RealData : public Command {
 protected:
  void SetUp() override { PLINALG_REQUIRE_SHARED_DATA(); }

  static std::string path_of(const std::string& name) {
    return shared_data("real/" + name + ".mtx");
  }

  [[nodiscard]] double norm_of(const std::string& name) const {
    const auto matrix = read_matrix<std::complex<double>>(folder / name);
    double sum = 0;
    for (Index i = 0; i < matrix.rows() * matrix.cols(); ++i) sum += std::norm(matrix.data()[i]);
    return std::sqrt(sum);
  }
};

class EveryMatrix : public RealData, public testing::WithParamInterface<Sample> {
 protected:
  void compute(const std::string& command, const std::string& rest = "--verify") {
    succeed(fmt::format("{} '{}' {} -o result.npy", command, path_of(GetParam().name), rest));
  }

  void expect_norm_of_a() const {
    EXPECT_NEAR(norm_of("result.npy") / GetParam().frobenius_norm, 1, 1e-10);
  }

  static Shape shape() { return describe_file(path_of(GetParam().name)).shape; }
};

TEST_P(EveryMatrix, IsMultipliedAndSolved) {
  const auto [rows, cols] = shape();
  succeed(fmt::format("random {} 2 -o x.npy", cols));
  compute("matmul", "x.npy --verify");
  std::filesystem::rename(folder / "result.npy", folder / "b.npy");
  // Verifying a deficient rank takes several more decompositions.
  compute("lstsq",
          GetParam().rank == cols || cols <= largest_with_vectors ? "b.npy --verify" : "b.npy");
  EXPECT_THAT(err, HasSubstr(fmt::format("rank {},", GetParam().rank)));
  if (rows != cols) return;
  compute("det", "--log --verify");
  if (GetParam().rank == rows) {
    compute("solve", "b.npy --verify");
    compute("inv");
  } else if (GetParam().name == std::string_view("cryg2500")) {
    // Its condition number is 4e17, but 3e11 once its rows and columns are scaled.
    compute("solve", "b.npy --verify");
    const Reals found = read_matrix<double>(folder / "result.npy");
    const Reals x = read_matrix<double>(folder / "x.npy");
    for (Index i = 0; i < rows; ++i) EXPECT_NEAR(found(i, 0), x(i, 0), 1e-4);
  } else {
    expect_failure(fmt::format("solve '{}' b.npy", path_of(GetParam().name)), 1, "singular");
  }
}

TEST_P(EveryMatrix, IsFactored) {
  compute("qr");
  expect_norm_of_a();
  if (GetParam().form == Form::positive_definite) compute("cholesky");
  compute("lu");
}

TEST_P(EveryMatrix, IsDecomposed) {
  const bool small = shape().cols <= largest_with_vectors;
  compute("svd", small ? "--u u.npy --vh vh.npy --verify" : "");
  expect_norm_of_a();
  if (GetParam().form == Form::rectangular) return;
  if (GetParam().form != Form::square) {
    compute("eigh", small ? "--vectors z.npy --verify" : "");
    expect_norm_of_a();
  }
  compute("eig", small ? "--verify" : "");
  const auto a = read_matrix<std::complex<double>>(path_of(GetParam().name));
  const auto values = read_matrix<std::complex<double>>(folder / "result.npy");
  std::complex<double> beyond_trace = 0;
  for (Index i = 0; i < a.rows(); ++i) beyond_trace += values(i, 0) - a(i, i);
  EXPECT_LT(std::abs(beyond_trace), 1e-11 * GetParam().frobenius_norm);
}

INSTANTIATE_TEST_SUITE_P(RealData, EveryMatrix, testing::ValuesIn(samples),
                         [](const auto& sample) { return std::string(sample.param.name); });

TEST_F(RealData, LeastSquaresMatchesSciPy) {
  succeed(fmt::format("lstsq '{}' '{}' -o x.npy", path_of("well1850"), path_of("well1850_rhs1")));
  EXPECT_NEAR(norm_of("x.npy"), 16184.102514, 1e-6);
  EXPECT_THAT(err, HasSubstr("residual 0.00019"));
}

}  // namespace
}  // namespace plinalg::test
