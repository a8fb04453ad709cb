// The formulas of ops/functions.hpp. sweep.cuh maps them to threads.
#include <cuda/std/complex>

#include "sweep.cuh"

namespace plinalg::gpu {
namespace {

using ops::Function;

/// One kernel serves all functions, but for the real exponential, which is the common one.
template <class T, bool IsExp>
struct Mapped {
  Source<T> a;
  Function function;
  double parameter;

  __device__ __noinline__ static Doubled<T> apply(Function function, Doubled<T> x,
                                                  double exponent) {
    if constexpr (is_cx<T>) {
      // The complex power knows no 0^0, and no negative power of 0.
      if (function == Function::pow && x.im == 0 && x.re >= 0) return pow(x.re, exponent);
      const cuda::std::complex<double> z(x.re, x.im);
      const auto result = function == Function::exp    ? cuda::std::exp(exponent * z)
                          : function == Function::log  ? cuda::std::log(z)
                          : function == Function::sqrt ? cuda::std::sqrt(z)
                                                       : cuda::std::pow(z, exponent);
      return {result.real(), result.imag()};
    } else {
      return function == Function::log    ? log(x)
             : function == Function::sqrt ? sqrt(x)
                                          : pow(x, exponent);
    }
  }

  __device__ auto of(Index item) const { return a.of(item); }
  __device__ T finish(T element) const {
    const auto x = convert<Doubled<T>>(element);
    if constexpr (IsExp) {
      return convert<T>(exp(parameter * x));
    } else {
      return convert<T>(apply(function, x, parameter));
    }
  }
};

template <class T>
struct RealParts {
  Source<T> a;
  Function function;

  __device__ auto of(Index item) const { return a.of(item); }
  __device__ RealOf<T> finish(T x) const {
    return function == Function::abs    ? magnitude(x)
           : function == Function::real ? real_part(x)
                                        : imaginary_part(x);
  }
};

template <class T>
struct Drawn {
  ops::RandomNumbers numbers;
  Index rows;

  __device__ auto of(Index /*item*/) const {
    return [this](Index row, Index col) { return row + col * rows; };
  }
  __device__ T finish(Index position) const {
    const auto part = [&](int which) { return numbers.at<RealOf<T>>(position, which, is_cx<T>); };
    return from_parts<T>(part(0), is_cx<T> ? part(1) : 0);
  }
};

template <class R>
struct Deviations {
  Source<R> squares;
  Integers rows, cols, ranks;

  __device__ auto of(Index item) const {
    return [this, item, read = squares.of(item)](Index row, Index col) {
      return static_cast<R>(
          ops::Deviation::of(read(row, col), rows[item], cols[item], ranks[item]));
    };
  }
};

}  // namespace

void run(const ops::Map& op, Index count, const Queue& queue) {
  const bool flip = lies_by_rows(op.result);
  const Operand a = flip ? op.a.t() : op.a;
  const Operand result = flip ? op.result.t() : op.result;
  with_device_element(a.type, [&]<class T>(Type<T>) {
    const auto start = [&]<class To>(Type<To>, const auto& formula) {
      assign<To>(result, count, queue, formula, ops::Part::all, lies_by_rows(a));
    };
    const double parameter = op.parameter.number[0];
    if (gives_reals(op.function))
      return start(Type<RealOf<T>>{}, RealParts<T>{Source<T>(a), op.function});
    if (op.function == Function::exp)
      return start(Type<T>{}, Mapped<T, !is_cx<T>>{Source<T>(a), op.function, parameter});
    start(Type<T>{}, Mapped<T, false>{Source<T>(a), op.function, parameter});
  });
}

void run(const ops::Random& op, Index count, const Queue& queue) {
  with_storable(op.a.type, [&]<class T>(Type<T>) {
    assign<T>(op.a, count, queue, Drawn<T>{op.numbers, op.a.rows});
  });
}

void run(const ops::Deviation& op, Index count, const Queue& queue) {
  with_device_element(op.squares.type, [&]<class T>(Type<T>) {
    using R = RealOf<T>;
    assign<R>(op.result, count, queue,
              Deviations<R>{Source<R>(op.squares), Integers(op.rows), Integers(op.cols),
                            Integers(op.rank)});
  });
}

}  // namespace plinalg::gpu
