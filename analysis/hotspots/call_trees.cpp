#include "analysis/hotspots/call_trees.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include "analysis/hotspots/loop_tables.hpp"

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
    return tree_table("top_down", "The call tree, from the outermost function inwards", "in the node itself",
                      tree, tree.smallest_kept(20'000));
  }

  Table bottom_up() const {
    FrameTree tree;
    for (const CallStack& stack : stacks_) tree.add(stack, std::views::reverse(stack.frames));
    const Table table =
        tree_table("bottom_up", "Each function's own time, split by its callers, their callers, and so on",
                   "of the function at the root, when called through this node", tree,
                   std::max(tree.smallest_kept(5'000), 1e-4 * total_));
    Column spin = *table.find_column("spin_s");
    spin.description = "the part of self_s that is busy waiting";
    return table.with_values("self_s", table.find_column("total_s")->values)
        .with_values("self_pct", table.find_column("total_pct")->values)
        .with_column(std::move(spin))
        .without_columns({"total_s", "total_pct", "stack_samples"});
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
    Table table("hotspots", "Time by frame under the attribution modes; recursion counts once",
                joined(frame_columns(), time_columns("in the frame itself")));
    for (const std::uint32_t frame : ranked)
      table.add_row(joined(frame_cells(&frames_[frame]),
                           time_cells(self_and_total[frame].first, self_and_total[frame].second)));
    return table;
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
    Table table("calls", "Callers and callees; a call counts once in a stack",
                {text_column("caller", "as in `hotspots`"), text_column("callee", "as in `hotspots`"),
                 real_column("total_s", "s", "in the callee and below it, when called from there"),
                 real_column("total_pct", "%", "total_s, as a share of all sampled time"),
                 text_column("caller_module", "its module"), text_column("callee_module", "its module")});
    for (const auto& [call, time] : calls | std::views::take(20'000)) {
      const StackFrame& caller = frames_[call.first];
      const StackFrame& callee = frames_[call.second];
      table.add_row({caller.name, callee.name, scale_.seconds(time), scale_.percent(time), caller.module,
                     callee.module});
    }
    return table;
  }

  Table heaviest_stacks() const {
    std::vector<const CallStack*> heaviest(stacks_.size());
    std::ranges::transform(stacks_, heaviest.begin(), [](const CallStack& stack) { return &stack; });
    std::ranges::stable_sort(heaviest, std::greater{}, &CallStack::time);
    Table table("stacks", "The 200 heaviest call stacks",
                {text_column("function", "the innermost frame"), text_column("module", "its module"),
                 real_column("self_s", "s", "with exactly this stack"),
                 real_column("self_pct", "%", "self_s, as a share of all sampled time"),
                 text_column("callers", "the other frames, innermost first, separated by ' <- '")});
    for (const CallStack* stack : heaviest | std::views::take(200)) {
      std::vector<std::string_view> callers;
      for (std::size_t depth = stack->frames.size() - 1; depth-- > 0;)
        callers.push_back(frames_[stack->frames[depth]].name);
      const StackFrame& leaf = frames_[stack->frames.back()];
      table.add_row({leaf.name, leaf.module, scale_.seconds(stack->time), scale_.percent(stack->time),
                     fmt::format("{}", fmt::join(callers, " <- "))});
    }
    return table;
  }

 private:
  template <class Item>
  static std::vector<Item> joined(std::vector<Item> first, const std::vector<Item>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  static std::vector<Column> frame_columns() {
    return {text_column("function", "or loop; [others] stands for nodes too small to list"),
            text_column("module", "base name of the binary"),
            text_column("kind", "function, inlined or loop"),
            text_column("category", "as in configs/categories.toml")};
  }

  static std::vector<Cell> frame_cells(const StackFrame* frame) {
    if (!frame) return {"[others]", "", "", ""};
    return {frame->name, frame->module, frame_kind_names[static_cast<std::size_t>(frame->kind)],
            category_names[index_of(frame->category)]};
  }

  static std::vector<Column> time_columns(const std::string& self) {
    return {real_column("self_s", "s", self),
            real_column("self_pct", "%", "self_s, as a share of all sampled time"),
            real_column("total_s", "s", "with all below it"),
            real_column("total_pct", "%", "total_s, as a share of all sampled time"),
            real_column("spin_s", "s", "the part of total_s that is busy waiting"),
            real_column("overhead_s", "s", "the part that is a runtime's own work"),
            real_column("stack_samples", "", "the stack samples that self_s rests on")};
  }

  std::vector<Cell> time_cells(const CallStack& self, const CallStack& total) const {
    return {scale_.seconds(self.time),
            scale_.percent(self.time),
            scale_.seconds(total.time),
            scale_.percent(total.time),
            scale_.seconds(total.spin),
            scale_.seconds(total.overhead),
            self.samples};
  }

  Table tree_table(const char* name, const char* description, const char* self_meaning, const FrameTree& tree,
                   double smallest) const {
    const std::vector<Column> place{
        integer_column("node", "", "its number in the run; rows are in depth-first order"),
        integer_column("parent", "", "-1 for none"), integer_column("depth", "", "from 0")};
    Table table(name, description, joined(joined(place, frame_columns()), time_columns(self_meaning)));
    tree.walk(smallest, [&](std::int64_t parent, int depth, const FrameTree::Node* node,
                            const CallStack& self, const CallStack& total) {
      const auto number = static_cast<std::int64_t>(table.size());
      table.add_row(
          joined(joined<Cell>({number, parent, depth}, frame_cells(node ? &frames_[node->frame] : nullptr)),
                 time_cells(self, total)));
      return number;
    });
    return table;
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
