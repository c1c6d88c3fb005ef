#include "analysis/calls/call_trees.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include "analysis/calls/rows.hpp"
#include "analysis/loops/loop_tables.hpp"

namespace headroom {
namespace {

constexpr std::array<std::string_view, 3> frame_kind_names{"function", "inlined", "loop"};

/// Stacks that share their first frames share nodes. Node 0 is the root, and has no frame.
class FrameTree {
 public:
  struct Node {
    std::uint32_t frame = 0;
    CallStack self;   ///< of the stacks that end here
    CallStack total;  ///< of those that pass through
    std::map<std::uint32_t, std::size_t> children;
  };

  void add(const CallStack& stack, const auto& frames) {
    std::size_t node = 0;
    for (const std::uint32_t frame : frames) {
      const auto [child, is_new] = nodes_[node].children.try_emplace(frame, nodes_.size());
      node = child->second;
      if (is_new) nodes_.push_back({frame});
      nodes_[node].total.add(stack);
    }
    nodes_[node].self.add(stack);
  }

  /// The time below which nodes are left out, so that at most `most` remain.
  double smallest_kept(std::size_t most) const {
    if (nodes_.size() <= most + 1) return 0;
    Reals times(nodes_.size());
    std::ranges::transform(nodes_, times.begin(), [](const Node& node) { return node.total.time; });
    std::ranges::nth_element(times, times.begin() + static_cast<std::ptrdiff_t>(most), std::greater{});
    return std::nextafter(times[most], std::numeric_limits<double>::infinity());
  }

  /// Calls `visit(parent's number, depth, node or nullptr, self, total)` in depth-first order, the largest
  /// child first; it returns the number of the row. Small children are joined into one without a node.
  void walk(double smallest, const auto& visit, std::size_t node = 0, std::int64_t number = -1,
            int depth = 0) const {
    std::vector<const Node*> children;
    for (const auto& [frame, child] : nodes_[node].children) children.push_back(&nodes_[child]);
    std::ranges::stable_sort(children, std::greater{}, [](const Node* child) { return child->total.time; });
    CallStack small;
    for (const Node* child : children) {
      if (child->total.time < smallest) {
        small.add(child->total);
      } else {
        walk(smallest, visit, static_cast<std::size_t>(child - nodes_.data()),
             visit(number, depth, child, child->self, child->total), depth + 1);
      }
    }
    if (small.time > 0) visit(number, depth, nullptr, small, small);
  }

 private:
  std::vector<Node> nodes_{1};
};

class TreeTables {
 public:
  TreeTables(const Profile& profile, const AttributedStacks& attributed)
      : frames_(attributed.frames), stacks_(attributed.stacks), scale_(profile), total_(profile.total()) {}

