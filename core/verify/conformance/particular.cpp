// Scenarios that are written for one function.
#include <fmt/core.h>

#include <plinalg/blas.hpp>
#include <plinalg/detail/raw_arrays.hpp>

#include "conformance/scenarios.hpp"

namespace plinalg::conformance {
namespace {

namespace ops = backend::ops;

/// The least square with more than 2^31 elements.
constexpr Index giant = 46341;

bool is_gemm(const Function& function, DType /*type*/) { return is_one_of(function, {"gemm"}); }

/// Adding to 1024 the last bit that the type holds shows any narrower arithmetic.
void full_precision(TestCase& test) {
  constexpr Index size = 256;
  for (const double value : {1024.5, 1024 + 2048 * unit_roundoff(test.type)}) {
    const Amend amend = [&](Problem& p) {
      p.argument("A").given = Dense(size, size, value);
      p.argument("B").given = identity(size, size);
      p.expect_exactly("C", p.given("A"));
    };
    Trial trial{.items = {{size, size, size}}, .alpha = 1, .beta = 0};
    test.session.run(test.function, test.type, trial, amend);
    trial.count = 2;
    test.session.run(test.function, test.type, trial, amend);
  }
}

void overlap(TestCase& test) {
  constexpr Index size = 999;
  const Index block =
      std::min<Index>(33, test.session.promised_side(test.function, test.type).value_or(33));
  Context& context = test.session.context();
  const detail::Array whole =
      detail::raw::allocate(context, context.location(), test.type, Shape{size, size});
  const auto multiply = [&](const detail::Operand& a, const detail::Operand& c) {
    detail::run(context, ops::Gemm{detail::number_like(a, 1), a, a, detail::number_like(a, 0), c});
  };
  with_element(test.type, [&]<class T>(Type<T>) {
    HostMatrix<T> host(size, size, 1);
    detail::raw::copy(context, detail::operand_of(host), whole);
    std::string refusal;
    try {
      multiply(whole, whole);
    } catch (const ArgumentError& error) {
      refusal = error.what();
    }
    require(refusal.find("overlaps") != std::string::npos, "a product into its factor was let by");
    multiply(whole.operand.block(0, 0, block, block), whole.operand.block(block, 0, block, block));
    detail::raw::copy(context, whole, detail::operand_of(host));
    for (Index j = 0; j < size; ++j) {
      for (Index i = 0; i < size; ++i) {
        require(host(i, j) == T(i / block == 1 && j < block ? block : 1),
                "a product between disjoint blocks of one matrix is wrong");
      }
    }
  });
}

/// Uninitialised, so that the backend is the first to touch most of it.
Matrix<float> giant_matrix(Context& context) {
  return Matrix<float>(
      detail::raw::allocate(context, context.location(), DType::f32, Shape{giant, giant}));
}

void write(Context& context, const HostMatrix<float>& values, MatrixView<float> to) {
  detail::raw::copy(context, detail::operand_of(values), to.operand());
}

/// Poisons the last column, lets `work` fill the matrix with ones, and reads all of it back.
void require_filled(Context& context, const std::function<void(MatrixView<float>)>& work) {
  Matrix<float> c = giant_matrix(context);
  write(context, HostMatrix<float>(giant, 1, -1), c.col(giant - 1));
  work(c);
  HostMatrix<float> part(giant, 64);
  for (Index first = 0; first < giant; first += part.cols()) {
    first = std::min(first, giant - part.cols());
    detail::raw::copy(context, c.block(0, first, giant, part.cols()).operand(),
                      detail::operand_of(part));
    const float* begin = part.data();
    const float* end = begin + giant * part.cols();
    if (std::count(begin, end, 1.0F) == end - begin) continue;
    const Index place = std::find_if(begin, end, [](float x) { return x != 1; }) - begin;
    throw Wrong(fmt::format("element ({}, {}) is {} but should be 1", place % giant,
                            first + place / giant, begin[place]));
  }
}

void giant_product(TestCase& test) {
  Context& context = test.session.context();
  const Matrix<float> ones = context.upload(HostMatrix<float>(giant, 1, 1));
  require_filled(context, [&](MatrixView<float> c) { gemm(context, 1, ones, ones.t(), 0, c); });
}

void giant_search(TestCase& test) {
  Context& context = test.session.context();
  Matrix<float> a = giant_matrix(context);
  fill(context, a, 1);
  write(context, {{2}}, a.block(giant - 2, giant - 1, 1, 1));
  HostMatrix<Index> position(1, 1);
  iamax(context, col_major(a.data(), giant * giant, 1, a.location()), position);
  if (position(0, 0) == giant * giant - 2) return;
  throw Wrong(fmt::format("the result is {} but should be {}", position(0, 0), giant * giant - 2));
}

constexpr Scenario scenarios[] = {
    {"full-precision", is_gemm, full_precision},
    {"overlap", is_gemm, overlap},
    {"past-2g-elements",
     [](const Function& function, DType type) {
       return is_gemm(function, type) && type == DType::f32;
     },
     giant_product, Cost::large},
    {"past-2g-elements",
     [](const Function& function, DType type) {
       return is_one_of(function, {"iamax"}) && type == DType::f32;
     },
     giant_search, Cost::large},
};

}  // namespace

std::span<const Scenario> particular_scenarios() { return scenarios; }

}  // namespace plinalg::conformance
