// Times calls on host data, as `auto` would send them to one backend.
#pragma once

#include <plinalg/detail/tuning.hpp>

namespace plinalg::cli {

/// Of large copies in both directions; 0 for a context without a GPU.
double measure_link(Context& context);

/// The median of measured over estimated time, at `least_sizes` growing sizes and then until the
/// next would overrun `seconds`. Nothing if `auto` gives the context's backend no such call.
std::optional<double> measure_ratio(Context& context, detail::CallClass calls,
                                    double link_bytes_per_second, double seconds, int least_sizes);

}  // namespace plinalg::cli
