#include "conformance/arena.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <plinalg/detail/raw_arrays.hpp>

#include "conformance/checks.hpp"

namespace plinalg::conformance {
namespace {

using Image = std::vector<std::int32_t>;

constexpr Index word_bytes = sizeof(Image::value_type);
constexpr Index alignment = 256;
constexpr Index guard_bytes = 2 * alignment;

constexpr Index round_up(Index value, Index step) { return (value + step - 1) / step * step; }

/// The upper word of a signalling NaN, which spoils what reads it and is changed even by adding 0.
constexpr std::int32_t guard_word(DType type) { return is_single(type) ? 0x7fa5a5a5 : 0x7ff5a5a5; }

detail::Operand as_operand(const Image& image) {
  return col_major(image.data(), std::ssize(image), 1).operand();
}

/// Calls `visit(i, j, byte)` for each element.
template <class Visit>
void for_each_cell(const ItemLayout& item, DType type, Visit visit) {
  const Index size = size_of(type);
  for (Index j = 0; j < item.cols; ++j) {
    for (Index i = 0; i < item.rows; ++i) {
      visit(i, j, item.offset + size * (i * item.row_stride + j * item.col_stride));
    }
  }
}

template <class Function>
void with_storable(DType type, Function function) {
  if (type == DType::i32) return function(Type<std::int32_t>{});
  if (type == DType::i64) return function(Type<std::int64_t>{});
  with_element(type, function);
}

void encode(const Dense& value, const ItemLayout& item, DType type, bool conjugated, Image& image) {
  with_storable(type, [&]<class T>(Type<T>) {
    for_each_cell(item, type, [&](Index i, Index j, Index byte) {
      const T element = detail::narrow<T>(conjugated ? std::conj(value(i, j)) : value(i, j));
      std::memcpy(&image[byte / word_bytes], &element, sizeof element);
    });
  });
}

Dense decode(const ItemLayout& item, DType type, const Image& image) {
  Dense value(item.rows, item.cols);
  with_storable(type, [&]<class T>(Type<T>) {
    for_each_cell(item, type, [&](Index i, Index j, Index byte) {
      T element;
      std::memcpy(static_cast<void*>(&element), &image[byte / word_bytes], sizeof element);
      value(i, j) = Number(std::real(element), std::imag(element));
    });
  });
  return value;
}

}  // namespace

ItemLayout Arena::Region::item(Index i) const {
  if (!across_items) return items[items.size() == 1 ? 0 : i];
  const ItemLayout& all = items.front();
  return {all.offset + i * all.row_stride * size_of(type), 1, 1, 1, 1};
}

void Arena::Region::append(Shape shape, Style how) {
  const Index size = size_of(type);
  const Index length = how.by_rows ? shape.cols : shape.rows;
  const Index runs = how.by_rows ? shape.rows : shape.cols;
  Index step = 1;
  Index pitch = length;
  if (how.spacing == Spacing::aligned) {
    end = round_up(end + size, alignment);
    pitch = round_up(length + 1, 4);
  } else if (how.spacing != Spacing::packed) {
    end = round_up(end, 4 * size) + size;
    step = how.spacing == Spacing::strided ? 2 : 1;
    pitch = (length * step + 1) | 1;
  }
  items.push_back(
      {end, shape.rows, shape.cols, how.by_rows ? pitch : step, how.by_rows ? step : pitch});
  end += pitch * runs * size;
}

Arena::Style Arena::pick_style(Views views, Role role, Spacing common, Random& random) {
  switch (views) {
    case Views::aligned:
      return {Spacing::aligned};
    case Views::packed:
      return {Spacing::packed};
    case Views::misaligned:
      return {Spacing::misaligned};
    case Views::row_major:
      return {common, true};
    case Views::transposed:
      return {common, role == Role::input && random.one_in(2)};
    default:
      return {static_cast<Spacing>(random.between(0, 3)), random.one_in(2)};
  }
}

void Arena::plan(std::span<const Problem> problems, std::size_t argument, Spacing common,
                 Random& random) {
  const Argument& model = problems.front().arguments[argument];
  Region region{model.name, model.type, model.role,
                pick_style(trial_.views, model.role, common, random)};
  if (trial_.form != Form::gathered) region.style = {Spacing::packed, random.one_in(2)};
  const bool may_conjugate =
      trial_.views == Views::any || (trial_.views == Views::transposed && region.style.by_rows);
  region.conjugated =
      may_conjugate && is_complex(model.type) && !region.written() && random.one_in(2);
  region.begin = regions_.empty() ? 0 : regions_.back().end;
  region.end = region.begin + guard_bytes;
  const Index count = trial_.count.value_or(1);
  if (model.role == Role::result || model.role == Role::scalar) {
    region.across_items = model.role == Role::result || trial_.scalars == Residence::per_item;
    region.append({region.across_items ? count : 1, 1}, region.style);
  } else {
    for (const Problem& problem : problems) {
      const Shape shape = problem.arguments[argument].given.shape();
      region.slot = {std::max(region.slot.rows, shape.rows + 2),
                     std::max(region.slot.cols, shape.cols + 1)};
    }
    for (Index i = 0; i < (model.shared ? 1 : count); ++i) {
      const Shape shape = problems[i % std::ssize(problems)].arguments[argument].given.shape();
      if (trial_.form == Form::blocks) {
        region.append(region.slot, region.style);
        ItemLayout& item = region.items.back();
        item = {item.offset + item.row_stride * size_of(region.type), shape.rows, shape.cols,
                item.row_stride, item.col_stride};
        continue;
      }
      region.append(shape, trial_.views == Views::mixed
                               ? pick_style(Views::any, model.role, common, random)
                               : region.style);
    }
  }
  region.end = round_up(region.end + guard_bytes, alignment);
  regions_.push_back(std::move(region));
}

Arena::Arena(Context& context, std::span<const Problem> problems)
    : context_(context), trial_(problems.front().trial) {
  Random random(trial_.seed);
  const auto common = static_cast<Spacing>(random.between(0, 2));
  const std::vector<Argument>& arguments = problems.front().arguments;
  for (std::size_t i = 0; i < arguments.size() && arguments[i].role != Role::returned; ++i) {
    plan(problems, i, common, random);
  }
  const Location location = trial_.mode == Mode::staged ? Location::host : context.location();
  memory_ =
      detail::raw::allocate(context, location, DType::i32, {regions_.back().end / word_bytes, 1});
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    const Region& region = regions_[i];
    if (region.role == Role::scalar && trial_.scalars == Residence::number) {
      operands_.push_back(detail::Operand::from_number(arguments[i].given(0, 0), region.type));
      continue;
    }
    std::vector<detail::Operand> views;
    for (const ItemLayout& item : region.items) {
      detail::Operand& view = views.emplace_back(
          detail::borrow(static_cast<char*>(memory_.operand.data) + item.offset, region.type,
                         {item.rows, item.cols}, item.row_stride, item.col_stride, location));
      view.owner = memory_.operand.owner;
      view.conjugated = region.conjugated;
    }
    const bool batched = trial_.count && !arguments[i].shared &&
                         (region.role == Role::input || region.role == Role::updated);
    operands_.push_back(batched ? tables_.emplace_back(batch_of(region, views)).operand
                                : views.front());
  }
}

