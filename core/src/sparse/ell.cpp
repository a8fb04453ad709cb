// Cuts a structure into ELL slices. Runs of 32 rows that share their diagonals become slices as
// they are. The other rows are sorted by length within a window, and a long row gets several lanes,
// or several slices, so that slices stay narrow and nearly full.
#include <limits>
#include <optional>
#include <tuple>

#include "sparse/structure.hpp"

namespace plinalg::detail {
namespace {

using namespace backend::sparse;
using Columns = std::span<const std::int32_t>;

constexpr Index widest_slice = 32;
constexpr double good_fill = 0.7;
constexpr Index most_diagonals = 128;

constexpr Index divide_up(Index value, Index step) { return (value + step - 1) / step; }

/// The structure of the blocks, if every entry lies in a full, aligned block of this side. Zeros
/// are never filled in, since they would turn an infinity in x into a NaN.
std::optional<Structure> blocks_of(const Structure& scalars, std::int32_t side) {
  const Shape shape = scalars.shape;
  if (scalars.entries() == 0 || shape.rows % side != 0 || shape.cols % side != 0) return {};
  Structure blocks{{shape.rows / side, shape.cols / side}, {0}};
  for (Index top = 0; top < shape.rows; top += side) {
    const Columns row = scalars.row(top);
    if (row.size() % side != 0) return {};
    for (Index i = 1; i < side; ++i) {
      const Columns below = scalars.row(top + i);
      if (!std::equal(row.begin(), row.end(), below.begin(), below.end())) return {};
    }
    for (Index k = 0; k < std::ssize(row); k += side) {
      if (row[k] % side != 0 || row[k + side - 1] != row[k] + side - 1) return {};
      blocks.columns.push_back(row[k] / side);
    }
    blocks.offsets.push_back(static_cast<std::int32_t>(blocks.entries()));
  }
  return blocks;
}

class Slicer {
 public:
  Slicer(const Structure& blocks, Index window)
      : blocks_(blocks), body_(room_for<std::uint32_t>(blocks.entries() + blocks.shape.rows)) {
    Indices rows;
    for (Index top = 0; top < blocks.shape.rows; top += window) {
      const Index bottom = std::min(top + window, blocks.shape.rows);
      rows.clear();
      for (Index first = top; first < bottom; first += lanes) {
        if (first + lanes <= bottom && add_diagonals(static_cast<std::int32_t>(first))) continue;
        for (Index row = first; row < std::min(first + lanes, bottom); ++row) rows.push_back(row);
      }
      std::stable_sort(rows.begin(), rows.end(),
                       [&](Index a, Index b) { return length(a) > length(b); });
      for (Columns rest = rows; !rest.empty();) rest = rest.subspan(add_leading(rest));
    }
  }

  [[nodiscard]] Encoding encoding(Index side) const {
    Encoding result{
        .form = {side, std::ssize(slices_), std::ssize(long_rows_), pieces_},
        .words = room_for<std::int32_t>(quad * (long_rows_.size() + slices_.size()) + body_.size()),
        .values = value_position(side, slots_, 0)};
    append_records(result.words, long_rows_);
    append_records(result.words, slices_);
    result.words.insert(result.words.end(), body_.begin(), body_.end());
    return result;
  }

 private:
  [[nodiscard]] Index length(Index row) const { return std::ssize(blocks_.row(row)); }

  /// Returns the slice's zeroed indices.
  std::uint32_t* open(Slice slice, Index words) {
    const std::size_t first = body_.size();
    slice.first_slot = static_cast<std::uint32_t>(slots_);
    slice.first_quad = static_cast<std::uint32_t>(first / quad);
    slices_.push_back(slice);
    slots_ += slice.width;
    body_.resize(first + divide_up(words, quad) * quad);
    return body_.data() + first;
  }

  bool add_diagonals(std::int32_t first) {
    const Index entries = blocks_.offsets[first + lanes] - blocks_.offsets[first];
    const Index most = std::min(most_diagonals, entries * 5 / (4 * lanes));
    diagonals_.clear();
    for (int lane = 0; lane < lanes; ++lane) {
      auto at = diagonals_.begin();
      for (const std::int32_t column : blocks_.row(first + lane)) {
        const std::int32_t offset = column - first - lane;
        while (at != diagonals_.end() && at->offset < offset) ++at;
        if (at == diagonals_.end() || at->offset != offset) {
          if (std::ssize(diagonals_) == most) return false;
          at = diagonals_.insert(at, {offset, 0});
        }
        (at++)->present |= 1U << lane;
      }
    }
    const auto width = static_cast<std::uint16_t>(diagonals_.size());
    std::uint32_t* words = open({0, 0, first, width, Coding::diagonals, 1}, 2 * width);
    for (const auto& [offset, present] : diagonals_) {
      *words++ = offset;
      *words++ = present;
    }
    return true;
  }

