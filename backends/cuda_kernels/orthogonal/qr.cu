// Left-looking Householder QR. A matrix gets one warp up to 128 rows and a warp per 128 rows above.
// Each strip of 16 columns is read once into registers, meets the earlier reflectors on the tensor
// cores, and is factored as two panels. Only a strip and a panel are on chip, so many matrices
// share a multiprocessor, and the products of some fill the waits in the serial panels of the
// others.
#include "orthogonal.hpp"
#include "panel.cuh"
#include "small_qr.cuh"

namespace plinalg::kernels {
namespace orthogonal {
namespace {

/// Writes the panel to A's columns from `first` on.
template <class C, class T>
__device__ __forceinline__ void store_panel(Columns<T> a, int first) {
#pragma unroll 1
  for (int row = C::thread(); row < a.rows; row += C::threads) {
    T entries[panel_width];
#pragma unroll
    for (int col = 0; col < panel_width; ++col) entries[col] = C::panel(row, col);
    T* target = &a(row, first);
#pragma unroll
    for (int col = 0; col < panel_width; ++col, target += a.ld) {
      if (first + col < a.cols) *target = entries[col];
    }
  }
}

/// Finishes the strip's first eight columns, which are A's from `first` on, and moves the other
/// eight into their place. Returns the tau of column g.
template <class C, class T>
__device__ __forceinline__ T finish_panel(Strip<C>& strip, Columns<T> a, int first, int count) {
  C::sync();
  C::for_tiles(0, a.rows, [&](int tile) {
    C::panel_pair(C::row_of(tile) + 2 * C::t(), C::g()) = {strip.tiles[tile][0],
                                                           strip.tiles[tile][1]};
  });
  C::sync();
  T tau = 0;
  if (count > 0) tau = PanelFactorization<C>(first, a.rows).factor(count);
  C::sync();
  store_panel<C>(a, first);
  C::sync();
#pragma unroll
  for (auto& tile : strip.tiles) {
    tile[0] = tile[2];
    tile[1] = tile[3];
  }
  return tau;
}

template <class C, class T = typename C::Element>
__global__ void __launch_bounds__(C::threads, (C::tiles == 16  ? 8
                                               : C::tiles == 8 ? 12
                                                               : 16) /
                                                  C::warps)
    qr_kernel(Members members, BatchTable<T> matrices, BatchTable<T> all_taus,
              gpu::Scalars<std::int32_t> statuses) {
  const Index item = members[blockIdx.x];
  const Columns<T> a(matrices[item]);
  T* const taus = all_taus[item].data;
  const int reflectors = min(a.rows, a.cols);
  const auto triangle_of = [](int first) -> Pair<T>& {
    auto* const triangles = reinterpret_cast<Pair<T>*>(shared_memory<T>() + C::common_elements);
    return triangles[first / panel_width * gpu::warp_size + C::lane()];
  };

  int largest_bits = 0;
  for (int begin = 0; begin < a.cols; begin += strip_width) {
    const int end = min(begin + strip_width, a.cols);
    Strip<C> strip;
    strip.load({&a(0, begin), a.rows, a.cols - begin, 1, a.ld});
    strip.for_each(
        [&](T entry, int, int) { largest_bits = max(largest_bits, exponent_bits(entry)); });
    for (int first = 0; first < end; first += panel_width) {
      const int count = min(reflectors - first, panel_width);
      const bool is_needed_later = count > 0 && first + panel_width < a.cols;
      Pair<T> triangle{0, 0};
      if (first >= begin) {
        const T tau = finish_panel(strip, a, first, count);
        if (C::warp() == 0 && C::t() == 0 && C::g() < count) taus[first + C::g()] = tau;
        if (!is_needed_later) continue;
        clear_above_reflectors<C>(first);
        const Pair<T> own_taus{shuffle(tau, 8 * C::t()), shuffle(tau, 8 * C::t() + 4)};
        triangle = triangular_factor<C>(first, a.rows, own_taus, true);
        if (C::warp() == 0) triangle_of(first) = triangle;
      } else if (is_needed_later) {
        stage_reflectors<C>(a, first, reflectors);
        triangle = triangle_of(first);
      }
      if (count > 0 && first + panel_width < end) strip.reflect(first, a.rows, triangle);
    }
  }
  const bool finite = __syncthreads_and(is_finite_exponent<T>(largest_bits)) != 0;
  if (C::thread() == 0) {
    statuses.store(item, finite ? backend::status::ok : backend::status::not_finite);
  }
}

}  // namespace
}  // namespace orthogonal

Terms terms(const ops::Geqrf&, const backend::Call& call, const gpu::Properties& gpu) {
  return {.covers_type = !is_complex(call.type),
          .max_extent = orthogonal::most_strip_rows(true, size_of(call.type), gpu.shared_bytes),
          .any_layout = false};
}

void run(const ops::Geqrf& op, const backend::Call& call, gpu::Device& device) {
  using namespace orthogonal;
  const auto place = [&](Index i) {
    const Shape shape = op.a.item(i).shape();
    return place_geqrf(shape);
  };
  launch_buckets(call, device, place, [&](int size_class, Members members, gpu::Queue queue) {
    if (size_class < small_qr_classes) {
      launch_small_qr(op, call, size_class, members, queue);
      return;
    }
    with_crew(call.type, size_class - small_qr_classes, [&]<class C>(Type<C>) {
      using T = typename C::Element;
      launch(qr_kernel<C>, members.count, C::threads, sizeof(T) * C::shape.factor_elements(),
             queue.stream, members, op.a.as_table<T>(call.count), op.tau.as_table<T>(call.count),
             gpu::Scalars<std::int32_t>(op.status));
    });
  });
}

}  // namespace plinalg::kernels
