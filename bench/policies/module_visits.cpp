#include "bench/policies/module_visits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace overlap {
namespace {

class VisitReader {
 public:
  explicit VisitReader(const Model& model) : model_(model) {
    for (std::size_t layer = 0; layer < model.size(); ++layer) {
      if (applies(model[layer].position)) layer_at_[model[layer].position] = layer;
    }
  }

  /// Like "7", "7+8", "./7:15" or "7&8&9/7:9".
  Visit read(Phase phase, std::size_t layer, const std::string& text) const {
    const std::vector<std::string> sides = split(text, '/');
    Visit visit{
        .phase = phase, .layer = layer, .reduces_together = text.find('&') != std::string::npos};
    if (sides.front() != ".") {
      for (const std::string& position : split(sides.front(), visit.reduces_together ? '&' : '+'))
        visit.parameters.push_back(find(position, layer)->second);
    }
    visit.inside = visit.parameters;
    if (sides.size() == 1) return visit;
    visit.is_leaf = visit.reduces_together;
    visit.inside.clear();
    const std::vector<std::string> ends = split(sides.back(), ':');
    const double last = find(ends.back(), layer)->first;
    for (auto each = find(ends.front(), layer); each != layer_at_.end() && each->first <= last;
         ++each)
      visit.inside.push_back(each->second);
    return visit;
  }

 private:
  using Layers = std::map<double, std::size_t>;

  Layers::const_iterator find(const std::string& position, std::size_t layer) const {
    const auto found = layer_at_.find(parse_number(position));
    if (applies(parse_number(position)) && found != layer_at_.end()) return found;
    throw InputError(
        fmt::format("zero3 needs a gradient for every parameter, and the modules of '{}' use one "
                    "at position {}, which has none",
                    model_[layer].name, position));
  }

  const Model& model_;
  Layers layer_at_;  // by position
};

}  // namespace

std::vector<Visit> visits_of(const Model& model) {
  const VisitReader reader(model);
  std::vector<Visit> visits;
  const auto add = [&](Phase phase, std::size_t layer, const std::string& cell) {
    for (const std::string& text : split(cell, ' ')) {
      if (!text.empty()) visits.push_back(reader.read(phase, layer, text));
    }
  };
  for (std::size_t layer = model.size(); layer-- > 0;)
    add(Phase::forward, layer, model[layer].forward_modules);
  for (std::size_t layer = 0; layer < model.size(); ++layer)
    add(Phase::backward, layer, model[layer].backward_modules);
  return visits;
}

Parameters in_order_of_modules(const Model& model) {
  std::vector<std::pair<std::size_t, double>>
      turns;  // the layer that each waits for, and its place there
  Parameters layers;
  for (std::size_t layer = 0; layer < model.size(); ++layer) {
    turns.emplace_back(layer, model[layer].position);
    if (model[layer].grad_bytes > 0) layers.push_back(layer);
  }
  for (const Visit& visit : visits_of(model)) {
    if (!visit.reduces_together) continue;
    for (const std::size_t layer : visit.parameters)
      turns[layer].first = std::ranges::max(visit.parameters);
  }
  std::ranges::sort(layers, [&](std::size_t a, std::size_t b) { return turns[a] < turns[b]; });
  return layers;
}

}  // namespace overlap
