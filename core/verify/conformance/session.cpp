#include "conformance/session.hpp"

#include <fmt/core.h>

#include <plinalg/detail/raw_arrays.hpp>

#include "conformance/arena.hpp"

namespace plinalg::conformance {
namespace {

std::string describe(ItemStatus status) {
  const std::string message = status.message();
  return message.substr(0, message.find(';'));
}

std::int32_t code_of(ItemStatus status) {
  if (status.failure == Failure::not_finite) return backend::status::not_finite;
  return static_cast<std::int32_t>(status.column);
}

class Attempt {
 public:
  Attempt(Context& context, const Function& function, DType type, const Trial& trial,
          const Amend& amend)
      : function_(function),
        trial_(trial),
        amend_(amend),
        problems_(pose(type, 0)),
        arena_(context, problems_),
        call_{context, trial, type, arena_.operands()} {}

  void run() {
    try {
      upload();
      if (trial_.mode == Mode::replayed && replay()) return;
      invoke();
      check();
      if (trial_.mode == Mode::warm) invoke_warm();
    } catch (const Wrong& wrong) {
      throw Wrong(fmt::format("{} [{}]", wrong.what(), circumstances()));
    } catch (const UnsupportedError&) {
      throw;
    } catch (const OutOfMemoryError&) {
      throw;
    } catch (const Error& error) {
      throw Wrong(fmt::format("{} [{}]", error.what(), circumstances()));
    }
  }

 private:
  [[nodiscard]] std::vector<Problem> pose(DType type, int round) const {
    std::vector<Problem> problems;
    problems.reserve(trial_.items.size());
    for (Index i = 0; i < std::ssize(trial_.items); ++i) {
      function_.pose(problems.emplace_back(trial_, type, i, round));
      if (amend_) amend_(problems.back());
    }
    return problems;
  }

  [[nodiscard]] bool has_status() const { return function_.has(reads_status | writes_status); }

  void upload() {
    arena_.upload(problems_);
    if (!has_status()) return;
    const auto& arguments = problems_.front().arguments;
    const auto lead = std::find_if(arguments.begin(), arguments.end(),
                                   [](const Argument& each) { return each.role != Role::scalar; });
    // Only a factorization tells a status what a bad pivot means; a solve or a replay does not.
    Failure bad_pivot = Failure::singular;
    for (const Problem& problem : problems_) {
      if (problem.status.column > 0) bad_pivot = problem.status.failure;
    }
    const detail::Operand& resident =
        call_.status.prepare(call_.context, call_[lead - arguments.begin()], bad_pivot);
    constexpr std::int32_t unwritten = 777777;
    HostMatrix<std::int32_t> codes(resident.rows, 1, unwritten);
    for (Index i = 0; i < codes.rows() && function_.has(reads_status); ++i) {
      codes(i, 0) = code_of(problems_[i % std::ssize(problems_)].status);
    }
    detail::raw::copy(call_.context, codes.view().operand(), resident);
  }

  void next_round(int round) {
    problems_ = pose(call_.type, round);
    upload();
  }

  void invoke() {
    try {
      function_.invoke(call_);
    } catch (const NumericalError& error) {
      if (trial_.count || !function_.has(returns_values)) throw;
      thrown_ = error.status();
    }
  }

  void invoke_warm() {
    next_round(1);
    const Usage before = call_.context.usage();
    invoke();
    const Usage after = call_.context.usage();
    require(after.allocations == before.allocations, "the second call allocated");
    require(after.transfers == before.transfers || function_.has(may_wait),
            "the second call copied between the host and the GPU");
    check();
  }

  /// False if the function may refuse to be recorded, and did.
  bool replay() {
    std::optional<Recording> recording;
    try {
      recording = call_.context.record([&] { invoke(); });
    } catch (const ArgumentError& error) {
      const bool says_so = std::string_view(error.what()).find("record") != std::string_view::npos;
      if (says_so && function_.has(may_wait)) return false;
      throw;
    }
    arena_.download(true);
    for (const int round : {1, 2}) {
      next_round(round);
      recording->replay();
      check();
    }
    return true;
  }

  void check() {
    arena_.download();
    if (has_status()) call_.reported = call_.status.read();
    if (thrown_) call_.reported = {*thrown_};
    for (Index i = 0; i < trial_.count.value_or(1); ++i) {
      culprit_ = i;
      check_item(i, problems_[i % std::ssize(problems_)]);
    }
    culprit_.reset();
  }

