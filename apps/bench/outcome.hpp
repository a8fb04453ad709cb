#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

namespace plinalg::bench {

enum class Verdict {
  ok,
  /// Our result was wrong, or another backend ran, or a warm call allocated.
  wrong,
  /// A backend or the vendor's library reported an error.
  failed,
  unavailable,
};

/// One way of doing a case's work with the vendor's libraries.
struct Route {
  std::string name;
  std::optional<double> ms;
  std::string note;
  /// Whether the time is scaled up from a part of the items.
  bool estimated = false;
};

/// What running a case found. A time that was not measured is absent.
struct Outcome {
  std::string name;
  std::string work;
  double must = 0;
  double goal = 0;
  std::string hardware;
  Verdict verdict = Verdict::ok;
  std::string reason;
  std::optional<double> ms;
  std::optional<double> first_ms;
  std::optional<double> floor_ms;
  /// The fastest of the routes that count.
  std::string peer;
  std::optional<double> peer_ms;
  std::vector<Route> routes;
  /// From CSR arrays on the host to our resident sparse matrix.
  std::optional<double> conversion_ms;
  /// For emulated products, the relative errors of plinalg and of the most accurate route.
  std::optional<double> error;
  std::optional<double> peer_error;

  /// Only a case that passed its checks has one.
  [[nodiscard]] std::optional<double> ratio() const {
    if (verdict != Verdict::ok || !ms || !peer_ms) return std::nullopt;
    return *peer_ms / *ms;
  }

  /// The calls whose gain over the peer adds up to the conversion, if there is a gain.
  [[nodiscard]] std::optional<double> repaid_after() const {
    if (!conversion_ms || !ms || !peer_ms || *peer_ms <= *ms) return std::nullopt;
    return std::ceil(*conversion_ms / (*peer_ms - *ms));
  }

  /// The first verdict stands, and the reasons add up.
  void reject(Verdict why, const std::string& cause) {
    if (verdict == Verdict::ok) verdict = why;
    reason += reason.empty() ? cause : "; " + cause;
  }
};

}  // namespace plinalg::bench
