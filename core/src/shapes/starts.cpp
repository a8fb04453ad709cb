#include "shapes/starts.hpp"

#include <numeric>
#include <plinalg/backend/ops/sizes.hpp>

#include "calls/tape.hpp"

namespace plinalg::detail {

Starts::Starts(std::vector<Index> given) : count_(std::ssize(given)) {
  copies_.host = std::move(given);
  copies_.host_version = 0;
}

Starts::Starts(const SizeArray& first, const SizeArray* second)
    : count_(first.count()), first_(&first), second_(second) {
  most_total_ =
      ops::volume(count_, first.length().most, second != nullptr ? second->length().most : 1);
  if (holds_for_either(&SizeArray::can_change)) return;
  if (most_total_ < 0x1p62 && (second == nullptr || second == &first)) {
    most_total_ =
        static_cast<double>(second == nullptr ? first.summary().sum : first.summary().squares);
    return;
  }
  // Unsigned factors are vectorised. No memory holds a sum that a double would round.
  const auto* left = reinterpret_cast<const std::uint32_t*>(first.on_host());
  const auto sum = [&]<class Sum>(Sum zero) {
    if (second == nullptr) return static_cast<double>(std::accumulate(left, left + count_, zero));
    const auto* right = reinterpret_cast<const std::uint32_t*>(second->on_host());
    return static_cast<double>(std::inner_product(left, left + count_, right, zero,
                                                  std::plus<Sum>(), std::multiplies<Sum>()));
  };
  most_total_ = most_total_ < 0x1p62 ? sum(std::uint64_t{0}) : sum(0.0);
}

bool Starts::holds_for_either(bool (SizeArray::*test)() const) const {
  return first_ != nullptr && ((first_->*test)() || (second_ != nullptr && (second_->*test)()));
}

Index Starts::version() const {
  return (first_ != nullptr ? first_->version() : 0) +
         (second_ != nullptr ? second_->version() : 0);
}

std::array<PerItemIndex, 2> Starts::factors() const {
  return {PerItemIndex{first_->on_host()},
          second_ != nullptr ? PerItemIndex{second_->on_host()} : PerItemIndex{nullptr, 1}};
}

Index Starts::total() const {
  if (!holds_for_either(&SizeArray::can_change)) return static_cast<Index>(most_total_);
  const auto [left, right] = factors();
  return on_host()[count_ - 1] + left[count_ - 1] * right[count_ - 1];
}

const Index* Starts::on_host() const {
  const Index now = version();
  if (copies_.host_version == now) return copies_.host.data();
  const auto [left, right] = factors();
  const std::lock_guard lock(copies_.host_mutex);
  if (copies_.host_version != now) {
    copies_.host.resize(count_);
    for (Index i = 0, sum = 0; i < count_; sum += left[i] * right[i], ++i) copies_.host[i] = sum;
    copies_.host_version = now;
  }
  return copies_.host.data();
}

Index* Starts::device_address(Engine& engine) const {
  if (!copies_.device) {
    copies_.device =
        engine.arrays().allocate_result(Location::device, count_ * size_of(DType::i64));
  }
  return reinterpret_cast<Index*>(copies_.device->data());
}

const Index* Starts::on_device(Engine& engine) const {
  Index* starts = device_address(engine);
  Memory& memory = copies_.device->memory();
  const bool is_device_only = holds_for_either(&SizeArray::is_device_only);
  const bool is_due = is_device_only && engine.tape() != nullptr
                          ? engine.tape()->is_first_use(shared_from_this())
                          : copies_.device_version != version();
  if (!is_due) return starts;
  // A call that is being recorded would not run now.
  const bool is_deferred = memory.defers_calls();
  if (first_ == nullptr || (is_deferred && !is_device_only)) {
    memory.transfer({.to = starts,
                     .from = on_host(),
                     .run_bytes = copies_.device->bytes(),
                     .runs = 1,
                     .may_be_queued = true});
  } else {
    engine.run_unwatched(ops::SumSizes{
        {first_->on_device(engine),
         second_ != nullptr ? second_->on_device(engine) : Operand::from_number(1, DType::i32),
         borrow(starts, DType::i64, {count_, 1}, 1, count_, Location::device)}});
  }
  if (!is_device_only || !is_deferred) copies_.device_version = version();
  return starts;
}

}  // namespace plinalg::detail