  void check_item(Index i, Problem& problem) {
    if (!call_.reported.empty()) {
      const ItemStatus found = call_.reported[call_.reported.size() == 1 ? 0 : i];
      if (found != problem.status) {
        throw Wrong(fmt::format("the status is \"{}\" but should be \"{}\"", describe(found),
                                describe(problem.status)));
      }
      if (thrown_) return;
      require(found.ok() || trial_.count || has_status(), "a failure on one matrix did not throw");
    }
    arena_.read(i, problem);
    auto returned = call_.returned.begin();
    for (Argument& argument : problem.arguments) {
      if (argument.role == Role::returned) {
        argument.found = (returned++)->at(i);
        require(argument.found.shape() == argument.given.shape(), "a result has the wrong shape");
      }
      if (argument.expected) {
        require_near(argument.name, argument.found, *argument.expected, argument.tolerance);
      }
    }
    if (function_.check != nullptr && !amend_) function_.check(problem);
  }

  [[nodiscard]] std::string circumstances() const {
    const Item& item = problems_[culprit_.value_or(0) % std::ssize(problems_)];
    const std::string place =
        trial_.count ? fmt::format("item {} of {}, ", culprit_.value_or(0), *trial_.count) : "";
    return fmt::format("{}m={} n={} k={}, variant {}; {}", place, item.m, item.n, item.k,
                       trial_.variant, arena_.describe());
  }

  const Function& function_;
  const Trial& trial_;
  const Amend& amend_;
  std::vector<Problem> problems_;
  Arena arena_;
  Invocation call_;
  std::optional<ItemStatus> thrown_;
  std::optional<Index> culprit_;
};

}  // namespace

void Invocation::give(const detail::Array& array) {
  std::vector<Dense>& items = returned.emplace_back();
  for (const detail::Numbers& numbers : detail::raw::read_items(context, array)) {
    const Shape shape = array.operand.item(std::ssize(items)).shape();
    std::copy(numbers.begin(), numbers.end(), items.emplace_back(shape.rows, shape.cols).data());
  }
}

void Invocation::give(const detail::Numbers& numbers) {
  std::vector<Dense>& items = returned.emplace_back();
  for (const Number number : numbers) items.push_back(scalar(number));
}

void Invocation::give_each(const detail::Array& column) {
  give(detail::raw::read_items(context, column).front());
}

void Invocation::give(const Sizes& ranks) {
  std::vector<Index> each = ranks.to_host();
  each.resize(trial.count.value_or(1), ranks.max());
  give(detail::Numbers(each.begin(), each.end()));
}

Session::Session(const Options& options)
    : coverage_(options.coverage),
      options_{.backend = options.backend, .strict = true, .fallback = false, .math = options.math},
      alone_(options_) {}

Index Session::calls() const {
  const auto own_calls = [&](const Context& context) -> Index {
    for (const Usage::Share& share : context.usage().backends) {
      if (share.backend == alone_.backend()) return share.calls;
    }
    return 0;
  };
  return own_calls(alone_) + (assisted_ ? own_calls(*assisted_) : 0);
}

std::optional<Index> Session::promised_side(const Function& function, DType type) const {
  return coverage_ ? coverage_(alone_.backend(), function.name, function.family, type)
                   : std::nullopt;
}

Context& Session::assisted() {
  options_.fallback = true;
  if (!assisted_) assisted_.emplace(options_);
  return *assisted_;
}

void Session::run(const Function& function, DType type, const Trial& trial, const Amend& amend) {
  const bool on_host = alone_.location() == Location::host;
  const std::optional<Index> side = promised_side(function, type);
  // Its fused drivers leave doubtful items to the reference, so only the two together can be
  // proved.
  if (on_host && side && function.has(returns_values))
    return Attempt(assisted(), function, type, trial, amend).run();
  try {
    return Attempt(alone_, function, type, trial, amend).run();
  } catch (const UnsupportedError& refusal) {
    const auto is_promised = [&](const Item& item) { return std::max(item.m, item.k) <= side; };
    if (refusal.declared() || std::ranges::all_of(trial.items, is_promised)) throw;
  }
  // Either the function or the size was never claimed. A tiny problem tells which.
  Trial tiny = trial;
  tiny.items = {{2, 2, 2}};
  if (tiny.count) tiny.count = 1;
  Attempt(alone_, function, type, tiny, {}).run();
  Attempt(assisted(), function, type, trial, amend).run();
}

}  // namespace plinalg::conformance
