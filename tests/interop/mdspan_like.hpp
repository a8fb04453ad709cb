// The part of std::mdspan that plinalg uses, for compilers that lack it.
#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace plinalg::test::like {

template <class Size, std::size_t... Fixed>
struct extents {
  using index_type = Size;
  static constexpr std::array<std::size_t, sizeof...(Fixed)> fixed{Fixed...};
  using List = std::array<Size, sizeof...(Fixed)>;

  explicit extents(auto... values) : sizes{static_cast<Size>(values)...} {}
  List sizes;
};

template <bool ByColumns>
struct packed {
  template <class Extents>
  struct mapping {
    explicit mapping(const Extents& given) : shape(given) {}
    auto stride(std::size_t r) const {
      const std::size_t inner = ByColumns ? 0 : shape.sizes.size() - 1;
      return r == inner ? 1 : shape.sizes[inner];
    }
    Extents shape;
  };
};
using layout_left = packed<true>;
using layout_right = packed<false>;

struct layout_stride {
  template <class Extents>
  struct mapping {
    using List = typename Extents::List;
    mapping(const Extents& given, const List& strides) : shape(given), steps(strides) {}
    auto stride(std::size_t r) const { return steps[r]; }
    List strides() const { return steps; }
    Extents shape;
    List steps;
  };
};

template <class T, class Extents, class Layout>
class mdspan {
 public:
  using reference = T&;
  using extents_type = Extents;
  using index_type = typename Extents::index_type;
  using mapping_type = typename Layout::template mapping<Extents>;

  mdspan(T* data, const mapping_type& mapping) : data_(data), mapping_(mapping) {}
  static constexpr std::size_t rank() { return Extents::fixed.size(); }
  static constexpr std::size_t static_extent(std::size_t r) { return Extents::fixed[r]; }
  index_type extent(std::size_t r) const { return mapping_.shape.sizes[r]; }
  index_type stride(std::size_t r) const { return mapping_.stride(r); }
  T* const& data_handle() const { return data_; }

 private:
  T* data_;
  mapping_type mapping_;
};

}  // namespace plinalg::test::like
