// From a table to a batch and back, by lists of indices; and sums across the items of a batch.
//
// Indices are `std::int32_t` or `std::int64_t`, and count from 0. A list is a vector, and a batch
// of them has a list per item. A bad index throws `ArgumentError`, which names it: on the host at
// once, and on a GPU at the next wait or download. Until then it gathers NaN and adds nothing.
//
// Every sum here has the same bits in each run with the same shapes and indices.
#pragma once

#include <plinalg/detail/submit.hpp>

namespace plinalg {

template <class X>
concept IndexList = Input<X> && std::integral<ElementOf<X>>;

namespace detail {

// An absent `result` is made and returned.
PLINALG_API Array gather(Context& context, const Operand& table, const Operand& rows,
                         const Operand& cols, const Operand& result);
PLINALG_API Array scatter_add(Context& context, const Operand& items, const Operand& rows,
                              const Operand& cols, const Operand& result, Shape shape = {});
/// Without `segments`, of all items.
PLINALG_API Array sum_items(Context& context, const Operand& items,
                            const std::optional<Sizes>& segments, const Operand& result);

/// C = alpha A B summed by `targets`, plus beta C.
struct Contraction {
  Operand alpha, a, b, beta, c, targets;
  /// Of a C that is absent.
  Sizes rows, cols;
};
PLINALG_API Array contract(Context& context, const Contraction& contraction);

}  // namespace detail

/// The listed rows of the table, in their order.
template <Input A, IndexList I>
auto gather(Context& context, const A& table, const I& rows) {
  return Result<ElementOf<A>, A, I>(
      detail::gather(context, detail::operand_of(table), detail::operand_of(rows), {}, {}));
}
template <Input A, IndexList I>
void gather(Context& context, const A& table, const I& rows, OutputLike<A> result) {
  detail::gather(context, detail::operand_of(table), detail::operand_of(rows), {}, result);
}

/// The elements where the listed rows and columns cross.
template <Input A, IndexList I, IndexList J>
auto gather(Context& context, const A& table, const I& rows, const J& cols) {
  return Result<ElementOf<A>, A, I, J>(detail::gather(
      context, detail::operand_of(table), detail::operand_of(rows), detail::operand_of(cols), {}));
}
template <Input A, IndexList I, IndexList J>
void gather(Context& context, const A& table, const I& rows, const J& cols, OutputLike<A> result) {
  detail::gather(context, detail::operand_of(table), detail::operand_of(rows),
                 detail::operand_of(cols), result);
}

/// The reverse: adds each row of each item to the listed row of one table. Repeats add up. Given a
/// shape in place of the table, it starts from zeros.
template <Input A, IndexList I>
void scatter_add(Context& context, const A& items, const I& rows, OutputLike<A> table) {
  detail::scatter_add(context, detail::operand_of(items), detail::operand_of(rows), {}, table);
}
template <Input A, IndexList I>
auto scatter_add(Context& context, const A& items, const I& rows, Shape shape) {
  return Matrix<ElementOf<A>>(detail::scatter_add(context, detail::operand_of(items),
                                                  detail::operand_of(rows), {}, {}, shape));
}

/// Adds element (i, j) of each item to element (rows[i], cols[j]). sparse.hpp has it too.
template <Input A, IndexList I, IndexList J>
void scatter_add(Context& context, const A& items, const I& rows, const J& cols,
                 OutputLike<A> table) {
  detail::scatter_add(context, detail::operand_of(items), detail::operand_of(rows),
                      detail::operand_of(cols), table);
}
template <Input A, IndexList I, IndexList J>
auto scatter_add(Context& context, const A& items, const I& rows, const J& cols, Shape shape) {
  return Matrix<ElementOf<A>>(detail::scatter_add(context, detail::operand_of(items),
                                                  detail::operand_of(rows),
                                                  detail::operand_of(cols), {}, shape));
}

/// The sum of all items, which must have one shape.
template <Batched A>
auto sum_items(Context& context, const A& items) {
  return Matrix<ElementOf<A>>(detail::sum_items(context, detail::operand_of(items), {}, {}));
}
template <Batched A>
void sum_items(Context& context, const A& items, OutputLike<A> result) {
  detail::sum_items(context, detail::operand_of(items), {}, result);
}

/// A sum for each segment of so many items, one after another. Those of a segment have one shape.
template <Batched A>
auto sum_items(Context& context, const A& items, const Sizes& segments) {
  return Batch<ElementOf<A>>(detail::sum_items(context, detail::operand_of(items), segments, {}));
}
template <Batched A>
void sum_items(Context& context, const A& items, const Sizes& segments, OutputLike<A> result) {
  detail::sum_items(context, detail::operand_of(items), segments, result);
}

/// Many products into each output: C[t] = beta C[t] + the sum of alpha A[i] B[i] over the i whose
/// `targets[i]` is t. Alpha may differ by product, and beta by output.
template <Output C, IndexList I>
requires Batched<C> &&
    (!Batched<I>)void gemm(Context& context, ScalarLike<C> alpha, InputLike<C> a, InputLike<C> b,
                           ScalarLike<C> beta, C&& c, const I& targets) {
  detail::contract(context,
                   {alpha, a, b, beta, detail::operand_of(c), detail::operand_of(targets)});
}

/// Those sums alone, in a new batch with these sides.
template <Input A, detail::Holding<ElementOf<A>> B, IndexList I>
requires(!Batched<I>) auto matmul(Context& context, const A& a, const B& b, const I& targets,
                                  const Sizes& rows, const Sizes& cols) {
  using Number = detail::Scalar<ElementOf<A>>;
  return Batch<ElementOf<A>>(detail::contract(context, {Number(1),
                                                        detail::operand_of(a),
                                                        detail::operand_of(b),
                                                        Number(0),
                                                        {},
                                                        detail::operand_of(targets),
                                                        rows,
                                                        cols}));
}

}  // namespace plinalg
