// The exponential, composed of products as `ops::Expm` describes it, for backends that do not fuse
// it. The host chooses each item's squarings.
#include <cmath>
#include <plinalg/elementwise.hpp>
#include <plinalg/matrix_functions.hpp>

#include "drivers/driver.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {
namespace {

using ops::Taylor;
namespace status = backend::status;

class Exponential {
 public:
  Exponential(const Driver& work, const Operand& a)
      : work_(work),
        type_(is_complex(a.type) ? DType::c128 : DType::f64),
        is_single_(is_single(a.type)) {
    const bool is_ready = a.type == type_ && a.location == work.location();
    powers_[0] = is_ready ? Array{.operand = a} : work.make(type_, same_shape, a);
    if (!is_ready) work.run(ops::Copy{a, powers_[0]});
    for (std::size_t k = 1; k < powers_.size(); ++k) {
      powers_[k] = work.make(type_, same_shape, a);
      multiply(powers_[k - 1], powers_[0], powers_[k]);
    }
  }

  /// It means nothing for an item whose code is a failure.
  Array evaluate(Codes& codes) {
    const std::vector<int> squarings = choose_squarings(codes);
    // Each item's halvings go into the weights of its terms. A product with an alpha for each item
    // would be a loop in cuBLAS, so A^4 is scaled itself.
    const auto weights = [&](int degree, int power) {
      Numbers scaled;
      for (const int count : squarings) {
        const double coefficient = degree <= degree_for(count) ? 1 / Taylor::factorial(degree) : 0;
        scaled.emplace_back(std::ldexp(coefficient, -count * power));
      }
      return work_.column(scaled, type_);
    };
    const int most_squarings = squarings.empty() ? 0 : std::ranges::max(squarings);
    const int degree = degree_for(most_squarings);
    const Operand one = number(1);
    Array sum = work_.make(type_, same_shape, powers_[0]);
    Array next = work_.make(type_, same_shape, powers_[0]);
    work_.run(ops::Add{weights(0, 4), powers_[3], number(0), one, powers_[3]});
    for (int first = degree - 4; first >= 0; first -= 4) {
      const auto term = [&](int k) { return weights(first + k, k); };
      work_.run(ops::Add{term(3), powers_[2], term(2), powers_[1], next});
      work_.run(ops::Add{term(1), powers_[0], one, next, next});
      const Array diagonal = diagonal_of(work_.context(), next);
      work_.run(ops::Add{number(1 / Taylor::factorial(first)), one, one, diagonal, diagonal});
      if (first + 4 == degree) {
        work_.run(ops::Add{weights(degree, 0), powers_[3], one, next, next});
      } else {
        work_.run(ops::Gemm{one, sum, powers_[3], one, next});
      }
      std::swap(sum, next);
    }
    for (int done = 0; done < most_squarings; ++done) {
      square_unfinished(squarings, done, sum, next);
      std::swap(sum, next);
    }
    return sum;
  }

 private:
  /// Degree 12 saves a product. Its error of 4e-12 doubles with each squaring, and after twelve
  /// single precision still cannot show it.
  [[nodiscard]] int degree_for(int squarings) const {
    return is_single_ && squarings <= 12 ? 12 : Taylor::degree;
  }

  [[nodiscard]] Operand number(double value) const { return Operand::from_number(value, type_); }
  void multiply(const Operand& x, const Operand& y, const Operand& result) const {
    work_.run(ops::Gemm{number(1), x, y, number(0), result});
  }

  /// All items are squared, since picking some would allocate. Those that were finished get X back.
  void square_unfinished(const std::vector<int>& squarings, int done, const Operand& x,
                         const Operand& result) const {
    multiply(x, x, result);
    if (done < std::ranges::min(squarings)) return;
    Numbers due;
    Numbers finished;
    for (const int count : squarings) {
      due.emplace_back(count > done ? 1 : 0);
      finished.emplace_back(count > done ? 0 : 1);
    }
    work_.run(ops::Add{work_.column(finished, type_), x, work_.column(due, type_), result, result});
  }

  std::vector<int> choose_squarings(Codes& codes) const {
    const auto sizes = [&](int k, ops::NormKind kind) {
      return work_.read_reals(work_.norms(powers_.at(k), kind));
    };
    const std::vector<double> largest = sizes(0, ops::NormKind::max);
    const auto squarings_by = [&](ops::NormKind kind) {
      return [cubes = sizes(2, kind), fourths = sizes(3, kind)](std::size_t i) {
        return Taylor::squarings(cubes[i] * cubes[i], fourths[i] * fourths[i]);
      };
    };
    // Either norm bounds the error. The second is far smaller for a large diagonal.
    const auto by_frobenius = squarings_by(ops::NormKind::frobenius);
    const auto by_columns = squarings_by(ops::NormKind::one);
    std::vector<int> squarings(largest.size());
    codes.assign(largest.size(), status::ok);
    for (std::size_t i = 0; i < largest.size(); ++i) {
      const bool is_in_range = largest[i] < std::ldexp(1, Taylor::most_exponent);
      if (is_in_range) squarings[i] = std::min(by_frobenius(i), by_columns(i));
      if (is_in_range && squarings[i] <= Taylor::most_squarings) continue;
      codes[i] = std::isfinite(largest[i]) ? status::ill_conditioned : status::not_finite;
      squarings[i] = 0;
    }
    return squarings;
  }

  const Driver& work_;
  DType type_;
  bool is_single_;
  /// A to A^4.
  std::array<Array, 4> powers_;
};

}  // namespace

Array expm(Context& context, const Operand& a, const Operand& output, Status* outcome) {
  const Operand one = number_like(a, 1);
  // Its products say more about its cost than any fitted factorization would.
  return drive_into(context, "expm", ops::Gemm{one, a, a.h(), one}, output,
                    [&](const Driver& work) {
                      work.expect(rules::square, a);
                      Array result = work.output(output, rules::same_sides, a.type, same_shape, a);
                      Status own;
                      Status& status = outcome != nullptr ? *outcome : own;
                      if (work.fuses(ops::Expm{a})) {
                        work.run(ops::Expm{a, result, status.prepare(context, result)});
                      } else {
                        const AllowNonFinite overflow_is_checked_last(context);
                        Codes codes;
                        work.run(ops::Copy{Exponential(work, a).evaluate(codes), result});
                        work.write_codes(status, result, codes, Failure::none);
                        work.fail_unless_finite(status, result);
                      }
                      if (!output.present()) work.settle(status, result);
                      return result;
                    });
}

}  // namespace plinalg::detail
