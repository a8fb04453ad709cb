// Times calls on host data, as `auto` would send them to one backend.
#pragma once

#include <plinalg/detail/tuning.hpp>

namespace plinalg::cli {

/// Of large copies in both directions; 0 for a context without a GPU.
double measure_link(Context& context);

/// Measured over estimated time, over growing sizes until the next would overrun `seconds`. Nothing
/// if `auto` gives the context's backend no such call.
std::optional<double> measure_ratio(Context& context, detail::CallClass calls,
                                    double link_bytes_per_second, double seconds);

}  // namespace plinalg::cli
