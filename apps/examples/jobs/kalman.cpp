#include "kalman.hpp"

#include <cmath>

namespace jobs::kalman {

Tracks predict_and_update(pl::Context& ctx, const Model& model, const Tracks& tracks,
                          const Measurements& seen) {
  const auto& f = model.motion;
  const auto x = pl::matmul(ctx, f, tracks.x);
  auto p = pl::matmul(ctx, pl::matmul(ctx, f, tracks.p), f.t());
  pl::add_to_diagonal(ctx, model.drift_variance, p);

  const auto& [h, z] = seen;
  const auto hp = pl::matmul(ctx, h, p);
  auto s = pl::matmul(ctx, hp, h.t());
  pl::add_to_diagonal(ctx, model.noise_variance, s);
  const auto gain = pl::cholesky(ctx, s, pl::Triangle::lower).solve(hp).t();
  const auto innovation = pl::subtract(ctx, z, pl::matmul(ctx, h, x));
  pl::gemm(ctx, -1, gain, hp, 1, p);

  // Rounding leaves P a little asymmetric, which would grow from step to step.
  auto symmetric = pl::add(ctx, p, p.t());
  pl::scal(ctx, 0.5, symmetric);
  return {pl::add(ctx, x, pl::matmul(ctx, gain, innovation)), std::move(symmetric)};
}

Scene::Scene(const pl::Context& ctx, pl::Index count, std::uint64_t seed)
    : ctx_(ctx),
      rows_(count, states),
      seed_(seed << 32U),
      model_{ctx_.identity<double>(states)},
      truth_(pl::normal<double>(ctx_, rows_, 1, seed_++)),
      sensors_(pl::normal<double>(ctx_, pl::Sizes(count, most_measurements), states, seed_++)) {
  constexpr double time_step = 0.1;
  pl::add_to_diagonal(ctx_, time_step, model_.motion.block(0, 3, 3, 3));
}

Tracks Scene::first_guess() {
  Tracks tracks{ctx_.zeros<double>(rows_, 1), ctx_.zeros<double>(rows_, states)};
  pl::set_identity(ctx_, tracks.p);
  return tracks;
}

Measurements Scene::advance() {
  auto moved = pl::normal<double>(ctx_, rows_, 1, seed_++);
  pl::gemm(ctx_, 1, model_.motion, truth_, std::sqrt(model_.drift_variance), moved);
  truth_ = std::move(moved);

  const auto counts = pl::integers<int>(ctx_, truth_.size(), 1, most_measurements + 1, seed_++);
  const pl::Sizes m = ctx_.sizes(counts, {.max = most_measurements});
  Measurements seen{sensors_.block(0, 0, m, states), pl::normal<double>(ctx_, m, 1, seed_++)};
  pl::gemm(ctx_, 1, seen.h, truth_, std::sqrt(model_.noise_variance), seen.z);
  return seen;
}

double Scene::error_of(const Tracks& tracks) {
  const auto errors = pl::subtract(ctx_, tracks.x, truth_).flat();
  return pl::norm(ctx_, errors) / std::sqrt(static_cast<double>(errors.rows()));
}

}  // namespace jobs::kalman
