#include "layers/judge.hpp"

#include <fmt/core.h>

#include <cstring>
#include <plinalg/backend/sparse_layout.hpp>

#include "conformance/function.hpp"
#include "layers/describe.hpp"

namespace plinalg::conformance {
namespace {

using detail::Evidence;
using detail::Operand;
using detail::Request;
using detail::Snapshot;
namespace ops = backend::ops;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A result that is not unique, or that the problem's condition may move, is judged by the residual
/// that the suite's own `function` demands of it.
struct ByResidual {
  std::uint32_t operation;
  const char* function;
  /// What that function calls the operands.
  std::array<const char*, detail::max_operands> names;
};

constexpr ByResidual by_residual[] = {
    {ops::Trsm::id, "trsm", {"alpha", "A", "B"}},
    {ops::Potrf::id, "potrf", {"A"}},
    {ops::Potrs::id, "potrs", {"factor", "B"}},
    {ops::Posv::id, "posv", {"A", "B", nullptr, "logdet"}},
    {ops::RefinedPosv::id, "refined_posv", {"A", "B", "X", nullptr, "error", "steps", "factor"}},
    {ops::Getrf::id, "getrf", {"A", "pivots"}},
    {ops::Getrs::id, "getrs", {"factor", "pivots", "B"}},
    {ops::Gesv::id, "gesv", {"A", "pivots", "B"}},
    {ops::Geqrf::id, "geqrf", {"A", "tau"}},
    {ops::Orgqr::id, "orgqr", {"A", "tau"}},
    {ops::Ormqr::id, "ormqr", {"factor", "tau", "C"}},
    {ops::Syevd::id, "syevd", {"A", "values"}},
    {ops::Gesvd::id, "gesvd", {"A", "values", "U", "Vh"}},
    {ops::Geev::id, "geev", {"A", "values", "Z"}},
};

/// The suite's check of geev needs sorted values, or a normal matrix. The sums of the values and of
/// their squares are well conditioned for any.
void check_any_eig(const Problem& p) {
  if (p.failed()) return require_nan(p, "values");
  const Dense& a = p.given("A");
  const Dense& values = p.found("values");
  const double size = norm(a, NormKind::frobenius);
  require_small(p, "the error of the values' sum", scalar(total(values) - total(diagonal(a))), size,
                p.m, spectral_threshold);
  require_small(p, "the error of the sum of their squares",
                scalar(total(entrywise(values, values)) - total(entrywise(a, transpose(a)))),
                size * size, p.m, spectral_threshold);
  if (p.trial.vectors() == Vectors::compute) require_eigenvectors(p, a, values, p.found("Z"));
}

auto check_of(const ByResidual& rule) -> void (*)(const Problem&) {
  if (rule.operation == ops::Geev::id) return check_any_eig;
  for (const auto family :
       {product_functions(), solver_functions(), qr_functions(), spectral_functions()}) {
    for (const Function& function : family) {
      if (std::string_view(function.name) == rule.function) return function.check;
    }
  }
  throw std::logic_error("the suite has no such function");
}

/// Whether the trial's variant has the call's options.
bool describes(const Trial& trial, const Request& request, const detail::Settings& wanted) {
  const auto agree = [](const auto& option, auto value) { return option.value_or(value) == value; };
  const auto& operands = request.operands;
  if (request.operation == ops::Posv::id && trial.flag() == operands[3].present()) return false;
  if (request.operation == ops::RefinedPosv::id && trial.flag() == operands[6].present())
    return false;
  if (request.operation == ops::Geev::id)
    return (trial.vectors() == Vectors::compute) == operands[2].present();
  // The third of every three variants has no singular vectors.
  if (request.operation == ops::Gesvd::id) return (trial.variant % 3 != 2) == operands[2].present();
  return agree(wanted.side, trial.side()) && agree(wanted.triangle, trial.triangle()) &&
         agree(wanted.diagonal, trial.diagonal()) && agree(wanted.apply, trial.apply()) &&
         agree(wanted.vectors, trial.vectors());
}

Index longest_row(const Request& request) {
  const backend::sparse::Pattern pattern(ops::decode<ops::Spmm>(detail::as_call(request, {})));
  std::vector<Index> lengths(pattern.rows + 1);
  pattern.for_each_entry([&](Index row, Index, Index) { ++lengths[row]; });
  return *std::max_element(lengths.begin(), lengths.end());
}

class Verdict {
 public:
  Verdict(const Evidence& evidence, Index item)
      : evidence_(evidence),
        request_(evidence.given.request()),
        item_(item),
        lead_(evidence.given.item(detail::first_matrix(request_), item)) {}

