// A bar per case on a logarithmic axis, growing from 1: to the right is faster than the peer.
#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <plinalg/error.hpp>

#include "catalog.hpp"
#include "report.hpp"

namespace plinalg::bench {
namespace {

constexpr int width = 820;
constexpr int plot_left = 330;
constexpr int plot_right = 765;
constexpr int plot_top = 66;
constexpr int row_height = 20;

struct Bar {
  std::string label;
  double ratio;
};

/// Its ends are powers of two.
struct Axis {
  int lowest = 0;
  int highest = 1;

  [[nodiscard]] double position(double ratio) const {
    return plot_left + (plot_right - plot_left) * (std::log2(ratio) - lowest) / (highest - lowest);
  }
};

Axis axis_for(const std::vector<Bar>& bars) {
  Axis axis;
  for (const Bar& bar : bars) {
    axis.lowest = std::min(axis.lowest, static_cast<int>(std::floor(std::log2(bar.ratio))));
    axis.highest = std::max(axis.highest, static_cast<int>(std::ceil(std::log2(bar.ratio))));
  }
  return axis;
}

std::string text(double x, int y, const char* style, std::string words) {
  boost::replace_all(words, "&", "&amp;");
  boost::replace_all(words, "<", "&lt;");
  return fmt::format("<text x='{:.1f}' y='{}' {}>{}</text>\n", x, y, style, words);
}

std::string grid(const Axis& axis, int bottom) {
  std::string svg;
  for (int power = axis.lowest; power <= axis.highest; ++power) {
    const double ratio = std::exp2(power);
    const double x = axis.position(ratio);
    svg += fmt::format("<path d='M{:.1f} {}V{}' stroke='{}'/>\n", x, plot_top, bottom,
                       power == 0 ? "#59636e" : "#e1e4e8");
    svg += text(x, bottom + 16, "text-anchor='middle' fill='#59636e'", fmt::format("{}×", ratio));
  }
  return svg;
}

std::string draw(const Bar& bar, const Axis& axis, int top) {
  const double left = axis.position(std::min(bar.ratio, 1.0));
  const double right = axis.position(std::max(bar.ratio, 1.0));
  return text(plot_left - 10, top + 14, "text-anchor='end'", bar.label) +
         fmt::format("<rect x='{:.1f}' y='{}' width='{:.1f}' height='14' fill='{}'/>\n", left,
                     top + 3, right - left, bar.ratio < 1 ? "#d1782a" : "#2f6fb5") +
         text(right + 5, top + 14, "font-weight='bold'", figure(bar.ratio) + "×");
}

}  // namespace

std::string chart(std::span<const Outcome> outcomes) {
  std::vector<Bar> bars;
  std::string hardware;
  for (const Outcome& outcome : outcomes) {
    const double ratio = outcome.ratio().value_or(0);
    if (selects("auto", outcome.name) || !std::isfinite(ratio) || ratio <= 0) continue;
    bars.push_back({outcome.work, ratio});
    if (hardware.empty()) hardware = outcome.hardware;
  }
  if (bars.empty()) throw ArgumentError("--chart: no case has a ratio to draw");

  const Axis axis = axis_for(bars);
  const int bottom = plot_top + row_height * static_cast<int>(bars.size());
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='Helvetica, Arial, sans-serif' font-size='12' fill='#1f2328'>\n"
      "<rect width='{0}' height='{1}' fill='white'/>\n",
      width, bottom + 32);
  svg += text(20, 28, "font-size='17' font-weight='bold'",
              "plinalg's speed over the vendor's best route");
  svg += text(20, 48, "fill='#59636e'", hardware + ". Logarithmic scale; f64 unless stated.");
  svg += grid(axis, bottom);
  int top = plot_top;
  for (const Bar& bar : bars) {
    svg += draw(bar, axis, top);
    top += row_height;
  }
  return svg + "</svg>\n";
}

}  // namespace plinalg::bench
