// Derives both "can you run this?" and "run it" from a plugin's overloads, so they cannot differ.
#pragma once

#include <plinalg/backend/operations.hpp>
#include <plinalg/backend/ops/every.hpp>
#include <plinalg/backend/plugin_base.hpp>

namespace plinalg::backend {

/// `Derived` covers each operation and element type for which it has one of
///
///     void execute(const Op& op, Type<T>);                    // one item
///     void execute(const Op& op, Type<T>, const Call& call);  // all items at once
///
/// Operands arrive in the layouts that the operation declares. `Derived` may also have
///
///     void amend(const Op& op, const Call& call, Offer& offer);  // cost, limits, layouts
///     void for_each_item(const Call& call, Function run_item);   // threads, in place of a loop
template <class Derived, class Base = HostBackend>
class TypedBackend : public Base {
 public:
  using Base::Base;

  Code offer(const Call* call, Offer* offer) noexcept final {
    return this->attempt([&] {
      dispatch(*call, [&](auto& op, auto /*type*/) {
        offer->answer = Answer::accepted;
        offer->seconds = call->flops / modest_flops_per_second;
        offer->repack = operands_to_repack(op);
        if constexpr (requires { self().amend(op, *call, *offer); }) {
          self().amend(op, *call, *offer);
        }
      });
    });
  }

  Code run(const Call* call) noexcept final {
    return this->attempt_run([&] {
      const bool covered = dispatch(*call, [&](auto& op, auto type) {
        if constexpr (requires { self().execute(op, type, *call); }) {
          self().execute(op, type, *call);
        } else {
          self().for_each_item(*call, [&](Index i) { self().execute(ops::item_of(op, i), type); });
        }
      });
      if (!covered) throw Fault(Code::unsupported, "the operation was never offered");
    });
  }

  template <class Function>
  void for_each_item(const Call& call, Function run_item) {
    for (Index i = 0; i < call.count; ++i) run_item(i);
  }

 private:
  // Slow enough that `auto` prefers any backend that has measured itself.
  static constexpr double modest_flops_per_second = 1e8;

  Derived& self() { return static_cast<Derived&>(*this); }

  template <class Op>
  static std::uint32_t operands_to_repack(Op& op) {
    std::uint32_t mask = 0;
    std::uint32_t bit = 1;
    ops::for_each_operand(op, [&](const Operand& operand, const ops::Slot& slot) {
      if (operand.present() && (operand.layouts() & slot.layouts) == 0) mask |= bit;
      bit <<= 1U;
    });
    return mask;
  }

  template <class Op, class Tag>
  static constexpr bool covers() {
    return requires(Derived & backend, const Op& op) { backend.execute(op, Tag{}); }
    || requires(Derived & backend, const Op& op, const Call& call) {
      backend.execute(op, Tag{}, call);
    };
  }

  template <class Function>
  static bool dispatch(const Call& call, Function function) {
    bool covered = false;
    ops::with_operation(ops::Every{}, call.operation, [&]<class Op>(Type<Op>) {
      Op op = ops::decode<Op>(call);
      const auto visit = [&](auto type) {
        if constexpr (covers<Op, decltype(type)>()) {
          function(op, type);
          covered = true;
        }
      };
      if (call.type != DType::i32 && call.type != DType::i64) {
        with_element(call.type, visit);
      } else if constexpr (requires { Op::takes_integers; }) {
        call.type == DType::i32 ? visit(Type<std::int32_t>{}) : visit(Type<std::int64_t>{});
      }
    });
    return covered;
  }
};

}  // namespace plinalg::backend
