// The value functions.
#include "functions/functions.hpp"

#include "calls.hpp"

using namespace plinalg;
using c::given;
using Array = const plinalg_array*;
using Place = plinalg_array**;

namespace {

/// `option()` gives the function's one option. A result whose place is null is dropped.
template <class Option>
plinalg_code run(plinalg_context* context, const char* name, std::initializer_list<Array> inputs,
                 const Option& option, std::initializer_list<Place> places) {
  for (Place place : places) {
    if (place != nullptr) *place = nullptr;
  }
  std::shared_ptr<const Status> status;
  const plinalg_code code = c::guarded([&] {
    if (std::ranges::all_of(places, std::logical_not<>()))
      throw ArgumentError(std::string(name) + ": there is no place for a result");
    std::vector<detail::Operand> operands;
    for (Array input : inputs) operands.push_back(given(input, "an input").array);
    const double value = option();
    bindings::Call call{given(context, "the context").context, operands, {&value, 1}};
    bindings::run(name, call);
    status = std::make_shared<Status>(std::move(call.status));
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (Place place = places.begin()[i])
        *place = new plinalg_array{call.results.at(i).array, status};
    }
  });
  const plinalg_code checked =
      code == PLINALG_OK && context->checks ? c::guarded([&] { status->check(name); }) : code;
  if (code == PLINALG_OK && checked == PLINALG_MATRIX_FAILED) return PLINALG_ITEMS_FAILED;
  for (Place place : places) {
    if (checked != PLINALG_OK && place != nullptr) delete std::exchange(*place, nullptr);
  }
  return checked;
}

auto number(double value = 0) {
  return [value] { return value; };
}
auto cutoff(double rcond) { return number(rcond < 0 ? bindings::absent : rcond); }
auto named(const plinalg_triangle& triangle) {
  return [&] { return c::known(triangle, PLINALG_HERMITIAN, PLINALG_UPPER, "plinalg_triangle"); };
}

}  // namespace

plinalg_code plinalg_matmul(plinalg_context* context, Array a, Array b, Place product) {
  return run(context, "matmul", {a, b}, number(), {product});
}
plinalg_code plinalg_solve(plinalg_context* context, Array a, Array b, Place x) {
  return run(context, "solve", {a, b}, number(), {x});
}
plinalg_code plinalg_solve_spd(plinalg_context* context, Array a, Array b,
                               plinalg_triangle triangle, Place x) {
  return run(context, "solve_spd", {a, b}, named(triangle), {x});
}
plinalg_code plinalg_inverse(plinalg_context* context, Array a, Place inverse) {
  return run(context, "inv", {a}, number(), {inverse});
}
plinalg_code plinalg_det(plinalg_context* context, Array a, Place det) {
  return run(context, "det", {a}, number(), {det});
}
plinalg_code plinalg_slogdet(plinalg_context* context, Array a, Place sign, Place log_abs) {
  return run(context, "slogdet", {a}, number(), {sign, log_abs});
}
plinalg_code plinalg_cholesky(plinalg_context* context, Array a, plinalg_triangle triangle,
                              Place l) {
  return run(context, "cholesky", {a}, named(triangle), {l});
}
plinalg_code plinalg_qr(plinalg_context* context, Array a, Place q, Place r) {
  return run(context, "qr", {a}, number(), {q, r});
}
plinalg_code plinalg_lstsq(plinalg_context* context, Array a, Array b, double rcond, Place x,
                           Place rss, Place rank) {
  return run(context, "lstsq", {a, b}, cutoff(rcond), {x, rss, rank});
}
plinalg_code plinalg_pinv(plinalg_context* context, Array a, double rcond, Place inverse) {
  return run(context, "pinv", {a}, cutoff(rcond), {inverse});
}
plinalg_code plinalg_eigh(plinalg_context* context, Array a, plinalg_triangle triangle,
                          Place values, Place vectors) {
  if (vectors == nullptr) return run(context, "eigvalsh", {a}, named(triangle), {values});
  return run(context, "eigh", {a}, named(triangle), {values, vectors});
}
plinalg_code plinalg_eig(plinalg_context* context, Array a, Place values, Place vectors) {
  if (vectors == nullptr) return run(context, "eigvals", {a}, number(), {values});
  return run(context, "eig", {a}, number(), {values, vectors});
}
plinalg_code plinalg_svd(plinalg_context* context, Array a, Place u, Place values, Place vh) {
  if (u == nullptr && vh == nullptr) return run(context, "svdvals", {a}, number(), {values});
  return run(context, "svd", {a}, number(), {u, values, vh});
}
plinalg_code plinalg_expm(plinalg_context* context, Array a, Place result) {
  return run(context, "expm", {a}, number(), {result});
}
plinalg_code plinalg_powm(plinalg_context* context, Array a, double exponent, Place result) {
  return run(context, "powm", {a}, number(exponent), {result});
}
plinalg_code plinalg_logm(plinalg_context* context, Array a, Place result) {
  return run(context, "logm", {a}, number(), {result});
}
plinalg_code plinalg_polar(plinalg_context* context, Array a, Place u, Place p) {
  return run(context, "polar", {a}, number(), {u, p});
}
