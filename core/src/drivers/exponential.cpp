// The exponential, composed of products as `ops::Expm` describes it, for backends that do not fuse
// it. The host chooses each item's squarings.
#include <cmath>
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
      : work_(work), type_(is_complex(a.type) ? DType::c128 : DType::f64) {
    for (Array& power : powers_) power = work.make(type_, same_shape, a);
    work.run(ops::Copy{a, powers_[0]});
    for (std::size_t k = 1; k < powers_.size(); ++k)
      multiply(powers_[k - 1], powers_[0], 0, powers_[k]);
  }

  /// It means nothing for an item whose code is a failure.
  Array evaluate(Codes& codes) {
    const std::vector<int> squarings = choose_squarings(codes);
    for (std::size_t k = 0; k < powers_.size(); ++k) {
      Numbers scales;
      for (const int count : squarings)
        scales.emplace_back(std::ldexp(1, -count * static_cast<int>(k + 1)));
      combine(scales, powers_[k], Numbers(scales.size()), powers_[k]);
    }
    Array sum = terms<12>();
    add(Taylor::coefficient<Taylor::degree>, powers_[3], sum);
    sum = horner_step(sum, terms<8>());
    sum = horner_step(sum, terms<4>());
    sum = horner_step(sum, terms<0>());
    for (int done = 0; !squarings.empty() && done < std::ranges::max(squarings); ++done) {
      // All items are squared, and a zero hides what is not wanted. Picking some would allocate.
      Numbers due;
      Numbers finished;
      for (const int count : squarings) {
        due.emplace_back(count > done ? 1 : 0);
        finished.emplace_back(count > done ? 0 : 1);
      }
      multiply(sum, sum, 0, powers_[0]);
      combine(due, powers_[0], finished, sum);
    }
    return sum;
  }

 private:
  [[nodiscard]] Operand number(double value) const { return Operand::from_number(value, type_); }
  void multiply(const Operand& x, const Operand& y, double beta, const Operand& result) const {
    work_.run(ops::Gemm{number(1), x, y, number(beta), result});
  }
  void add(double factor, const Operand& x, const Operand& sum) const {
    work_.run(ops::Add{number(factor), x, number(1), sum, sum});
  }
  /// Y = alpha X + beta Y, with two numbers for each item.
  void combine(const Numbers& alpha, const Operand& x, const Numbers& beta,
               const Operand& y) const {
    work_.run(ops::Add{work_.column(alpha, type_), x, work_.column(beta, type_), y, y});
  }
  [[nodiscard]] Array horner_step(const Operand& sum, Array next) const {
    multiply(sum, powers_[3], 1, next);
    return next;
  }

  /// The four terms from this degree on, over its power of A.
  template <int First>
  [[nodiscard]] Array terms() const {
    Array sum = work_.filled(Taylor::coefficient<First>, type_, same_shape, powers_[0]);
    add(Taylor::coefficient<First + 1>, powers_[0], sum);
    add(Taylor::coefficient<First + 2>, powers_[1], sum);
    add(Taylor::coefficient<First + 3>, powers_[2], sum);
    return sum;
  }

  std::vector<int> choose_squarings(Codes& codes) const {
    const auto sizes = [&](int k, ops::NormKind kind) {
      return work_.read_reals(work_.norms(powers_.at(k), kind));
    };
    const std::vector<double> largest = sizes(0, ops::NormKind::max);
    const std::vector<double> cubes = sizes(2, ops::NormKind::frobenius);
    const std::vector<double> fourths = sizes(3, ops::NormKind::frobenius);
    std::vector<int> squarings(largest.size());
    codes.assign(largest.size(), status::ok);
    for (std::size_t i = 0; i < largest.size(); ++i) {
      const bool is_in_range = largest[i] < std::ldexp(1, Taylor::most_exponent);
      if (is_in_range)
        squarings[i] = Taylor::squarings(cubes[i] * cubes[i], fourths[i] * fourths[i]);
      if (is_in_range && squarings[i] <= Taylor::most_squarings) continue;
      codes[i] = std::isfinite(largest[i]) ? status::ill_conditioned : status::not_finite;
      squarings[i] = 0;
    }
    return squarings;
  }

  const Driver& work_;
  DType type_;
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
