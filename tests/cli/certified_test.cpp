// Least squares on NIST's Statistical Reference Datasets, whose coefficients are certified.
#include "cli/command.hpp"

namespace plinalg::test {
namespace {

struct Regression {
  /// By the number of the parameter: B0 is the intercept.
  std::map<int, double> certified;
  /// Each holds y, and then the predictors.
  std::vector<std::vector<double>> observations;
};

Regression read_regression(const std::string& name) {
  constexpr int first_certified_line = 31;
  constexpr int first_data_line = 61;
  Regression regression;
  std::ifstream file(shared_data("nist/" + name + ".dat"));
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    char letter = 0;
    int parameter = 0;
    if (++number >= first_data_line) {
      const std::vector<double> values(std::istream_iterator<double>(words), {});
      if (!values.empty()) regression.observations.push_back(values);
    } else if (number >= first_certified_line && words >> letter >> parameter && letter == 'B') {
      words >> regression.certified[parameter];
    }
  }
  return regression;
}

TEST_F(Command, LeastSquaresMatchesCertifiedCoefficients) {
  PLINALG_REQUIRE_SHARED_DATA();
  const std::map<std::string, int> digits_wanted{
      {"Filip", 6}, {"Longley", 10}, {"Norris", 11}, {"NoInt1", 14}, {"NoInt2", 14}};
  for (const auto& [name, digits] : digits_wanted) {
    const auto [certified, observations] = read_regression(name);
    ASSERT_FALSE(certified.empty()) << name;
    Reals a(std::ssize(observations), std::ssize(certified));
    Reals y(a.rows(), 1);
    for (Index i = 0; i < a.rows(); ++i) {
      const std::vector<double>& row = observations[i];
      y(i, 0) = row[0];
      const bool polynomial = row.size() == 2;
      for (Index j = 0; const auto& [k, value] : certified) {
        a(i, j++) = polynomial || k == 0 ? std::pow(row[1], k) : row[k];
      }
    }
    write_matrix(folder / "a.csv", a);
    write_matrix(folder / "y.csv", y);
    succeed("lstsq a.csv y.csv --verify -o x.csv");
    const Reals x = read_matrix<double>(folder / "x.csv");
    for (Index j = 0; const auto& [k, value] : certified) {
      EXPECT_NEAR(x(j++, 0) / value, 1, std::pow(10.0, -digits)) << name << " B" << k;
    }
  }
}

}  // namespace
}  // namespace plinalg::test
