// One item of a trial: its arguments, what must become of them, and what did.
#pragma once

#include <string_view>

#include "conformance/dense.hpp"
#include "conformance/trial.hpp"

namespace plinalg::conformance {

enum class Role {
  scalar,  ///< alpha or beta
  input,
  updated,
  result,    ///< one number per item, written in place
  returned,  ///< made by a value function
};

/// A value, with the sum of the magnitudes of its terms, to which rounding errors are proportional.
struct Sum {
  Dense value;
  Dense weight;
};

/// `factor` X. A zero factor hides X, whatever it holds.
Sum term(Number factor, const Dense& x);
/// `factor` A B, weighted by |row| |column|, which is at least the sum of |a| |b|.
Sum product(Number factor, const Dense& a, const Dense& b);
Sum operator+(Sum first, const Sum& second);

struct Argument {
  const char* name;
  DType type;
  Role role;
  Dense given;
  bool shared = false;
  /// Each element must come within `tolerance` times its weight of its value. A NaN demands a NaN.
  std::optional<Sum> expected;
  double tolerance = 0;
  Dense found;
};

/// A matrix with its factors: left diag(values) right^H.
struct Spectrum {
  Dense left;
  Dense values;
  Dense right;
};

class Problem : public Item {
 public:
  /// Each `round` has other values in the same shapes.
  Problem(const Trial& described, DType element, Index item, int round);

  // The arguments, in the order of the call. Each of these rounds its matrix and gives it back.
  Number alpha(std::optional<DType> as = {});
  Number beta(std::optional<DType> as = {});
  const Dense& input(const char* name, Dense value, std::optional<DType> as = {});
  const Dense& updated(const char* name, Dense value, std::optional<DType> as = {});
  /// A single vector is passed as a row at random. It is given back, and expected, as a column.
  Dense vector(const char* name, Role role, const Dense& column, std::optional<DType> as = {});
  void output(const char* name, Index rows, Index cols, std::optional<DType> as = {});
  void result(const char* name, std::optional<DType> as = {});
  void returns(const char* name, Index rows, Index cols, std::optional<DType> as = {});
  /// The inputs so far depend on m and k alone, so that one matrix can stand for every item.
  void end_of_shared();

  /// The error, as a fraction of a sum's weight, that this many roundings of each term can make.
  [[nodiscard]] double tolerance(Index roundings) const { return sum_tolerance(type, roundings); }
  void expect(std::string_view name, Sum sum, Index roundings);
  void expect_exactly(std::string_view name, Dense value);
  /// Demands that the triangle opposite to the trial's stays as it was given.
  void expect_in_triangle(std::string_view name, const Sum& sum, Index roundings);

  Argument& argument(std::string_view name);
  [[nodiscard]] const Dense& given(std::string_view name) const;
  [[nodiscard]] const Dense& found(std::string_view name) const;
  [[nodiscard]] bool failed() const { return !status.ok(); }

  // Matrices, which follow the trial's content where that applies to them.
  Dense uniform(Index rows, Index cols);
  /// All NaN if `scalar` is zero, since it must then not be read.
  Dense scaled_by(Number scalar, Index rows, Index cols);
  Dense general(Index rows, Index cols);
  Dense positive_definite();
  /// Well-conditioned, also with a unit diagonal. Both triangles are filled.
  Dense triangular(Index size);
  Dense row_swaps(Index rows, Index count);
  /// Householder vectors with garbage above them, and their tau.
  std::pair<Dense, Dense> reflectors(Index rows, Index count);
  // These three leave their factors in `spectrum`.
  Dense with_singular_values(Index rows, Index cols);
  Dense hermitian();
  Dense normal();
  /// A within `part`, and elsewhere what would spoil any result that read it.
  Dense with_garbage(const Dense& a, Part part);
  /// One triangle of a Hermitian A, with garbage also in the diagonal's imaginary parts.
  Dense stored_half(const Dense& a);
  /// A with the item's NaN or infinity within `part`, which makes the item fail.
  Dense with_non_finite(Dense a, Part part = Part::all);
  /// Picks the column, from 0, at which an item flawed as singular fails.
  std::optional<Index> fail_at_column(Failure failure, Index columns);

  [[nodiscard]] DType real_type() const { return real_of(type); }
  [[nodiscard]] double eps() const { return unit_roundoff(type); }
  /// The power of two by which tiny and huge matrices are multiplied; otherwise 1.
  [[nodiscard]] double scale() const;

  const Trial& trial;
  DType type;
  Random random;
  std::vector<Argument> arguments;
  /// What the call must report, or is given.
  ItemStatus status;
  Spectrum spectrum;

 private:
  const Dense& add(const char* name, Role role, Dense value, std::optional<DType> as);
  Number add_scalar(const char* name, std::optional<double> fixed, std::optional<DType> as);
  Number draw(Random& source) const;
  Dense orthonormal(Index rows, Index cols);
  Dense descending_values(Index count, double worst_condition);
  Dense assembled() const;

  Random own_;
  Random scalars_;
};

}  // namespace plinalg::conformance
