#pragma once

#include <plinalg/context.hpp>

namespace plinalg::detail {

/// While it lives, a NaN or an infinity is part of a driver's method and no fault for the checked
/// mode to name. The driver must itself look at what comes of it.
class AllowNonFinite {
 public:
  explicit AllowNonFinite(const Context& context);
  AllowNonFinite(const AllowNonFinite&) = delete;
  AllowNonFinite& operator=(const AllowNonFinite&) = delete;
  ~AllowNonFinite();

 private:
  Engine& engine_;
};

}  // namespace plinalg::detail
