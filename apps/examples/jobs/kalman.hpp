// A bank of Kalman filters, in which each track has its own number of measurements at each step.
#pragma once

#include <plinalg/plinalg.hpp>

namespace jobs::kalman {

namespace pl = plinalg;

/// Three positions and three velocities.
inline constexpr pl::Index states = 6;
inline constexpr pl::Index most_measurements = 8;

/// x' = motion x + w, and z = h x + v, where each element of w and of v has this variance.
struct Model {
  pl::Matrix<double> motion;
  double drift_variance = 1e-4;
  double noise_variance = 1e-2;
};

/// Each track's estimate, and its covariance.
struct Tracks {
  pl::Batch<double> x, p;
};

/// A row per measurement, of which a track may have none.
struct Measurements {
  pl::BatchView<const double> h;
  pl::Batch<double> z;
};

Tracks predict_and_update(pl::Context& ctx, const Model& model, const Tracks& tracks,
                          const Measurements& seen);

/// Objects that move as the model says, simulated where the context computes.
class Scene {
 public:
  Scene(const pl::Context& ctx, pl::Index count, std::uint64_t seed);

  [[nodiscard]] const Model& model() const { return model_; }
  Tracks first_guess();
  /// Moves the objects, and draws how many of each one's sensors see it.
  Measurements advance();
  /// The root mean square of the estimates' errors. Waits.
  double error_of(const Tracks& tracks);

 private:
  pl::Context ctx_;
  pl::Sizes rows_;
  std::uint64_t seed_;
  Model model_;
  pl::Batch<double> truth_, sensors_;
};

}  // namespace jobs::kalman
