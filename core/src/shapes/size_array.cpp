#include "shapes/size_array.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <plinalg/backend/ops/sizes.hpp>

#include "calls/tape.hpp"
#include "shapes/starts.hpp"

namespace plinalg {
namespace detail {

std::uint64_t next_array_id() {
  static std::atomic<std::uint64_t> arrays = 0;
  return ++arrays;
}

SizeArray::SizeArray(Kind kind, std::weak_ptr<Engine> home, Index count)
    : kind_(kind), home_(std::move(home)), count_(count) {}

SizeArray::SizeArray(std::weak_ptr<Engine> home, SizeList list)
    : SizeArray(Kind::fixed, std::move(home), std::ssize(list.values)) {
  summary_ = list.summary;
  length_ = backend::Length::of_array(id_, std::min(summary_.least, summary_.most), summary_.most);
  largest_item_ = std::ranges::find(list.values, summary_.most) - list.values.begin();
  copies_.host = std::move(list.values);
  copies_.host_version = 0;
}

std::shared_ptr<const SizeArray> SizeArray::reading(Engine& home, const Operand& source,
                                                    Index most) {
  const std::shared_ptr<SizeArray> sizes(
      new SizeArray(Kind::read, home.weak_from_this(), source.rows));
  sizes->length_ = backend::Length::of_array(sizes->id_, 0, most);
  sizes->source_ = {.operand = source, .viewed = share_owner(source)};
  sizes->is_device_only_ = source.location == Location::device;
  if (sizes->is_device_only_) {
    sizes->on_device(home);
  } else {
    sizes->read_on_host();
  }
  return sizes;
}

Index SizeArray::version() const {
  Index sum = reads_;
  for (const Sizes& input : inputs_) sum += input.each() ? input.each()->version() : 0;
  return sum;
}

void SizeArray::read_on_host() const {
  const std::vector<std::int32_t> values = checked_sizes(source_, length_.most).values;
  // In place, since tables point to it.
  copies_.host.resize(count_);
  std::ranges::copy(values, copies_.host.begin());
  copies_.host_version = ++reads_;
}

void SizeArray::replay() const {
  if (!is_device_only_) return read_on_host();
  copies_.device_version = ++reads_;
  copies_.device->memory().bad_values.note(BadValue::size);
}

const std::int32_t* SizeArray::on_host() const {
  const bool is_downloaded = kind_ == Kind::read && is_device_only_;
  if (is_downloaded && copies_.device->memory().recording) refuse_to_read_sizes();
  std::array<PerItemIndex, 2> inputs;
  if (kind_ == Kind::least) inputs = {detail::on_host(inputs_[0]), detail::on_host(inputs_[1])};
  const Index now = version();
  if (copies_.host_version == now) return copies_.host.data();

  std::vector<std::int32_t> values(count_);
  if (is_downloaded) {
    Memory& memory = copies_.device->memory();
    const Turn turn(memory.lock);
    if (memory.defers_calls()) refuse_to_read_sizes();
    memory.transfer({.destination = Location::host,
                     .to = values.data(),
                     .from = copies_.device->data(),
                     .run_bytes = copies_.device->bytes(),
                     .runs = 1});
  } else {
    for (Index i = 0; i < count_; ++i) {
      values[i] = static_cast<std::int32_t>(std::min(inputs[0][i], inputs[1][i]));
    }
  }
  const std::lock_guard lock(copies_.host_mutex);
  if (copies_.host_version != now) {
    copies_.host.resize(count_);
    std::ranges::copy(values, copies_.host.begin());
    copies_.host_version = now;
  }
  return copies_.host.data();
}

Operand SizeArray::device_column() const {
  return borrow(copies_.device->data(), DType::i32, {count_, 1}, 1, count_, Location::device);
}

const std::int32_t* SizeArray::device_address(Engine& engine) const {
  if (!copies_.device) {
    copies_.device =
        engine.arrays().allocate_result(Location::device, count_ * size_of(DType::i32));
  }
  return reinterpret_cast<const std::int32_t*>(copies_.device->data());
}

Operand SizeArray::on_device(Engine& engine) const {
  device_address(engine);
  if (is_device_only_ && engine.tape() != nullptr) {
    reread_in_replays(engine);
  } else if (copies_.device_version != version()) {
    Memory& memory = copies_.device->memory();
    if (is_device_only_) {
      compute_on_device(engine);
    } else {
      memory.transfer({.to = copies_.device->data(),
                       .from = on_host(),
                       .run_bytes = copies_.device->bytes(),
                       .runs = 1,
                       .may_be_queued = true});
    }
    if (!is_device_only_ || !memory.defers_calls()) copies_.device_version = version();
  }
  return device_column();
}

void SizeArray::reread_in_replays(Engine& engine) const {
  Tape& tape = *engine.tape();
  if (!can_change() || !tape.is_first_use(shared_from_this())) return;
  if (kind_ == Kind::read) tape.reread(shared_from_this());
  if (is_device_only_) return compute_on_device(engine);
  for (const Sizes& input : inputs_) {
    if (input.each()) input.each()->reread_in_replays(engine);
  }
}

void SizeArray::compute_on_device(Engine& engine) const {
  if (kind_ == Kind::read) {
    const Operand bad = engine.arrays().device_memory().bad_values.note(BadValue::size);
    return engine.run_unwatched(ops::BoundSizes{source_, device_column(), bad, length_.most});
  }
  const auto [first, second] = inputs_;
  const Operand other = second.each()
                            ? second.each()->on_device(engine)
                            : Operand::from_number(static_cast<double>(second.max()), DType::i32);
  engine.run_unwatched(ops::LeastSizes{{first.each()->on_device(engine), other, device_column()}});
}

std::shared_ptr<const Starts> SizeArray::starts_with(const SizeArray* other) const {
  if (other != nullptr && other->id_ > id_) return other->starts_with(this);
  const std::lock_guard lock(derived_mutex_);
  std::shared_ptr<const Starts>& known = starts_[other != nullptr ? other->id_ : 0];
  if (!known) known = std::make_shared<Starts>(*this, other);
  return known;
}

Sizes least_of(const Sizes& a, const Sizes& b) {
  if (length_of(a) <= length_of(b)) return a;
  if (length_of(b) <= length_of(a)) return b;
  if (!a.each() || (b.each() && b.each()->id_ > a.each()->id_)) return least_of(b, a);
  const SizeArray& first = *a.each();
  const auto describe = [&](SizeArray& least) {
    backend::Length both = least_of(length_of(a), length_of(b));
    if (!least.can_change()) both.most = least.length_.most;
    least.length_ = both.arrays[0] == backend::Length::too_many
                        ? backend::Length::of_array(least.id_, both.least, both.most)
                        : both;
  };
  if (first.can_change() || (b.each() && b.each()->can_change())) {
    if (b.each() && b.each()->home() != first.home()) {
      throw ArgumentError("sizes with a bound cannot be mixed with those of another context");
    }
    const std::shared_ptr<SizeArray> least(
        new SizeArray(SizeArray::Kind::least, first.home_, first.count_));
    least->inputs_ = {a, b};
    least->is_device_only_ = first.is_device_only_ || (b.each() && b.each()->is_device_only_);
    describe(*least);
    return Sizes(least);
  }
  const std::pair key(b.each() ? b.each()->id_ : 0, b.max());
  const std::lock_guard lock(first.derived_mutex_);
  std::shared_ptr<const SizeArray>& known = first.minima_[key];
  if (!known) {
    std::vector<std::int32_t> values(first.count_);
    const PerItemIndex left = on_host(a);
    const PerItemIndex right = on_host(b);
    for (Index i = 0; i < first.count_; ++i) {
      values[i] = static_cast<std::int32_t>(std::min(left[i], right[i]));
    }
    const auto least = std::make_shared<SizeArray>(first.home_, std::move(values));
    describe(*least);
    known = least;
  }
  return Sizes(known);
}

}  // namespace detail

Sizes::Sizes(std::shared_ptr<const detail::SizeArray> each)
    : count_(each->count()), each_(std::move(each)) {}

Index Sizes::max() const { return each_ ? each_->length().most : all_; }

Index Sizes::operator[](Index i) const {
  if (i < 0 || (count_ && i >= *count_)) {
    throw ArgumentError(fmt::format("{} sizes have no item {}", count_.value_or(0), i));
  }
  return detail::on_host(*this)[i];
}

std::vector<Index> Sizes::to_host() const {
  const PerItemIndex sides = detail::on_host(*this);
  std::vector<Index> all(count_.value_or(1), max());
  for (Index i = 0; each() && i < std::ssize(all); ++i) all[i] = sides[i];
  return all;
}

}  // namespace plinalg
