#include "bench/trace/events/spans.hpp"

#include "harness/base/algorithms.hpp"

namespace overlap {

SpanSet::SpanSet(std::vector<Span> spans) : before_{0} {
  std::erase_if(spans, [](const Span& span) { return span.length() <= 0; });
  spans_ = union_of(std::move(spans), &Span::begin, &Span::end);
  for (const Span& span : spans_) before_.push_back(before_.back() + span.length());
}

Ns SpanSet::length_until(Ns time) const {
  const auto next = std::ranges::upper_bound(spans_, time, {}, &Span::end);
  const Ns whole = before_[static_cast<std::size_t>(next - spans_.begin())];
  return whole + (next != spans_.end() && next->begin < time ? time - next->begin : 0);
}

Ns SpanSet::shared_with(Span span) const {
  return length_until(span.end) - length_until(span.begin);
}

Ns SpanSet::shared_with(const SpanSet& other) const {
  Ns shared = 0;
  for (const Span& span : other.spans_) shared += shared_with(span);
  return shared;
}

bool SpanSet::holds(Ns time) const { return shared_with({time, time + 1}) > 0; }

SpanSet SpanSet::without(const SpanSet& other) const {
  std::vector<Span> left;
  for (Span rest : spans_) {
    auto cut = std::ranges::upper_bound(other.spans_, rest.begin, {}, &Span::end);
    for (; cut != other.spans_.end() && cut->begin < rest.end; ++cut) {
      left.push_back({rest.begin, cut->begin});
      rest.begin = cut->end;
    }
    left.push_back(rest);
  }
  return SpanSet(std::move(left));
}

std::vector<double> shares_us(const std::vector<SpanSet>& sets) {
  struct Edge {
    Ns time;
    std::size_t set;
    int change;
  };
  std::vector<Edge> edges;
  for (std::size_t set = 0; set < sets.size(); ++set) {
    for (const Span& span : sets[set].spans())
      edges.insert(edges.end(), {{span.begin, set, 1}, {span.end, set, -1}});
  }
  std::ranges::sort(edges, {}, &Edge::time);
  std::vector<double> shares(sets.size());
  double so_far = 0;  // the share of a set that had been open all along
  int open = 0;
  Ns last = 0;
  for (const Edge& edge : edges) {
    if (open > 0) so_far += to_us(edge.time - last) / open;
    shares[edge.set] -= edge.change * so_far;
    open += edge.change;
    last = edge.time;
  }
  return shares;
}

}  // namespace overlap
