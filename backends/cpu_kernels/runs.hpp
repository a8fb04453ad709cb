// Copies neighbouring elements of each lane's item to a tile, and back.
#if defined(PLINALG_RUNS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PLINALG_RUNS_HPP
#undef PLINALG_RUNS_HPP
#else
#define PLINALG_RUNS_HPP
#endif

#include "lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// Goes through a tile's elements line by line.
template <class T>
struct Cursor {
  HWY_INLINE Lanes<T>& next() {
    Lanes<T>& found = *element;
    element += step;
    if (--left == 0) {
      left = length;
      element += to_next_line;
    }
    return found;
  }

  Lanes<T>* element;
  Index step, to_next_line;
  int length;
  int left = length;
};

template <class R>
HWY_INLINE void transpose([[maybe_unused]] Reals<R> (&square)[width<R>]) {
#if HWY_TARGET != HWY_SCALAR
  constexpr int half = width<R> / 2;
  for (int stage = 1; stage < width<R>; stage *= 2) {
    Reals<R> dealt[width<R>];
    for (int i = 0; i < half; ++i) {
      dealt[i].v = hn::ConcatEven(Tag<R>(), square[2 * i + 1].v, square[2 * i].v);
      dealt[i + half].v = hn::ConcatOdd(Tag<R>(), square[2 * i + 1].v, square[2 * i].v);
    }
    for (int i = 0; i < width<R>; ++i) square[i] = dealt[i];
  }
#endif
}

template <class T>
class Runs {
 public:
  /// `items` has a pointer for each lane.
  HWY_INLINE Runs(T* const* items, bool conjugated) : items_(items), conjugated_(conjugated) {}

  HWY_INLINE void load(Index first, Index end, Cursor<T> to) const {
    const Index tail = end - left_over(end - first);
    for (; first < tail; first += per_vector) {
      const Index count = end - first;
      Reals<R> square[width<T>];
      for (int i = 0; i < width<T>; ++i) {
        square[i].v = has_masks ? hn::MaskedLoad(first_of(count), Tag<R>(), parts_at(i, first))
                                : hn::LoadU(Tag<R>(), parts_at(i, first));
      }
      transpose(square);
      for (int k = 0; k < per_vector; ++k) {
        if (k < count) to.next() = conjugate(element_of(square, k), conjugated_);
      }
    }
    for (Index k = tail; k < end; ++k) {
      Lanes<T> element;
      for (int i = 0; i < width<T>; ++i) set_lane(element, i, items_[i][k]);
      to.next() = conjugate(element, conjugated_);
    }
  }

  HWY_INLINE void store(Index first, Index end, Cursor<T> from) const {
    const Index tail = end - left_over(end - first);
    for (; first < tail; first += per_vector) {
      const Index count = end - first;
      Reals<R> square[width<T>];
      for (int k = 0; k < per_vector; ++k) {
        const Lanes<T> element = k < count ? conjugate(from.next(), conjugated_) : constant<T>(0);
        square[parts * k + parts - 1] = imaginary_part(element);
        square[parts * k] = real_part(element);
      }
      transpose(square);
      for (int i = 0; i < width<T>; ++i) {
        has_masks ? hn::BlendedStore(square[i].v, first_of(count), Tag<R>(), parts_at(i, first))
                  : hn::StoreU(square[i].v, Tag<R>(), parts_at(i, first));
      }
    }
    for (Index k = tail; k < end; ++k) {
      const Lanes<T> element = conjugate(from.next(), conjugated_);
      for (int i = 0; i < width<T>; ++i) items_[i][k] = lane(element, i);
    }
  }

 private:
  using R = Real<T>;
  static constexpr int parts = ComplexElement<T> ? 2 : 1;
  static constexpr int per_vector = width<T> / parts;
  /// Whether a masked load or store leaves the memory of the other lanes untouched.
  static constexpr bool has_masks = HWY_MEM_OPS_MIGHT_FAULT == 0;

  /// The last elements of a run, which go one by one.
  static HWY_INLINE Index left_over(Index count) {
    if constexpr (width<T> == 1) {
      return count;
    } else {
      return has_masks && count % per_vector * parts > 1 ? 0 : count % per_vector;
    }
  }
  static HWY_INLINE auto first_of(Index count) {
    return hn::FirstN(Tag<R>(), std::min<Index>(count, per_vector) * parts);
  }
  static HWY_INLINE Lanes<T> element_of(const Reals<R>* square, int k) {
    if constexpr (ComplexElement<T>) {
      return {square[2 * k], square[2 * k + 1]};
    } else {
      return square[k];
    }
  }
  [[nodiscard]] HWY_INLINE R* parts_at(int i, Index offset) const {
    return reinterpret_cast<R*>(items_[i] + offset);
  }

  T* const* items_;
  bool conjugated_;
};

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
