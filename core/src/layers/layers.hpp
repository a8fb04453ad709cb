// Trace, check and shadow, which surround a call. A context that has none of them has no `Layers`.
#pragma once

#include "layers/checker.hpp"
#include "layers/shadow.hpp"
#include "layers/tracer.hpp"

namespace plinalg::detail {

class Layers {
 public:
  explicit Layers(Engine& engine);
  Layers(const Layers&) = delete;
  Layers& operator=(const Layers&) = delete;
  ~Layers();

  /// Takes the place of `Engine::dispatch`. The copies that stage a call count as part of it.
  void submit(Request& request, bool internal);
  /// Surrounds the launch of a recorded graph.
  void replay(const std::function<void()>& launch);
  /// See `Checker::admit`.
  void admit(const char* operation, const char* name, const Operand& operand);
  void admit(const Request& request);

  // The engine reports these from within a call, twice for a batch that it splits.
  void routed(const backend::Call& call, const Need& need, const Route& route);
  /// `request` has the operands that the backend saw.
  void ran(const Backend& runner, const Request& request);

 private:
  friend class AllowNonFinite;

  void watch(const Request& request, bool internal);
  [[nodiscard]] bool recording() const { return engine_.arrays().memory().defers_calls(); }
  void wait(const std::string& blamed) const;
  void begin(std::string title, std::string shapes);
  void perform(const std::function<void()>& work);

  Engine& engine_;
  /// Matrices that outlive the context still transfer, so its memory holds this weakly.
  std::shared_ptr<Tracer> tracer_;
  std::unique_ptr<Checker> checker_;
  std::unique_ptr<Shadow> shadow_;
  Label label_;
  bool within_call_ = false;
  bool is_internal_ = false;
  int allowing_non_finite_ = 0;
  /// The backends that have run the current call.
  std::string runners_;
};

}  // namespace plinalg::detail
