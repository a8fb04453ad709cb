// Outcomes as text.
#pragma once

#include <filesystem>
#include <span>

#include "outcome.hpp"

namespace plinalg::bench {

/// The table for a terminal, a row at a time so that it can grow as cases finish.
std::string table_header();
std::string table_row(const Outcome& outcome, bool with_routes);

/// How near `auto` came to the best backend; empty without such cases.
std::string sweep_summary(std::span<const Outcome> outcomes);

std::string markdown(std::span<const Outcome> outcomes);

/// An SVG of bars for the ratios of every suite but `auto`. Throws `ArgumentError` if there is
/// none.
std::string chart(std::span<const Outcome> outcomes);

std::string to_json_text(const std::vector<Outcome>& outcomes);
/// Throws `FileError`.
std::vector<Outcome> read_json(const std::filesystem::path& path);

/// Three significant digits without an exponent, or a dash.
std::string figure(std::optional<double> value);

}  // namespace plinalg::bench
