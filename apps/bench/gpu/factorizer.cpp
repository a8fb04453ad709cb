#include "factorizer.hpp"

#include <plinalg/lapack.hpp>

#include "check.hpp"

namespace plinalg::bench {
namespace {

Pattern pattern_for(Routine routine) {
  if (routine == Routine::cholesky || routine == Routine::posv) return Pattern::positive_definite;
  if (routine == Routine::eigh) return Pattern::symmetric;
  return routine == Routine::svd ? Pattern::zero_padded : Pattern::general;
}

Index shorter(const Extent& extent) { return std::min(extent.m, extent.n); }

}  // namespace

Factorizer::Factorizer(Routine routine, Gpu& gpu, Context* context, std::vector<Problem> problems,
                       bool v_transposed)
    : routine_(routine), gpu_(gpu), problems_(std::move(problems)), v_transposed_(v_transposed) {
  using enum Routine;
  const auto make = [&](const ShapeOf& shape) {
    return Operand<double>(gpu, context, problems_, shape);
  };
  const ShapeOf column = [](const Extent& e) { return Shape{shorter(e), 1}; };
  a_ = make([](const Extent& e) { return Shape{e.m, e.n}; });
  if (routine == posv || routine == gesv) b_ = make(column);
  if (routine == lu || routine == gesv) pivots_ = {gpu, context, problems_, column};
  if (routine == qr || routine == eigh || routine == svd) values_ = make(column);
  if (routine == svd) {
    u_ = make([](const Extent& e) { return Shape{e.m, shorter(e)}; });
    v_ = make([&](const Extent& e) {
      return v_transposed ? Shape{shorter(e), e.n} : Shape{e.n, shorter(e)};
    });
  }
  if (routine == posv) {
    logdets_ = {gpu, context, std::span(problems_).first(1), [&](const Extent&) {
                  return Shape{std::ssize(problems_), 1};
                }};
  }
}

void Factorizer::restore() {
  a_.fill(pattern_for(routine_), 1);
  b_.fill(Pattern::zero_padded, 2);
}

double Factorizer::error() {
  const std::vector<Index> positions = checked_items(problems_);
  std::vector<Factored> items;
  items.reserve(positions.size());
  for (const Index i : positions) {
    items.push_back({.factor = routine_ == Routine::svd ? HostMatrix<double>() : a_.fetch(i),
                     .x = b_.fetch(i),
                     .pivots = pivots_.fetch(i),
                     .values = values_.fetch(i),
                     .u = u_.fetch(i),
                     .v = v_.fetch(i),
                     .v_transposed = v_transposed_});
    if (logdets_.present()) items.back().logdet = logdets_.fetch(0, i, 0, {1, 1});
  }
  restore();
  Context cpu("cpu");
  double worst = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i].a = a_.fetch(positions[i]);
    items[i].b = b_.fetch(positions[i]);
    worst = worse(worst, factorization_error(cpu, routine_, items[i]));
  }
  return worst;
}

void OurFactorizer::factor(const auto& view_of) {
  const auto a = view_of(a_);
  switch (routine_) {
    case Routine::cholesky:
      return potrf(context_, a, status_);
    case Routine::lu:
      return getrf(context_, a, view_of(pivots_), status_);
    case Routine::qr:
      return geqrf(context_, a, view_of(values_), status_);
    case Routine::eigh:
      return syevd(context_, a, view_of(values_), status_);
    case Routine::svd:
      return gesvd(context_, a, view_of(values_), view_of(u_), view_of(v_), status_);
    case Routine::posv:
      return posv(context_, a, view_of(b_), logdets_.batch()[0], status_);
    case Routine::gesv:
      return gesv(context_, a, view_of(pivots_), view_of(b_), status_);
  }
}

void OurFactorizer::run() {
  if (problems_.size() == 1) return factor([](auto& operand) { return operand.batch()[0]; });
  factor([](auto& operand) { return operand.batch().view(); });
}

double OurFactorizer::error() {
  status_.check("the factorization");
  return Factorizer::error();
}

VendorFactorizer::VendorFactorizer(Routine routine, Gpu& gpu, std::vector<Problem> problems,
                                   const VendorRoutine& vendor, Launchers launchers)
    : Factorizer(routine, gpu, nullptr, std::move(problems), vendor.returns_v_transposed),
      info_(device_array<int>(problems_.size())),
      jobs_(gpu, launchers) {
  const VendorRoutine single = vendor.batches_up_to == 0 ? vendor : single_routine(routine, true);
  for (const Group& group : groups_of(problems_)) {
    if (std::max(group.size.m, group.size.n) <= vendor.batches_up_to) {
      add_job(vendor, group);
    } else {
      for (int i = 0; i < group.count; ++i) add_job(single, {group.size, group.first + i, 1});
    }
  }
  jobs_.allocate();
}

void VendorFactorizer::add_job(const VendorRoutine& vendor, const Group& group) {
  const int i = group.first;
  jobs_.add([&](Lane& lane) {
    return vendor.prepare(
        lane, {group.size.m, group.size.n, group.count, a_.data(i), b_.data(i), values_.data(i),
               u_.data(i), v_.data(i), a_.pointers(i), b_.pointers(i), values_.pointers(i),
               pivots_.data(i), info_.get() + i});
  });
}

void VendorFactorizer::run() {
  jobs_.run();
  if (logdets_.present()) check(log_determinants(a_.slots(), logdets_.data(0), gpu_.stream()));
}

}  // namespace plinalg::bench
