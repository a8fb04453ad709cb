// Compares each item's mirrored elements. sweep.cuh maps them to threads, in tiles that suit the
// reads on both sides of the diagonal.
#include "sweep.cuh"

namespace plinalg::gpu {
namespace {

template <class T>
struct Asymmetries {
  using Total = ops::Asymmetry<RealOf<T>>;
  struct Pair {
    T below, above;
  };
  BatchTable<const T> matrices;
  Scalars<std::int32_t> status;
  bool definite;

  __device__ Total gather(const WarpPlace& share) const {
    const Item<const T> a = matrices[share.item];
    const auto parts = [](T x) { return typename Total::Parts{real_part(x), imaginary_part(x)}; };
    const auto root = [&](Index i) { return sqrt(Total::size_of(parts(a(i, i)))); };
    Total total;
    sweep(
        share, {a.rows, a.cols, ops::Part::lower, true},
        [&](Index i, Index j) {
          return Pair{a(i, j), a(j, i)};
        },
        [&](Pair pair, Index i, Index j) {
          total.add(parts(pair.below), parts(pair.above), i == j,
                    [&] { return root(i) * root(j); });
        });
    return total;
  }
  __device__ void finish(Index item, const Total& total) const {
    const std::int32_t code = total.code(matrices[item].rows, definite);
    if (code != backend::status::ok) status.store(item, code);
  }
};

}  // namespace

void run(const ops::CheckHermitian& op, Index count, const Queue& queue) {
  with_device_element(op.a.type, [&]<class T>(Type<T>) {
    reduce(most_elements(op.a), count, queue,
           Asymmetries<T>{op.a.as_table<const T>(count), Scalars<std::int32_t>(op.status),
                          op.definite});
  });
}

}  // namespace plinalg::gpu
