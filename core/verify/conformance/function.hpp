// A function under test: how to pose a problem to it, call it and judge what it did.
#pragma once

#include <plinalg/conformance.hpp>
#include <plinalg/detail/drivers.hpp>
#include <plinalg/detail/shadow_judge.hpp>

#include "conformance/checks.hpp"

namespace plinalg::conformance {

/// One call's arguments, and what it gave back.
struct Invocation {
  Context& context;
  const Trial& trial;
  DType type;
  std::span<const detail::Operand> operands;
  Status status;
  /// For each returned value, its items.
  std::vector<std::vector<Dense>> returned;
  /// What a value function reported.
  std::vector<ItemStatus> reported;

  const detail::Operand& operator[](std::size_t i) const { return operands[i]; }
  void give(const detail::Array& array);
  void give(const detail::Numbers& numbers);
  /// A column with a number per item.
  void give_each(const detail::Array& column);
  void give(const Sizes& ranks);
};

/// The arguments as the public templates want them. The functions pass a view's operand on as it
/// is, so one view type carries numbers and batches too, and each is instantiated once per type.
template <class T>
struct Typed {
  Context& context;
  const Trial& trial;
  Status& status;
  std::span<const detail::Operand> operands;

  template <class U>
  [[nodiscard]] MatrixView<U> as(std::size_t i) const {
    return MatrixView<U>(operands[i]);
  }
  MatrixView<T> operator[](std::size_t i) const { return as<T>(i); }
  [[nodiscard]] auto real(std::size_t i) const { return as<Real<T>>(i); }
  [[nodiscard]] auto complex(std::size_t i) const { return as<Complex<T>>(i); }
  [[nodiscard]] auto pivots(std::size_t i) const { return as<std::int32_t>(i); }
};

using Invoke = void (*)(Invocation&);
/// `Problem::output` or `Problem::returns`.
using AddOutput = void (Problem::*)(const char*, Index, Index, std::optional<DType>);

/// Makes an `Invoke` of a generic lambda that takes a `Typed`.
template <class Call>
constexpr Invoke typed(Call /*call*/) {
  return [](Invocation& c) {
    with_element(c.type, [&]<class T>(Type<T>) {
      Call{}(Typed<T>{c.context, c.trial, c.status, c.operands});
    });
  };
}

/// Decide the scenarios that a function meets.
enum Trait : unsigned {
  has_scalars = 1U << 0U,
  /// Its problem calls `end_of_shared`.
  shares = 1U << 1U,
  /// Its problem follows the items' flaws.
  flawed = 1U << 2U,
  scaled = 1U << 3U,
  conditioned = 1U << 4U,
  any_rank = 1U << 5U,
  /// Backends have kernels by size class for it.
  bucketed = 1U << 6U,
  /// It meets more items than a CUDA grid has rows.
  numerous = 1U << 7U,
  reads_status = 1U << 8U,
  writes_status = 1U << 9U,
  /// It returns its results, so it allocates and cannot be recorded.
  returns_values = 1U << 10U,
  /// It may wait for the GPU, and refuse to be recorded.
  may_wait = 1U << 11U,
  /// An operation that only drivers use, and the support table leaves out.
  internal = 1U << 12U,
  /// On host operands it is a bare transfer, in which no backend takes part.
  only_copies = 1U << 13U,
};

/// How the shadow mode judges an operation. One that has the name of a function with a `check`
/// needs no rule: it meets that check, whose arguments are its operands but for the status, in
/// their order. Without either, its results must be exactly the CPU's.
struct ShadowRule {
  std::optional<std::uint32_t> operation;
  /// How often each term of a result may be rounded. Its elements are then held to the CPU's.
  Index (*roundings)(const detail::Evidence& call) = nullptr;
  /// The weight of a result, if it is not what `Evidence::weights` gives.
  Dense (*weight)(const detail::Evidence& call, std::size_t operand) = nullptr;
  /// In place of the function's check, where that demands more than the operation promises.
  void (*check)(const Problem&) = nullptr;
};

/// For a sum with `Terms` terms for each column of the first matrix, and two scalars.
template <Index Terms = 1>
Index roundings_per_column(const detail::Evidence& call) {
  return Terms * call.lead.cols + 2;
}

/// An operand of a call in host memory.
inline Dense dense(const detail::Request& call, std::size_t operand) {
  const detail::Operand& matrix = call.operands[operand];
  Dense result(matrix.rows, matrix.cols);
  for (Index j = 0; j < matrix.cols; ++j) {
    for (Index i = 0; i < matrix.rows; ++i) result(i, j) = detail::element_of(matrix, i, j);
  }
  return result;
}

/// The weight of a result in which nothing cancels.
inline Dense size_of_truth(const detail::Evidence& call, std::size_t operand) {
  return dense(call.reference, operand);
}

struct Function {
  const char* name;
  Family family;
  unsigned traits;
  void (*pose)(Problem&);
  Invoke invoke;
  /// For what the problem's expectations cannot say; or null.
  void (*check)(const Problem&) = nullptr;
  ShadowRule shadow;

  [[nodiscard]] bool has(unsigned trait) const { return (traits & trait) != 0; }
};

std::span<const Function> product_functions();
std::span<const Function> elementwise_functions();
std::span<const Function> element_functions();
std::span<const Function> reduction_functions();
std::span<const Function> solver_functions();
std::span<const Function> qr_functions();
std::span<const Function> spectral_functions();
std::span<const Function> matrix_functions();
std::span<const Function> factorization_functions();
std::vector<const Function*> all_functions();

}  // namespace plinalg::conformance