  Table top_down() const {
    FrameTree tree;
    for (const CallStack& stack : stacks_) tree.add(stack, stack.frames);
    return tree_rows(tree, tree.smallest_kept(20'000));
  }

  Table bottom_up() const {
    FrameTree tree;
    for (const CallStack& stack : stacks_) tree.add(stack, std::views::reverse(stack.frames));
    std::vector<BottomUpRow> rows;
    for (const TopDownRow& node : tree_rows(tree, std::max(tree.smallest_kept(5'000), 1e-4 * total_))) {
      BottomUpRow& row = rows.emplace_back(BottomUpRow{node});
      row.self_s = node.total_s;
      row.self_pct = node.total_pct;
      row.spin_s = node.spin_s;
      row.overhead_s = node.overhead_s;
    }
    return rows;
  }

  Table hotspots() const {
    std::vector<std::uint32_t> ranked;
    std::vector<std::pair<CallStack, CallStack>> self_and_total(frames_.size());
    for (const CallStack& stack : stacks_) {
      self_and_total[stack.frames.back()].first.add(stack);
      for (const std::uint32_t frame : std::set(stack.frames.begin(), stack.frames.end()))
        self_and_total[frame].second.add(stack);
    }
    for (std::uint32_t frame = 0; frame < frames_.size(); ++frame) {
      if (self_and_total[frame].second.time > 0) ranked.push_back(frame);
    }
    std::ranges::stable_sort(ranked, std::greater{}, [&](std::uint32_t frame) {
      return std::pair(self_and_total[frame].first.time, self_and_total[frame].second.time);
    });
    std::vector<HotspotRow> rows;
    rows.reserve(ranked.size());
    for (const std::uint32_t frame : ranked)
      rows.push_back({frame_label(&frames_[frame]),
                      frame_times(self_and_total[frame].first, self_and_total[frame].second)});
    return rows;
  }

  Table calls() const {
    std::map<std::pair<std::uint32_t, std::uint32_t>, double> time_of_call;
    for (const CallStack& stack : stacks_) {
      std::set<std::pair<std::uint32_t, std::uint32_t>> calls;
      for (std::size_t depth = 1; depth < stack.frames.size(); ++depth)
        calls.emplace(stack.frames[depth - 1], stack.frames[depth]);
      for (const auto& call : calls) time_of_call[call] += stack.time;
    }
    std::vector<std::pair<std::pair<std::uint32_t, std::uint32_t>, double>> calls(time_of_call.begin(),
                                                                                  time_of_call.end());
    std::ranges::stable_sort(calls, std::greater{}, [](const auto& call) { return call.second; });
    std::vector<CallRow> rows;
    for (const auto& [call, time] : calls | std::views::take(20'000)) {
      const StackFrame& caller = frames_[call.first];
      const StackFrame& callee = frames_[call.second];
      rows.push_back({.caller = caller.name,
                      .callee = callee.name,
                      .total_s = scale_.seconds(time),
                      .total_pct = scale_.percent(time),
                      .caller_module = caller.module,
                      .callee_module = callee.module});
    }
    return rows;
  }

  Table heaviest_stacks() const {
    std::vector<const CallStack*> heaviest(stacks_.size());
    std::ranges::transform(stacks_, heaviest.begin(), [](const CallStack& stack) { return &stack; });
    std::ranges::stable_sort(heaviest, std::greater{}, &CallStack::time);
    std::vector<StackRow> rows;
    for (const CallStack* stack : heaviest | std::views::take(200)) {
      std::vector<std::string_view> callers;
      for (std::size_t depth = stack->frames.size() - 1; depth-- > 0;)
        callers.push_back(frames_[stack->frames[depth]].name);
      const StackFrame& leaf = frames_[stack->frames.back()];
      rows.push_back({.function = leaf.name,
                      .module = leaf.module,
                      .self_s = scale_.seconds(stack->time),
                      .self_pct = scale_.percent(stack->time),
                      .callers = fmt::format("{}", fmt::join(callers, " <- "))});
    }
    return rows;
  }

 private:
  static FrameLabel frame_label(const StackFrame* frame) {
    if (!frame) return {.function = "[others]"};
    return {.function = frame->name,
            .module = frame->module,
            .kind = std::string(frame_kind_names[static_cast<std::size_t>(frame->kind)]),
            .category = std::string(category_names[index_of(frame->category)])};
  }

  FrameTimes frame_times(const CallStack& self, const CallStack& total) const {
    return {.self_s = scale_.seconds(self.time),
            .self_pct = scale_.percent(self.time),
            .total_s = scale_.seconds(total.time),
            .total_pct = scale_.percent(total.time),
            .spin_s = scale_.seconds(total.spin),
            .overhead_s = scale_.seconds(total.overhead),
            .stack_samples = self.samples};
  }

  std::vector<TopDownRow> tree_rows(const FrameTree& tree, double smallest) const {
    std::vector<TopDownRow> rows;
    tree.walk(smallest, [&](std::int64_t parent, int depth, const FrameTree::Node* node,
                            const CallStack& self, const CallStack& total) {
      const std::int64_t number = std::ssize(rows);
      rows.push_back({{frame_label(node ? &frames_[node->frame] : nullptr), number, parent, depth},
                      frame_times(self, total)});
      return number;
    });
    return rows;
  }

  const std::vector<StackFrame>& frames_;
  const std::vector<CallStack>& stacks_;
  ProfileScale scale_;
  double total_;
};

}  // namespace

std::vector<Table> call_tree_tables(const Profile& profile, const AttributedStacks& attributed) {
  const TreeTables tables(profile, attributed);
  return {tables.top_down(), tables.bottom_up(), tables.hotspots(), tables.calls(), tables.heaviest_stacks()};
}

}  // namespace headroom
