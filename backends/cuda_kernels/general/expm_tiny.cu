// The exponential as `ops::Expm` describes it, with a thread per item.
#include "../tiny/registers.cuh"
#include "expm.cuh"

namespace plinalg::kernels::general {
namespace {

/// Items are padded with zeros to side N.
template <class W, int N>
struct TinyExponential {
  using Square = tiny::Square<W>;
  using Taylor = ops::Taylor;

  __device__ void operator()(Index member) const {
    const Index item = members[member];
    const auto a = job.a[item];
    const auto result = job.result[item];
    const int n = a.rows();
    Square sum(N, N);
    for_each([&](int row, int col) { sum(row, col) = row < n && col < n ? a(row, col) : W(0); });
    std::int32_t code = status_of_size(sum.largest());
    const int squarings = code == backend::status::ok ? evaluate(sum) : 0;
    if (squarings > Taylor::most_squarings) code = backend::status::ill_conditioned;
    if (code == backend::status::ok) {
#pragma unroll 1
      for (int i = 0; i < squarings; ++i) sum = product(sum, sum);
      for_each([&](int row, int col) {
        if (!result.holds(sum(row, col))) code = backend::status::not_finite;
      });
    }
    for_each([&](int row, int col) {
      if (row < n && col < n)
        result.store(row, col,
                     code == backend::status::ok ? sum(row, col) : gpu::not_a_number<W>());
    });
    job.status.store(item, code);
  }

  template <class Visit>
  __device__ __forceinline__ static void for_each(Visit visit) {
    tiny::each(0, N, [&](int col) { tiny::each(0, N, [&](int row) { visit(row, col); }); });
  }

  __device__ __forceinline__ static Square product(const Square& x, const Square& y,
                                                   Square sum = Square(N, N)) {
    for_each([&](int row, int col) {
      tiny::each(0, N, [&](int k) {
        sum(row, col) = solvers::minus_product(sum(row, col), -x(row, k), y(k, col));
      });
    });
    return sum;
  }

  /// Replaces A with its polynomial, and gives the squarings that this still needs.
  __device__ __forceinline__ static int evaluate(Square& sum) {
    const Square square = product(sum, sum);
    const Square cube = product(square, sum);
    Square powers[4] = {sum, square, cube, product(cube, sum)};
    double of_cube = 0;
    double of_fourth = 0;
    for_each([&](int row, int col) {
      of_cube += squared_size(powers[2](row, col));
      of_fourth += squared_size(powers[3](row, col));
    });
    const int squarings = Taylor::squarings(of_cube, of_fourth);
    double scale = 1;
    tiny::each(0, 4, [&](int k) {
      scale *= Exponents<double>::power(-squarings);
      for_each([&](int row, int col) { powers[k](row, col) = powers[k](row, col) * scale; });
    });
    sum = terms<12>(powers, Taylor::coefficient<Taylor::degree>);
    sum = product(powers[3], sum, terms<8>(powers));
    sum = product(powers[3], sum, terms<4>(powers));
    sum = product(powers[3], sum, terms<0>(powers));
    return squarings;
  }

  /// The four terms from this degree on, over its power of A. The last ones are five.
  template <int First>
  __device__ __forceinline__ static Square terms(const Square (&powers)[4], double fifth = 0) {
    Square sum(N, N);
    for_each([&](int row, int col) {
      W& element = sum(row, col);
      if (fifth != 0) element = powers[3](row, col) * fifth;
      element += powers[2](row, col) * Taylor::coefficient<First + 3>;
      element += powers[1](row, col) * Taylor::coefficient<First + 2>;
      element += powers[0](row, col) * Taylor::coefficient<First + 1>;
      if (row == col) element += W(Taylor::coefficient<First>);
    });
    return sum;
  }

  Members members;
  ExpmJob<W> job;
};

}  // namespace

void launch_tiny_expm(const ops::Expm& op, const Members& members, cudaStream_t stream) {
  with_wide(op.a.type, [&]<class W>(Type<W>) {
    const ExpmJob<W> job(op);
    if (members.extent <= 2)
      return launch_per_item(members.count, stream, TinyExponential<W, 2>{members, job});
    if (members.extent == 3)
      return launch_per_item(members.count, stream, TinyExponential<W, 3>{members, job});
    launch_per_item(members.count, stream, TinyExponential<W, tiny::side>{members, job});
  });
}

}  // namespace plinalg::kernels::general