Sizes Arena::resident_sizes(const Region& region, Index ItemLayout::*side) {
  std::vector<std::int32_t> sides(region.items.size());
  std::ranges::transform(region.items, sides.begin(), side);
  if (std::ranges::count(sides, sides.front()) == std::ssize(sides))
    return {std::ssize(sides), sides.front()};
  const auto [entry, is_new] = sizes_.try_emplace(sides);
  if (is_new) {
    entry->second = context_.sizes(context_.upload(col_major(sides.data(), std::ssize(sides), 1)),
                                   {.max = std::ranges::max(sides) + 1});
  }
  return entry->second;
}

detail::Array Arena::batch_of(const Region& region, std::span<const detail::Operand> views) {
  if (trial_.form == Form::gathered) return detail::raw::gather(context_, region.type, views);
  const Sizes rows = resident_sizes(region, &ItemLayout::rows);
  const Sizes cols = resident_sizes(region, &ItemLayout::cols);
  const Order order = region.style.by_rows ? Order::row_major : Order::col_major;
  const char* base = static_cast<char*>(memory_.operand.data) + region.begin + guard_bytes;
  const Location location = memory_.operand.location;
  detail::Array batch =
      trial_.form == Form::packed
          ? detail::packed(base, region.type, rows, cols, order, location)
          : detail::block(detail::packed(base, region.type, {std::ssize(views), region.slot.rows},
                                         region.slot.cols, order, location),
                          1, 0, rows, cols);
  batch.operand.conjugated = region.conjugated;
  return batch;
}

