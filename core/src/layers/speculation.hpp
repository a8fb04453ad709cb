#pragma once

#include <plinalg/context.hpp>

namespace plinalg::detail {

/// While it lives, a NaN or an infinity is part of a driver's method and no fault for the checked
/// mode to name. The driver must itself look at what comes of it.
class Speculation {
 public:
  explicit Speculation(const Context& context);
  Speculation(const Speculation&) = delete;
  Speculation& operator=(const Speculation&) = delete;
  ~Speculation();

 private:
  Engine& engine_;
};

}  // namespace plinalg::detail
