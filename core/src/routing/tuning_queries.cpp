// What `plinalg tune` asks of a context.
#include "calls/engine.hpp"
#include "routing/corrections.hpp"
#include "routing/transfer_cost.hpp"

namespace plinalg::detail {

std::string tuning_key(Context& context) {
  const Turn turn = context.engine().take_turn();
  const Backend* named = context.engine().router().named();
  if (named == nullptr) throw ArgumentError("tune: the context must name its backend");
  return tuning_key(*named);
}

double untuned_seconds(Context& context, Request request, double link_bytes_per_second) {
  Engine& engine = context.engine();
  const Turn turn = engine.take_turn();
  const Workload workload = engine.check(request).workload;
  normalise(request);
  if (batch_length(request)) request = with_scalars_per_item(request, workload.count);
  const backend::Call call = as_call(request, workload);
  const Route route = engine.router().choose(
      call, {.name = request.caller.name, .least_extent = workload.least_extent});
  if (route.backend->location() == Location::host) return route.offer.seconds;
  return route.offer.seconds +
         transfer_seconds(call, request.slots.data(), link_bytes_per_second, false);
}

}  // namespace plinalg::detail