std::string Arena::describe() const {
  constexpr std::array spacings{"aligned", "packed", "misaligned", "strided"};
  if (trial_.views == Views::mixed) return "items of mixed layouts";
  std::string text;
  for (const Region& region : regions_) {
    if (region.role == Role::scalar && trial_.scalars == Residence::number) continue;
    text += fmt::format("{}{} {}{}{}", text.empty() ? "" : ", ", region.name,
                        spacings.at(static_cast<std::size_t>(region.style.spacing)),
                        region.style.by_rows ? " row-major" : "",
                        region.conjugated ? " conjugated" : "");
  }
  return text;
}

void Arena::upload(std::span<const Problem> problems) {
  before_.clear();
  before_.reserve(memory_.operand.rows);
  for (std::size_t argument = 0; argument < regions_.size(); ++argument) {
    const Region& region = regions_[argument];
    before_.resize(region.end / word_bytes, guard_word(region.type));
    const Index count = region.across_items ? region.items.front().rows : std::ssize(region.items);
    for (Index i = 0; i < count; ++i) {
      encode(problems[i % std::ssize(problems)].arguments[argument].given, region.item(i),
             region.type, region.conjugated, before_);
    }
  }
  detail::raw::copy(context_, as_operand(before_), memory_);
}

void Arena::download(bool outputs_too) {
  after_.resize(before_.size());
  detail::raw::copy(context_, memory_, as_operand(after_));
  for (const Region& region : regions_) {
    if (outputs_too || !region.written()) continue;
    const Index words = size_of(region.type) / word_bytes;
    for (const ItemLayout& item : region.items) {
      for_each_cell(item, region.type, [&](Index, Index, Index byte) {
        for (Index word = byte / word_bytes; word < byte / word_bytes + words; ++word) {
          before_[word] = after_[word];
        }
      });
    }
  }
  if (before_ == after_) return;
  blame((std::mismatch(before_.begin(), before_.end(), after_.begin()).first - before_.begin()) *
        word_bytes);
}

void Arena::blame(Index byte) const {
  const Region& region = *std::find_if(regions_.begin(), regions_.end(),
                                       [&](const Region& each) { return byte < each.end; });
  const auto next = std::find_if(region.items.begin(), region.items.end(),
                                 [&](const ItemLayout& item) { return byte < item.offset; });
  if (next == region.items.begin()) {
    throw Wrong(fmt::format("a guard cell before {} was written", region.name));
  }
  const ItemLayout& item = *std::prev(next);
  const Index cell = (byte - item.offset) / size_of(region.type);
  const bool by_rows = item.row_stride > item.col_stride;
  const Index pitch = std::max({item.row_stride, item.col_stride, Index{1}});
  const Index along = cell % pitch / std::max<Index>(std::min(item.row_stride, item.col_stride), 1);
  throw Wrong(fmt::format("a guard cell or an input was written, at {}({}, {}) of item {}, a {}x{}",
                          region.name, by_rows ? cell / pitch : along,
                          by_rows ? along : cell / pitch, next - region.items.begin() - 1,
                          item.rows, item.cols));
}

void Arena::read(Index item, Problem& problem) const {
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    const Region& region = regions_[i];
    if (region.written())
      problem.arguments[i].found = decode(region.item(item), region.type, after_);
  }
}

}  // namespace plinalg::conformance
