#include "analysis/views/level_functions.hpp"

#include <map>
#include <set>

namespace headroom::views {
namespace {

/// The combination of a list, kept up to date as its items change. The result depends only on the present
/// items, so a sum returns to exactly 0; up to `fan_out` of them are combined from left to right.
template <class Item, auto Combine>
class FoldTree {
 public:
  explicit FoldTree(std::size_t count) : tiers_{std::vector<Item>(count)} {
    while (tiers_.back().size() > 1) tiers_.emplace_back((tiers_.back().size() + fan_out - 1) / fan_out);
  }

  void set(std::size_t index, Item item) {
    tiers_[0][index] = item;
    for (std::size_t tier = 1; tier < tiers_.size(); ++tier) {
      index /= fan_out;
      const std::vector<Item>& below = tiers_[tier - 1];
      const std::size_t end = std::min(below.size(), (index + 1) * fan_out);
      item = below[index * fan_out];
      for (std::size_t other = index * fan_out + 1; other < end; ++other) item = Combine(item, below[other]);
      tiers_[tier][index] = item;
    }
  }

  const Item& result() const { return tiers_.back()[0]; }
  std::size_t size() const { return tiers_[0].size(); }

 private:
  static constexpr std::size_t fan_out = 16;
  std::vector<std::vector<Item>> tiers_;
};

// A tally follows the children's values: Tally(children, parameters), then set(child, value) at each change.

double sum_of_two(double left, double right) { return left + right; }

struct SumTally : FoldTree<double, sum_of_two> {
  SumTally(std::size_t children, const Parameters&) : FoldTree(children) {}
};

/// The sum of the children that the parameters list, from 0.
class ListedSumTally : public SumTally {
 public:
  ListedSumTally(std::size_t children, const Parameters& listed)
      : SumTally(children, listed), weights_(children) {
    for (const double child : listed.list) {
      if (child >= 0 && child < static_cast<double>(children)) weights_[static_cast<std::size_t>(child)] += 1;
    }
  }
  void set(std::size_t child, double value) {
    SumTally::set(child, weights_[child] == 0 ? 0 : weights_[child] * value);
  }

 private:
  Reals weights_;
};

struct ValueSpread {
  double lowest = 0;
  double highest = 0;
  double lowest_after_zero = 0;  ///< of the values after the last 0; 0 if there are none
  bool has_zero = false;
};

ValueSpread spread_of_two(const ValueSpread& left, const ValueSpread& right) {
  const bool forgets_left = right.has_zero || left.lowest_after_zero == 0;
  return {std::min(left.lowest, right.lowest), std::max(left.highest, right.highest),
          forgets_left ? right.lowest_after_zero : std::min(left.lowest_after_zero, right.lowest_after_zero),
          left.has_zero || right.has_zero};
}

struct SpreadTally : FoldTree<ValueSpread, spread_of_two> {
  SpreadTally(std::size_t children, const Parameters&) : FoldTree(children) {}
  void set(std::size_t child, double value) { FoldTree::set(child, {value, value, value, value == 0}); }

  /// Paraver takes a running minimum of 0 for "none yet".
  double minimum() const { return result().lowest < 0 ? result().lowest : result().lowest_after_zero; }
  double common_value() const { return result().lowest == result().highest ? result().lowest : 0; }
};

struct PlainTally {
  PlainTally(std::size_t children, const Parameters&) : values(children) {}
  void set(std::size_t child, double value) { values[last_changed = child] = value; }

  /// From 1; 0 if there is no such child.
  double child(double number) const {
    return number >= 1 && number <= static_cast<double>(values.size())
               ? values[static_cast<std::size_t>(number) - 1]
               : 0;
  }

  Reals values;
  std::size_t last_changed = 0;
};

/// The most frequent value; on a tie, the one that reaches the count first in the children's order.
class ModeTally {
 public:
  ModeTally(std::size_t children, const Parameters&) : values_(children, absent) {}

  void set(std::size_t child, double value) {
    if (!is_absent(values_[child])) change(values_[child], [&](auto& holders) { holders.erase(child); });
    values_[child] = value;
    if (!is_absent(value)) change(value, [&](auto& holders) { holders.insert(child); });
  }
  double result() const { return ranking_.empty() ? absent : values_[ranking_.begin()->second]; }

 private:
  void change(double value, auto edit) {
    std::set<std::size_t>& holders = holders_[value];
    const auto rank = [&] { return std::pair(-std::ssize(holders), *holders.rbegin()); };
    if (!holders.empty()) ranking_.erase(rank());
    edit(holders);
    if (holders.empty()) {
      holders_.erase(value);
    } else {
      ranking_.insert(rank());
    }
  }