  /// Adds some of the rows, which come longest first, and returns how many.
  Index add_leading(Columns rows) {
    const Index longest = length(rows.front());
    if (longest > lanes * widest_slice) {
      add_long_row(rows.front());
      return 1;
    }
    const auto leading = [&](Index share) { return std::min(lanes / share, std::ssize(rows)); };
    Index best = 1;
    double best_fill = longest == 0 ? 1 : 0;
    for (Index share = 1; share <= lanes && best_fill < good_fill; share *= 2) {
      const Index width = divide_up(longest, share);
      if (width > widest_slice) continue;
      Index entries = 0;
      for (const Index row : rows.first(leading(share))) entries += length(row);
      const double fill = static_cast<double>(entries) / static_cast<double>(lanes * width);
      if (fill > best_fill) std::tie(best, best_fill) = std::pair(share, fill);
    }
    add_steps(rows.first(leading(best)), best, 0, longest, -1);
    return leading(best);
  }

  void add_long_row(std::int32_t row) {
    long_rows_.push_back({row, pieces_});
    for (Index skipped = 0; skipped < length(row); skipped += lanes * widest_slice) {
      add_steps({&row, 1}, lanes, skipped, std::min(lanes * widest_slice, length(row) - skipped),
                pieces_++);
      ++long_rows_.back().pieces;
    }
  }

  /// A slice of up to `taken` blocks of each row, after the first `skipped`.
  void add_steps(Columns rows, Index share, Index skipped, Index taken, std::int32_t piece) {
    const auto part_of = [&](Index row) {
      return blocks_.row(row).subspan(skipped, std::min(taken, length(row) - skipped));
    };
    std::int32_t longest_step = 1;
    for (const Index row : rows) {
      const Columns part = part_of(row);
      for (Index k = share; k < std::ssize(part); ++k) {
        longest_step = std::max(longest_step, part[k] - part[k - share]);
      }
    }
    const Slice slice{.target = piece,
                      .width = static_cast<std::uint16_t>(divide_up(taken, share)),
                      .coding = longest_step <= 0xff     ? Coding::steps8
                                : longest_step <= 0xffff ? Coding::steps16
                                                         : Coding::steps32,
                      .lanes_per_row = static_cast<std::uint8_t>(share)};
    const Index bits = 8 * static_cast<Index>(slice.coding);
    const Index lane_words = taken == 0 ? 0 : 1 + divide_up(slice.width * bits, 32);
    std::uint32_t* words = open(slice, slice.row_words() + lanes * lane_words);
    std::fill_n(words, slice.row_words(), ~0U);
    std::copy(rows.begin(), rows.end(), words);
    std::uint32_t* starts = words + slice.row_words();
    for (Index lane = 0; lane < std::ssize(rows) * share; ++lane) {
      const Columns part = part_of(rows[lane / share]);
      if (lane % share >= std::ssize(part)) continue;
      std::int32_t column = part[lane % share] - 1;
      starts[lane] = column;
      for (Index k = lane % share, bit = 0; k < std::ssize(part); k += share, bit += bits) {
        const std::uint32_t step = part[k] - std::exchange(column, part[k]);
        starts[lanes * (1 + bit / 32) + lane] |= step << bit % 32;
      }
    }
  }

  struct SharedDiagonal {
    std::int32_t offset;
    std::uint32_t present;
  };

  const Structure& blocks_;
  std::vector<LongRow> long_rows_;
  std::vector<Slice> slices_;
  std::vector<std::uint32_t> body_;
  std::vector<SharedDiagonal> diagonals_;
  Index slots_ = 0;
  std::int32_t pieces_ = 0;
};

}  // namespace

Encoding encode_ell(const Structure& structure, DType type) {
  std::int32_t side = 4;
  std::optional<Structure> blocks;
  while (side > 1 && !(blocks = blocks_of(structure, side))) --side;
  const Structure& sliced = blocks ? *blocks : structure;
  // A narrow window keeps a slice's rows near each other, and a wider one leaves less padding.
  const auto fits = [&](const Encoding& encoding) {
    return 2 * encoding.bytes(type) <= 3 * structure.csr_bytes(type);
  };
  Encoding result = Slicer(sliced, 256).encoding(side);
  if (fits(result) && 7 * result.values <= 8 * structure.entries()) return result;
  result = Slicer(sliced, 1024).encoding(side);
  if (fits(result)) return result;
  // Each window may waste a few slices, so one window wastes next to nothing.
  return Slicer(sliced, std::numeric_limits<std::int32_t>::max()).encoding(side);
}

}  // namespace plinalg::detail
