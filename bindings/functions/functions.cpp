#include "functions.hpp"

#include <map>
#include <plinalg/detail/raw_arrays.hpp>
#include <plinalg/indexing.hpp>
#include <plinalg/matrix_functions.hpp>

namespace plinalg::bindings {
namespace {

namespace ops = backend::ops;
namespace raw = detail::raw;
using detail::DeterminantPart;
using detail::Method;
using detail::number_like;
using Form = Result::Form;

/// Reads a call's arguments by their places, and collects its results.
class Arguments {
 public:
  explicit Arguments(Call& call) : context(call.context), status(&call.status), call_(call) {}

  [[nodiscard]] const Operand& a() const { return at(call_.inputs, 0); }
  [[nodiscard]] const Operand& b() const {
    const Operand& second = at(call_.inputs, 1);
    if (second.type == a().type) return second;
    throw ArgumentError(std::string("A holds ") + name_of(a().type) + " and B " +
                        name_of(second.type) + "; they must have one type");
  }
  [[nodiscard]] Operand b_if_given() const { return call_.inputs.size() > 1 ? b() : Operand{}; }
  /// Absent beyond the last input.
  [[nodiscard]] Operand indices(std::size_t place) const {
    call_.has_indices = true;
    if (place >= call_.inputs.size()) return {};
    const DType type = call_.inputs[place].type;
    if (type == DType::i32 || type == DType::i64) return call_.inputs[place];
    throw ArgumentError(std::string("indices must be integers, and these are ") + name_of(type));
  }
  [[nodiscard]] const Sizes& sizes(std::size_t place) const { return at(call_.sizes, place); }

  [[nodiscard]] double number(std::size_t place = 0) const { return at(call_.options, place); }
  template <class Choice>
  [[nodiscard]] Choice choice(std::size_t place = 0) const {
    return static_cast<Choice>(static_cast<Index>(number(place)));
  }
  template <class Choice = double>
  [[nodiscard]] std::optional<Choice> optional() const {
    if (number() == absent) return {};
    if constexpr (std::same_as<Choice, double>) {
      return number();
    } else {
      return choice<Choice>();
    }
  }

  void give(Array array, Form form = Form::matrix) const {
    call_.results.push_back({std::move(array), form});
  }
  /// Takes over its status.
  [[nodiscard]] detail::Decomposition noted(detail::Decomposition result) const {
    status->adopt(result.status);
    return result;
  }
  [[nodiscard]] detail::Factors factored(Method method, const char* name,
                                         std::optional<Triangle> triangle = {}) const {
    detail::Factors factors(context, method, a(), name, triangle);
    factors.check();
    status->adopt(factors.status());
    return factors;
  }

  Context& context;
  Status* status;

 private:
  template <class T>
  static const T& at(std::span<const T> given, std::size_t place) {
    if (place >= given.size()) throw ArgumentError("an argument is missing");
    return given[place];
  }