  /// Throws `Wrong`.
  void reach() const {
    bool identical = true;
    for (std::size_t i = 0; i < request_.operand_count; ++i) {
      const ops::Slot& slot = request_.slots[i];
      if (slot.may_alias || same_bits(i)) continue;
      if (slot.role == ops::Role::read)
        throw Wrong(fmt::format("the input {} was changed", name(i)));
      identical = false;
    }
    if (identical) return;
    if (evidence_.found.status(item_) != evidence_.reference.status(item_)) {
      throw Wrong(fmt::format("the status is {} but should be {}", evidence_.found.status(item_),
                              evidence_.reference.status(item_)));
    }
    const bool zeroes =
        request_.operation == ops::Trsm::id && dense(evidence_.given, 0) == scalar(0);
    for (const ByResidual& rule : by_residual) {
      if (rule.operation == request_.operation && !zeroes) return require_residuals(rule);
    }
    require_elements();
  }

 private:
  [[nodiscard]] const char* name(std::size_t i) const { return detail::operand_name(request_, i); }

  [[nodiscard]] bool same_bits(std::size_t i) const {
    const Operand found = evidence_.found.item(i, item_);
    if (!detail::in_memory(found) || found.empty()) return true;
    // An input that all items share is compared once.
    const bool shared = request_.operands[i].table == nullptr && !request_.slots[i].scalar;
    return (shared && item_ > 0) || std::memcmp(found.data, evidence_.reference.item(i, item_).data,
                                                detail::span_bytes(found)) == 0;
  }

  [[nodiscard]] Dense dense(const Snapshot& snapshot, std::size_t i) const {
    const Operand matrix = snapshot.item(i, item_);
    Dense result(matrix.rows, matrix.cols);
    for (Index col = 0; col < matrix.cols; ++col) {
      for (Index row = 0; row < matrix.rows; ++row)
        result(row, col) = detail::element_of(matrix, row, col);
    }
    return result;
  }

  [[nodiscard]] Trial trial() const {
    Trial trial{.items = {{.m = lead_.rows, .k = lead_.cols}}};
    const detail::Settings wanted = detail::settings_of(request_);
    while (trial.variant < Trial::variants && !describes(trial, request_, wanted)) ++trial.variant;
    return trial;
  }

  void require_residuals(const ByResidual& rule, const Snapshot& outcome) const {
    const Trial described = trial();
    Problem p(described, lead_.type, 0, 0);
    if (outcome.status(item_) != backend::status::ok) p.status = {Failure::not_finite};
    for (std::size_t i = 0; i < request_.operand_count; ++i) {
      if (rule.names.at(i) == nullptr) continue;
      p.arguments.push_back({.name = rule.names.at(i),
                             .type = request_.operands[i].type,
                             .given = dense(evidence_.given, i),
                             .found = dense(outcome, i)});
      if (std::string_view(rule.names.at(i)) == "values")
        p.spectrum.values = dense(evidence_.reference, i);
    }
    check_of(rule)(p);
  }

  /// The suite's inputs are benign. Where a program's make the CPU break the rule too, as LU's
  /// growth or a NaN can, the rule says nothing about the backend.
  void require_residuals(const ByResidual& rule) const {
    try {
      require_residuals(rule, evidence_.found);
    } catch (const Wrong&) {
      try {
        require_residuals(rule, evidence_.reference);
      } catch (const Wrong&) {
        return;
      }
      throw;
    }
  }

  /// How often each term of a result may be rounded; 0 if it must be exact.
  [[nodiscard]] Index roundings() const {
    switch (request_.operation) {
      case ops::Gemm::id:
      case ops::Symm::id:
      case ops::Syrk::id:
      case ops::Trmm::id:
      case ops::Determinant::id:
        return lead_.cols + 2;
      case ops::Syr2k::id:
        return 2 * lead_.cols + 2;
      case ops::Spmm::id:
        return longest_row(request_) + 2;
      case ops::Add::id:
      case ops::Multiply::id:
      case ops::Probe::id:
        return 5;
      case ops::Dot::id:
      case ops::Nrm::id:
        return lead_.elements() + 4;
      case ops::CgStep::id:
        // Its sums are kept in f64.
        return (is_single(lead_.type) ? 0 : lead_.rows) + static_cast<Index>(linear_threshold);
      default:
        return 0;
    }
  }