  Reals values_;
  std::map<double, std::set<std::size_t>> holders_;
  std::set<std::pair<std::ptrdiff_t, std::size_t>> ranking_;  ///< minus the count, and the last holder
};

/// The children by the end of their present step; on a tie, the one that has waited longest.
class ChildQueue {
 public:
  explicit ChildQueue(std::span<const Steps* const> children)
      : children_(children), places_(children.size()) {
    for (std::size_t child = 0; child < children.size(); ++child) heap_.push_back(waiting(child));
    std::ranges::make_heap(heap_, std::greater{});
  }

  double next_end() const { return heap_.front().end; }

  /// Moves the first child on by a step. Returns it, and its new value.
  std::pair<std::size_t, double> advance() {
    std::ranges::pop_heap(heap_, std::greater{});
    const std::size_t child = heap_.back().child;
    places_[child] = std::min(places_[child] + 1, children_[child]->size() - 1);
    heap_.back() = waiting(child);
    std::ranges::push_heap(heap_, std::greater{});
    return {child, (*children_[child])[places_[child]].value};
  }

 private:
  struct Waiting {
    double end;
    std::uint64_t turn;
    std::size_t child;

    bool operator>(const Waiting& other) const {
      return end != other.end ? end > other.end : turn > other.turn;
    }
  };

  Waiting waiting(std::size_t child) {
    const Steps& steps = *children_[child];
    return {steps[std::min(places_[child] + 1, steps.size() - 1)].begin, turns_++, child};
  }

  std::span<const Steps* const> children_;
  std::vector<std::size_t> places_;
  std::vector<Waiting> heap_;
  std::uint64_t turns_ = 0;
};

/// One step takes at most as many changes as there are children; more at one time make steps of no length.
template <class Tally, class Value>
constexpr decltype(LevelFunction::merge) of_children(Value) {
  return [](std::span<const Steps* const> children, const Parameters& parameters) {
    Tally tally(children.size(), parameters);
    for (std::size_t child = children.size(); child-- > 0;) tally.set(child, children[child]->front().value);
    Steps merged{{0, static_cast<double>(Value{}(tally, parameters))}};
    for (ChildQueue queue(children); merged.back().begin < children[0]->back().begin;) {
      const double time = queue.next_end();
      for (std::size_t left = children.size(); left > 0 && queue.next_end() == time; --left) {
        const auto [child, value] = queue.advance();
        tally.set(child, value);
      }
      merged.push_back({time, static_cast<double>(Value{}(tally, parameters))});
    }
    return merged;
  };
}

}  // namespace

const LevelFunction& level_function(std::string_view name) {
  using P = const Parameters&;
  constexpr ValueKind same = ValueKind::same_as_input;
  constexpr ValueKind number = ValueKind::number;
  // clang-format off
  constexpr auto sum_is_positive = of_children<SumTally>([](auto& t, P) { return t.result() > 0; });
  static constexpr LevelFunction table[]{
    {"Adding",        number, of_children<SumTally>([](auto& t, P) { return t.result(); })},
    {"Average",       number, of_children<SumTally>([](auto& t, P) { return t.result() / double(t.size()); })},
    {"AddingSign",    number, sum_is_positive},
    {"Adding Sign",   number, sum_is_positive},
    {"Add Tasks",     number, of_children<ListedSumTally>([](auto& t, P) { return t.result(); }), {0}},
    {"Maximum",       same,   of_children<SpreadTally>([](auto& t, P) { return std::max(0.0, t.result().highest); })},
    {"Minimum",       same,   of_children<SpreadTally>([](auto& t, P) { return t.minimum(); })},
    {"Activity",      number, of_children<SpreadTally>([](auto& t, P p) { return p.if_listed(t.common_value()); })},
    {"In Activity",   number, of_children<SpreadTally>([](auto& t, P p) { return p.if_listed(t.common_value()) != 0; })},
    {"Mode",          same,   of_children<ModeTally>([](auto& t, P) { return t.result(); })},
    {"Thread i",      same,   of_children<PlainTally>([](auto& t, P p) { return t.child(p.first); })},
    {"Changed value", same,   of_children<PlainTally>([](auto& t, P) { return t.values[t.last_changed]; })},
  };
  // clang-format on
  return entry_named(table, name, "level function");
}

}  // namespace headroom::views
