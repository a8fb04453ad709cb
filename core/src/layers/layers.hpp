// Trace, check and shadow, which surround a call. A context that has none of them has no `Layers`.
#pragma once

#include "layers/checker.hpp"
#include "layers/shadow.hpp"
#include "layers/tracer.hpp"

namespace plinalg::detail {

class Layers {
 public:
  explicit Layers(Engine& engine);

  /// Takes the place of `Engine::dispatch` for the program's calls and the steps of its drivers.
  void submit(const Request& request);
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
  [[nodiscard]] bool recording() const { return engine_.arrays().memory().recording; }
  void wait(const std::string& blamed) const;
  void begin(std::string title, std::string shapes);
  void perform(const std::function<void()>& work);

  Engine& engine_;
  /// Matrices that outlive the context still transfer, so its memory holds this weakly.
  std::shared_ptr<Tracer> tracer_;
  std::optional<Checker> checker_;
  std::optional<Shadow> shadow_;
  Label label_;
  bool within_call_ = false;
  /// The backends that have run the current call.
  std::string runners_;
};

}  // namespace plinalg::detail