  Call& call_;
};

/// The rows and the columns of every item.
std::pair<Sizes, Sizes> sides_of(const Operand& a) {
  if (a.table == nullptr) return {a.rows, a.cols};
  return {detail::rows_of(a), detail::rows_of(a.t())};
}

/// Overwrites a copy of B by `solve(x)`, and fails the items that are then not finite.
template <class Solve>
void substitute(const Arguments& in, const char* name, Solve solve) {
  const Array x = detail::copied(in.context, in.b(), ops::Part::all, name);
  solve(x.operand);
  const Operand& codes = in.status->prepare(in.context, x);
  detail::run(in.context, ops::CheckFinite{x, codes}, {name});
  detail::run(in.context, ops::Poison{codes, x}, {name});
  if (x.operand.table == nullptr) in.status->check(name);
  in.give(x);
}

void solve_triangular(const Arguments& in) {
  substitute(in, "solve_triangular", [&](const Operand& x) {
    detail::run(in.context,
                ops::Trsm{{number_like(x, 1), in.a(), x, Side::left, in.choice<Triangle>(0),
                           in.choice<Diagonal>(1)}},
                {"solve_triangular"});
  });
}

/// A is the lower factor.
void cho_solve(const Arguments& in) {
  substitute(in, "cho_solve", [&](const Operand& x) {
    const Operand one = number_like(x, 1);
    detail::run(in.context, ops::Trsm{{one, in.a(), x, Side::left, Triangle::lower}},
                {"cho_solve"});
    detail::run(in.context, ops::Trsm{{one, in.a().h(), x, Side::left, Triangle::upper}},
                {"cho_solve"});
  });
}

void lu_solve(const Arguments& in) {
  substitute(in, "lu_solve", [&](const Operand& x) {
    const Operand factored = Operand::from_number(backend::status::ok, DType::i32);
    detail::run(in.context, ops::Getrs{in.a(), in.indices(2), x, factored, in.choice<Apply>()},
                {"lu_solve"});
  });
}

/// Factors are taken out only to solve with, so those that a solve would refuse fail here.
void cho_factor(const Arguments& in) {
  const auto factors = in.factored(Method::cholesky, "cho_factor", in.optional<Triangle>());
  Array lower = factors.lower();
  const Array no_columns = in.a().table != nullptr
                               ? detail::block(in.a(), 0, 0, sides_of(in.a()).first, 0)
                               : Array{.operand = in.a().block(0, 0, in.a().rows, 0)};
  std::ignore = factors.solve(no_columns, Apply::plain, NearSingular::fail, in.status);
  detail::run(in.context, ops::Poison{in.status->operand(), lower});
  in.give(std::move(lower));
}

void eigh(const Arguments& in, Vectors vectors) {
  const auto found =
      in.noted(detail::eigh(in.context, in.a(), in.b_if_given(), vectors, in.optional<Triangle>()));
  in.give(found.values, Form::vector);
  if (vectors == Vectors::compute) in.give(found.right);
}

void eig(const Arguments& in, Vectors vectors) {
  const auto found = in.noted(detail::eig(in.context, in.a(), vectors));
  in.give(found.values, Form::vector);
  if (vectors == Vectors::compute) in.give(found.right);
}

void svd(const Arguments& in, detail::SvdVectors vectors) {
  const auto found = in.noted(detail::svd(in.context, in.a(), vectors));
  if (found.left.operand.present()) in.give(found.left);
  in.give(found.values, Form::vector);
  if (found.right.operand.present()) in.give(found.right);
}

void qr(const Arguments& in, bool full) {
  const detail::Factors factors = in.factored(Method::qr, "qr");
  in.give(factors.q(full));
  in.give(factors.upper());
}

void determinant(const Arguments& in, std::initializer_list<DeterminantPart> parts) {
  for (Array& part : detail::determinant(in.context, in.a(), parts, in.status))
    in.give(std::move(part), Form::numbers);
}

void lstsq(const Arguments& in) {
  const auto fit = in.noted(detail::lstsq(in.context, in.a(), in.b(), in.optional(),
                                          Covariance::none, detail::RanksAs::column));
  in.give(fit.values);
  in.give(fit.left, Form::vector);
  in.give(fit.rank_column, Form::numbers);
}

/// A has a row of singular values for each item, and the second input the groups' starts.
void truncation_ranks(const Arguments& in) {
  const Operand& values = in.a();
  const Array ranks = raw::allocate(in.context, values.location, DType::i32, {values.rows, 1});
  const Array discarded = raw::allocate(in.context, values.location, values.type, {values.rows, 1});
  detail::run(
      in.context,
      ops::Truncate{values.t(), in.indices(1), Operand::from_number(in.number(0), DType::f64),
                    ranks, discarded, in.choice<Index>(1), in.choice<Index>(2)},
      {"truncated_svd"});
  in.give(ranks, Form::vector);
}

/// Pads with zeros, or cuts. The sizes are the new sides, and then those that stay.
void resize(const Arguments& in) {
  const Array result =
      raw::allocate_batch(in.context, in.a().location, in.a().type, in.sizes(0), in.sizes(1));
  const Operand zero = number_like(result, 0);
  detail::run(in.context, ops::Fill{zero, zero, result});
  const auto kept = [&](const Operand& x) {
    return detail::block(x, 0, 0, in.sizes(2), in.sizes(3));
  };
  raw::copy(in.context, kept(in.a()), kept(result));
  in.give(result);
}

/// The sizes are the sides of the sums, and the segments.
void sum_items(const Arguments& in) {
  const Array sums =
      raw::allocate_batch(in.context, in.a().location, in.a().type, in.sizes(0), in.sizes(1));
  detail::sum_items(in.context, in.a(), in.sizes(2), sums);
  in.give(sums);
}

struct Function {
  void (*run)(const Arguments& in);
  bool takes_integers = false;
};

// Each takes A and perhaps B. The comments name any other inputs, and the options.
const std::map<std::string_view, Function>& functions() {
  using In = const Arguments&;
  using detail::SvdVectors;
  static const std::map<std::string_view, Function> all{
      {"matmul", {[](In in) { in.give(detail::matmul(in.context, in.a(), in.b())); }}},
      // `NearSingular`
      {"solve", {[](In in) {
         in.give(detail::solve(in.context, in.a(), in.b(), in.choice<NearSingular>(), in.status));
       }}},
      {"inv", {[](In in) {
         in.give(detail::inverse(in.context, in.a(), in.choice<NearSingular>(), in.status));
       }}},
      {"det", {[](In in) { determinant(in, {DeterminantPart::value}); }}},
      {"slogdet", {[](In in) {
         determinant(in, {DeterminantPart::sign, DeterminantPart::log_abs});
       }}},
      // `Triangle` or absent
      {"cholesky", {[](In in) {
         in.give(in.factored(Method::cholesky, "cholesky", in.optional<Triangle>()).into_lower());
       }}},
      {"cho_factor", {cho_factor}},
      {"solve_spd", {[](In in) {
         in.give(in.factored(Method::cholesky, "solve_spd", in.optional<Triangle>())
                     .solve(in.b(), Apply::plain, NearSingular::fail, in.status));
       }}},
      {"eigh", {[](In in) { eigh(in, Vectors::compute); }}},
      {"eigvalsh", {[](In in) { eigh(in, Vectors::none); }}},
      {"cho_solve", {cho_solve}},
      // `Triangle` and `Diagonal`
      {"solve_triangular", {solve_triangular}},
      {"lu_factor", {[](In in) {
         const auto lu = in.noted(detail::lu_factor(in.context, in.a()));
         in.give(lu.values);
         in.give(lu.left, Form::vector);
       }}},
      // The pivots; `Apply`
      {"lu_solve", {lu_solve}},
      {"qr", {[](In in) { qr(in, false); }}},
      {"qr_full", {[](In in) { qr(in, true); }}},
      {"qr_r", {[](In in) { in.give(in.factored(Method::qr, "qr").upper()); }}},
      {"qr_raw", {[](In in) {
         const auto factors = in.factored(Method::qr, "qr");
         detail::run(in.context, ops::Poison{in.status->operand(), factors.packed()});
         in.give(factors.packed());
         in.give(factors.pivots(), Form::vector);
       }}},
      // The cutoff or absent
      {"lstsq", {lstsq}},
      {"pinv",
       {[](In in) { in.give(in.noted(detail::pinv(in.context, in.a(), in.optional())).values); }}},
      {"eig", {[](In in) { eig(in, Vectors::compute); }}},
      {"eigvals", {[](In in) { eig(in, Vectors::none); }}},
      {"svd", {[](In in) { svd(in, SvdVectors::thin); }}},
      {"svd_full", {[](In in) { svd(in, SvdVectors::full); }}},
      {"svdvals", {[](In in) { svd(in, SvdVectors::none); }}},
      // The cutoff, the budget and the groups' greatest length
      {"truncation_ranks", {truncation_ranks}},
      {"expm", {[](In in) { in.give(detail::expm(in.context, in.a(), {}, in.status)); }}},
      // The exponent
      {"powm", {[](In in) {
         in.give(
             detail::hermitian_function(in.context, "powm", in.a(), in.number(), {}, in.status));
       }}},
      {"logm", {[](In in) {
         in.give(detail::hermitian_function(in.context, "logm", in.a(), {}, {}, in.status));
       }}},
      {"polar", {[](In in) {
         const auto found = in.noted(detail::polar(in.context, in.a(), {}, {}, nullptr));
         in.give(found.left);
         in.give(found.right);
       }}},
      {"transpose", {[](In in) { in.give({.operand = in.a().t()}); }, true}},
      {"resize", {resize, true}},
      {"tril",
       {[](In in) { in.give(detail::copied(in.context, in.a(), ops::Part::lower, "tril")); }}},
      {"triu",
       {[](In in) { in.give(detail::copied(in.context, in.a(), ops::Part::upper, "triu")); }}},
      {"diagonal", {[](In in) { in.give(detail::diagonal_of(in.context, in.a()), Form::vector); }}},
      {"sum", {[](In in) {
         in.give(detail::dot(in.context, in.a(), number_like(in.a(), 1), "sum"), Form::numbers);
       }}},
      // `Norm`
      {"norm", {[](In in) {
         in.give(detail::norm(in.context, in.a(), in.choice<ops::NormKind>()), Form::numbers);
       }}},
      // The rows, and perhaps the columns
      {"gather", {[](In in) {
         in.give(detail::gather(in.context, in.a(), in.indices(1), in.indices(2), {}));
       }}},
      // The same; the table's shape
      {"scatter_add", {[](In in) {
         in.give(detail::scatter_add(in.context, in.a(), in.indices(1), in.indices(2), {},
                                     {in.choice<Index>(0), in.choice<Index>(1)}));
       }}},
      {"sum_items", {sum_items}},
  };
  return all;
}

}  // namespace

void run(std::string_view name, Call& call) {
  const auto found = functions().find(name);
  if (found == functions().end()) throw ArgumentError("there is no function " + std::string(name));
  const Arguments in(call);
  const DType type = in.a().type;
  if ((type == DType::i32 || type == DType::i64) && !found->second.takes_integers)
    throw ArgumentError(std::string(name) + ": A holds integers; it must be real or complex");
  found->second.run(in);
}

}  // namespace plinalg::bindings
