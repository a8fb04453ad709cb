// Small problems whose answers can be checked by eye. They pin the conventions, and so check the
// suite's own arithmetic as much as the backend.
#include <sstream>

#include "conformance/scenarios.hpp"

namespace plinalg::conformance {
namespace {

/// Arguments are written as `name [row; row]`, and a complex element as (re,im). What is not given
/// keeps its poison or its random values; alpha is 1 and beta 0. Triangles are lower, sides left.
struct KnownAnswer {
  std::string_view function;
  Item sizes;
  std::string_view given;
  std::string_view answer;
  ItemStatus status;
};

// Sizes are {m, n, k}.
constexpr KnownAnswer answers[] = {
    {"gemm",
     {4, 2, 3},
     "A [0 1 2; 3 4 5; 6 7 8; 9 10 11] B [3 6; 4 7; 5 8]",
     "C [14 23; 50 86; 86 149; 122 212]"},
    {"gemm", {1, 1, 2}, "alpha [2] A [1 2] B [3; 4] beta [10] C [5]", "C [72]"},
    {"gemm", {1, 1, 1}, "A [(1,2)] B [(3,4)]", "C [(-5,10)]"},
    {"gemm", {2, 2, 0}, "beta [2] C [1 2; 3 4]", "C [2 4; 6 8]"},
    {"matmul", {2, 2, 2}, "A [1 2; 3 4] B [5 6; 7 8]", "C [19 22; 43 50]"},
    {"gemv", {2, 1, 3}, "A [1 2 3; 4 5 6] x [1; 0; -1]", "y [-2; -2]"},
    {"gemv", {2, 1, 0}, "beta [2] y [1; 2]", "y [2; 4]"},
    {"ger", {2, 2, 1}, "x [1; 2] y [3; 4] A [1 1; 1 1]", "A [4 5; 7 9]"},
    {"symv", {2, 1, 2}, "A [1 99; 2 3] x [1; 10]", "y [21; 32]"},
    {"hemv", {2, 1, 2}, "A [(1,99) 99; (0,2) 3] x [1; 10]", "y [(1,-20); (30,2)]"},
    {"symm", {2, 2, 2}, "A [1 99; 2 3] B [1 0; 10 1]", "C [21 2; 32 3]"},
    {"hemm", {2, 2, 2}, "A [1 99; (0,2) 3] B [1 0; 0 1]", "C [1 (0,-2); (0,2) 3]"},
    {"syrk", {2, 2, 2}, "A [1 2; 3 4] C [99 99; 99 99]", "C [5 99; 11 25]"},
    {"syrk", {1, 1, 1}, "A [(1,2)]", "C [(-3,4)]"},
    {"herk", {2, 2, 1}, "A [(1,2); 3] C [99 99; 99 99]", "C [5 99; (3,-6) 9]"},
    {"syr2k", {2, 2, 1}, "A [1; 2] B [3; 4] C [99 99; 99 99]", "C [6 99; 10 16]"},
    {"her2k", {1, 1, 1}, "alpha [(0,1)] A [1] B [(3,4)]", "C [8]"},
    {"trmm", {2, 1, 2}, "A [2 99; 1 4] B [1; 2]", "B [2; 9]"},
    {"trsm", {2, 1, 2}, "A [2 99; 1 4] B [2; 9]", "B [1; 2]"},
    {"trsv", {2, 1, 2}, "A [2 99; 1 4] x [2; 9]", "x [1; 2]"},

    {"copy", {2, 1, 2}, "A [1 2; 3 4]", "B [1 2; 3 4]"},
    {"copy_triangle", {2, 1, 2}, "A [1 2; 3 4] B [9 9; 9 9]", "B [1 9; 3 4]"},
    {"copy_diagonal", {2, 1, 3}, "A [1 2 3; 4 5 6]", "d [1; 5]"},
    {"fill", {1, 1, 2}, "alpha [7]", "A [7 7]"},
    {"set_identity", {2, 1, 3}, "", "A [1 0 0; 0 1 0]"},
    {"axpy", {2, 1, 1}, "alpha [2] x [1; 2] y [10; 20]", "y [12; 24]"},
    {"scal", {2, 1, 1}, "alpha [3] x [1; 2]", "x [3; 6]"},
    {"geam", {1, 1, 2}, "alpha [2] A [1 2] beta [-1] B [1 1]", "C [1 3]"},
    {"hadamard", {1, 1, 2}, "A [1 2] B [3 4]", "C [3 8]"},
    {"scale_rows", {2, 1, 2}, "d [1; 10] A [1 2; 3 4]", "A [1 2; 30 40]"},
    {"scale_cols", {2, 1, 2}, "d [1; 10] A [1 2; 3 4]", "A [1 20; 3 40]"},
    {"add_to_diagonal", {2, 1, 2}, "alpha [10] A [1 2; 3 4]", "A [11 2; 3 14]"},
    {"laswp", {3, 1, 2}, "pivots [3; 3] A [1; 2; 3]", "A [3; 1; 2]"},
    {"subtract", {1, 1, 2}, "A [5 7] B [1 2]", "C [4 5]"},
    {"triu", {2, 1, 2}, "A [1 2; 3 4]", "B [1 2; 0 4]"},

    {"dot", {3, 1, 1}, "x [1; 2; 3] y [4; 5; 6]", "result [32]"},
    {"dot", {1, 1, 1}, "x [(1,2)] y [(3,4)]", "result [(-5,10)]"},
    {"dotc", {1, 1, 1}, "x [(1,2)] y [(3,4)]", "result [(11,-2)]"},
    {"nrm2", {2, 1, 1}, "x [3; -4]", "result [5]"},
    {"asum", {2, 1, 1}, "x [3; -4]", "result [7]"},
    {"asum", {1, 1, 1}, "x [(3,-4)]", "result [7]"},
    {"iamax", {4, 1, 1}, "x [1; -5; 5; 2]", "result [1]"},
    {"iamax", {2, 1, 1}, "x [6; (3,4)]", "result [1]"},
    {"trace", {2, 1, 2}, "A [1 2; 3 4]", "result [5]"},
    {"lange", {2, 1, 2}, "A [1 -2; 3 4]", "result [6]"},

    {"potrf", {2, 1, 2}, "A [4 99; 2 10]", "A [2 99; 1 3]"},
    {"potrf", {2, 1, 2}, "A [4 99; (0,2) 10]", "A [2 99; (0,1) 3]"},
    {"potrf", {2, 1, 2}, "A [1 1; 1 1]", "", {Failure::not_positive_definite, 2}},
    {"potrs", {2, 1, 2}, "factor [2 99; 1 3] B [8; 22]", "B [1; 2]"},
    {"potri", {2, 1, 2}, "factor [1 99; 1 1]", "inverse [2 -1; -1 1]"},
    {"logdet", {2, 1, 2}, "factor [2 99; 7 1]", "result [1.3862943611198906]"},
    {"posv", {2, 1, 2}, "A [4 99; 2 10] B [8; 22]", "B [1; 2] logdet [3.58351893845611]"},
    {"refined_posv", {2, 1, 2}, "A [4 99; 2 10] B [8; 22]", "X [1; 2]"},
    {"getrf", {2, 1, 2}, "A [1 3; 2 4]", "A [2 4; 0.5 1] pivots [2; 2]"},
    {"getrf", {3, 1, 1}, "A [1; -2; 2]", "A [-2; -0.5; -1] pivots [2]"},
    {"getrf", {2, 1, 1}, "A [3; (2,2)]", "A [(2,2); (0.75,-0.75)] pivots [2]"},
    {"getrf", {2, 1, 2}, "A [1 2; 2 4]", "pivots [2; 2]", {Failure::singular, 2}},
    {"getrs", {2, 1, 2}, "factor [2 4; 0.5 1] pivots [2; 2] B [7; 10]", "B [1; 2]"},
    {"getri", {2, 1, 2}, "factor [2 4; 0.5 1] pivots [2; 2]", "inverse [-2 1.5; 1 -0.5]"},
    {"slogdet",
     {2, 1, 2},
     "factor [2 4; 0.5 1] pivots [2; 2]",
     "sign [-1] log_abs [0.6931471805599453]"},
    {"gesv", {2, 1, 2}, "A [1 3; 2 4] B [7; 10]", "B [1; 2]"},
    {"geqrf", {2, 1, 1}, "A [3; 4]", "A [-5; 0.5] tau [1.6]"},
    {"orgqr", {2, 1, 1}, "A [-5; 0.5] tau [1.6]", "A [-0.6; -0.8]"},
    {"ormqr", {2, 1, 1}, "factor [-5; 0.5] tau [1.6] C [-5; 0]", "C [3; 4]"},
    {"syevd", {2, 1, 2}, "A [2 99; 1 2]", "values [1; 3]"},
    {"sygvd", {2, 1, 2}, "A [2 99; 1 2] B [2 99; 0 2]", "values [0.5; 1.5]"},
    {"gesvd", {2, 1, 3}, "A [0 -2 0; 0 0 3]", "values [3; 2]"},
    {"geev", {2, 1, 2}, "A [0 -1; 1 0]", "values [(0,-1); (0,1)]"},

    {"cholesky", {2, 1, 2}, "A [4 99; 2 10]", "L [2 0; 1 3]"},
    {"lu", {2, 1, 2}, "A [1 3; 2 4]", "P [0 1; 1 0] L [1 0; 0.5 1] U [2 4; 0 1]"},
    {"lu.det", {2, 1, 2}, "A [1 3; 2 4]", "det [-2] sign [-1]"},
    {"qr.det", {2, 1, 2}, "A [1 3; 2 4]", "det [-2] sign [-1]"},
    {"lu.rcond", {2, 1, 2}, "A [1 0; 0 4]", "rcond [0.25]"},
    {"solve", {2, 1, 2}, "A [1 3; 2 4] B [7; 10]", "X [1; 2]"},
    {"solve", {2, 1, 2}, "A [1 1e20; 1 1] B [1e20; 2]", "X [1; 1]"},
    {"solve", {2, 1, 2}, "A [1e-20 0; 0 1] B [2e-20; 3]", "X [2; 3]"},
    {"inverse", {2, 1, 2}, "A [1 3; 2 4]", "X [-2 1.5; 1 -0.5]"},
    {"inverse", {3, 1, 3}, "A [1 0 0; 0 1 0; 0 0 0]", "", {Failure::singular, 3}},
    {"lstsq", {3, 1, 2}, "A [1 0; 1 1; 1 2] B [0; 3; 3]", "X [0.5; 1.5] rank [2]"},
    {"lstsq", {3, 1, 2}, "A [1 2; 1 2; 1 2] B [5; 5; 5]", "X [1; 2] rank [1]"},
    {"lstsq", {1, 1, 2}, "A [3 4] B [25]", "X [3; 4] rank [1]"},
    {"lstsq", {2, 1, 2}, "A [1e20 1; 1e20 -1] B [1; -1]", "X [0; 1] rank [2]"},
    {"lstsq", {2, 1, 2}, "A [1 1e-20; 1 -1e-20] B [1; -1]", "", {Failure::negligible_column, 2}},
    {"pinv", {2, 1, 2}, "A [1 1; 1 1]", "X [0.25 0.25; 0.25 0.25]"},
    {"eigh", {3, 1, 3}, "A [3 99 99; 0 1 99; 0 0 2]", "values [1; 2; 3]"},
    {"svd", {2, 1, 1}, "A [3; 4]", "values [5]"},
    {"eig", {2, 1, 2}, "A [3 1; 0 2]", "values [2; 3]"},
};

/// Calls `use(argument, matrix)` for each that the text names.
template <class Use>
void parse(std::string_view text, Problem& p, Use use) {
  std::istringstream in{std::string(text)};
  std::string name;
  std::string body;
  while (in >> name && std::getline(in.ignore(2), body, ']')) {
    const Index rows = std::count(body.begin(), body.end(), ';') + 1;
    std::replace(body.begin(), body.end(), ';', ' ');
    std::istringstream numbers(body);
    std::vector<Number> by_rows;
    for (Number x; numbers >> x;) by_rows.push_back(x);
    Dense turned(std::ssize(by_rows) / rows, rows);
    std::copy(by_rows.begin(), by_rows.end(), turned.data());
    use(p.argument(name), transpose(turned));
  }
}

bool applies(const KnownAnswer& known, const Function& function, DType type) {
  return known.function == function.name &&
         (is_complex(type) || known.given.find('(') == std::string_view::npos);
}

/// A vector may have been posed as a row.
Dense oriented(const Dense& value, const Argument& argument) {
  return value.shape() == argument.given.shape() ? value : transpose(value);
}

void impose(const KnownAnswer& known, Problem& p) {
  p.status = known.status;
  for (Argument& argument : p.arguments) argument.expected.reset();
  parse(known.given, p, [](Argument& argument, const Dense& value) {
    argument.given = rounded(oriented(value, argument), argument.type);
  });
  parse(known.answer, p, [&](Argument& argument, const Dense& value) {
    const Shape shape = argument.given.shape();
    argument.expected = {oriented(value, argument),
                         Dense(shape.rows, shape.cols, norm(value, NormKind::max))};
    argument.tolerance = linear_threshold * p.eps();
  });
}

}  // namespace

bool has_known_answers(const Function& function, DType type) {
  return std::any_of(std::begin(answers), std::end(answers),
                     [&](const KnownAnswer& known) { return applies(known, function, type); });
}

void run_known_answers(TestCase& test) {
  for (const KnownAnswer& known : answers) {
    if (!applies(known, test.function, test.type)) continue;
    const Amend amend = [&](Problem& p) { impose(known, p); };
    Trial trial{.items = {known.sizes}, .alpha = 1, .beta = 0, .seed = test.random.next()};
    for (const Views views : {Views::packed, Views::row_major}) {
      trial.views = views;
      trial.count = std::nullopt;
      test.session.run(test.function, test.type, trial, amend);
      trial.count = 1;
      test.session.run(test.function, test.type, trial, amend);
    }
  }
}

}  // namespace plinalg::conformance