  [[nodiscard]] Dense determinant_weight(std::size_t i, const Dense& truth) const {
    constexpr std::size_t log_abs = 3;
    constexpr std::size_t sign = 4;
    if (i == sign) return scalar(2);
    double logs = 0;
    for (Index j = 0; j < lead_.rows; ++j)
      logs += 1 + std::abs(std::log(std::abs(detail::element_of(lead_, j, j))));
    return scalar(2 * logs * (i == log_abs ? 1 : magnitude(truth(0, 0))));
  }

  /// All that a step changes is off by as much as its length is, which p^H q's cancellation
  /// decides.
  [[nodiscard]] Dense step_weight(std::size_t i, const Dense& truth) const {
    constexpr std::size_t q = 0, p = 2, r = 3, state = 5;
    const Dense terms = entrywise(conjugate(dense(evidence_.given, p)), dense(evidence_.given, q));
    const double cancellation = total(magnitudes(terms)).real() / magnitude(total(terms));
    const Dense given = dense(evidence_.given, i);
    if (i != state)
      return {truth.rows(), 1,
              cancellation * (norm(given, NormKind::max) + norm(truth, NormKind::max))};
    const double length = norm(dense(evidence_.given, r), NormKind::frobenius);
    // Rounding may decide whether this very step is the one that converges.
    return {{cancellation * (given(0, 0) + truth(0, 0))},
            {cancellation * (length * length + truth(1, 0))},
            {0},
            {0},
            {infinity}};
  }

  [[nodiscard]] Dense weight(std::size_t i, const Dense& truth) const {
    if (request_.operation == ops::Determinant::id) return determinant_weight(i, truth);
    if (request_.operation == ops::CgStep::id) return step_weight(i, truth);
    return dense(evidence_.weights(), i);
  }

  [[nodiscard]] double tolerance(Index own_roundings) const {
    const bool single = is_single(lead_.type);
    const Trial described = trial();
    // The suite's bound allows for a truth in double precision, which the CPU's f32 is not.
    const double bound =
        Problem(described, lead_.type, 0, 0).tolerance((single ? 2 : 1) * own_roundings);
    const bool is_product = ops::family_of(request_.operation) == ops::Family::product;
    constexpr double two_factors_cut_to_tf32 = 0x1p-8;
    if (bound < 0) return std::numeric_limits<double>::max();
    return bound +
           (single && is_product && evidence_.math == Math::tf32 ? two_factors_cut_to_tf32 : 0);
  }

  void require_elements() const {
    const Index count = roundings();
    // A rounding in the subnormal range errs as much as one of the least normal number.
    const double least = is_single(lead_.type) ? std::numeric_limits<float>::min()
                                               : std::numeric_limits<double>::min();
    for (std::size_t i = 0; i < request_.operand_count; ++i) {
      if (request_.slots[i].role == ops::Role::read || same_bits(i)) continue;
      Dense found = dense(evidence_.found, i);
      Sum expected = term(1, dense(evidence_.reference, i));
      if (count > 0) expected.weight = weight(i, expected.value);
      for (Index at = 0; at < std::ssize(elements(found)); ++at) {
        Number& bound = expected.weight.data()[at];
        bound = count == 0 ? 0 : is_nan(bound) ? infinity : magnitude(bound) + least;
        // Whether an overflow ends as an infinity or a NaN depends on the order of the terms.
        Number& x = found.data()[at];
        const Number truth = expected.value.data()[at];
        if (count > 0 && !std::isfinite(taxicab(x)) && !std::isfinite(taxicab(truth))) x = truth;
      }
      require_near(name(i), found, expected, tolerance(count));
    }
  }

  const Evidence& evidence_;
  const Request& request_;
  Index item_;
  Operand lead_;
};

}  // namespace
}  // namespace plinalg::conformance

std::string plinalg::detail::judge(const Evidence& evidence, Index item) {
  try {
    conformance::Verdict(evidence, item).reach();
    return {};
  } catch (const conformance::Wrong& wrong) {
    return wrong.what();
  }
}
