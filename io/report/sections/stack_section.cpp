#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "analysis/base/text.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/code/source_place.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

std::size_t most_tree_nodes(const ShownRun& shown) {
  return std::min<std::size_t>(600, 1200 / shown.detailed_runs);
}

std::string note_on_nodes(std::size_t shown, std::size_t all, std::string_view table) {
  if (shown == all) return {};
  return fmt::format("These are the {} largest of {} rows; 'headroom show STORE {}' lists all.", shown, all,
                     table);
}

Text frame_name(const ShownRun& shown, const FrameLabel& row) {
  Text name = shown.function(row.function, row.module);
  if (row.kind == "inlined") name.parts = {{" inlined", Style::muted}};
  return name;
}

/// Gives a node's share of the CPU and blocked time together, so that a path that only waits is seen too.
template <class Node>
auto weigher(const std::vector<Node>& nodes, double Node::* seconds, double Node::* pct) {
  const auto both_s = [=](const Node& node) { return or_zero(node.*seconds) + or_zero(node.blocked_s); };
  double all_s = 0;
  for (const Node& node : nodes) all_s += node.depth == 0 ? both_s(node) : 0;
  return [=](const Node& node) { return all_s > 0 ? 100 * both_s(node) / all_s : or_zero(node.*pct); };
}

/// Keeps at most `most` nodes; a node's ancestors are never smaller.
template <class Node>
void keep_largest(std::vector<Node>& nodes, const auto& weight_pct, std::size_t most) {
  double smallest_pct = 0;
  if (nodes.size() > most) {
    Reals shares(nodes.size());
    std::ranges::transform(nodes, shares.begin(), weight_pct);
    std::ranges::nth_element(shares, shares.begin() + static_cast<std::ptrdiff_t>(most), std::greater{});
    smallest_pct = std::max(smallest_pct, std::nextafter(shares[most], 200.0));
  }
  std::erase_if(nodes, [&](const Node& node) { return weight_pct(node) < smallest_pct; });
}

Text seconds_if_any(double seconds) { return seconds_cell(seconds > 0 ? seconds : absent); }

/// A box is as wide as its CPU and blocked time together.
FlameGraph flame_graph(const ShownRun& shown, std::vector<TopDownRow> nodes) {
  const auto width_of_node = weigher<TopDownRow>(nodes, &TopDownRow::total_s, &TopDownRow::total_pct);
  keep_largest(nodes, width_of_node, 2 * most_tree_nodes(shown));
  FlameGraph graph;
  Reals next_begin_pct{0};  // at each depth
  for (const TopDownRow& node : nodes) {
    const auto depth = static_cast<std::size_t>(node.depth);
    const double width_pct = width_of_node(node);
    const double begin_pct = next_begin_pct.at(depth);
    next_begin_pct.resize(depth + 1);
    next_begin_pct[depth] += width_pct;
    next_begin_pct.push_back(begin_pct);
    graph.boxes.push_back({depth, begin_pct, width_pct, brief_name(node.function),
                           fmt::format("{:.1f}% of the CPU time{}: {} ({})", node.total_pct,
                                       node.blocked_s > 0 ? fmt::format(", and blocked for {} s",
                                                                        seconds_cell(node.blocked_s).text)
                                                          : "",
                                       node.function, node.module),
                           shown.places.function(shown.run.run, node.function, node.module),
                           enum_named<Category>(category_names, node.category).value_or(Category::others)});
  }
  return graph;
}

Text frame_heading(const char* title) {
  return heading(title, "In the frame itself: without inlined functions, and with hidden library frames.");
}

/// The nodes with a fifth of the time start unfolded.
Grid top_down_grid(const ShownRun& shown, std::vector<TopDownRow> nodes) {
  const std::size_t all = nodes.size();
  keep_largest(nodes, weigher<TopDownRow>(nodes, &TopDownRow::total_s, &TopDownRow::total_pct),
               most_tree_nodes(shown));
  Grid grid{.title = "Top-down tree",
            .header = {{"Function, and below it its callees"},
                       heading("On this path (%)", "Of the CPU time, with its callees."),
                       heading("On this path (s)"),
                       frame_heading("In its frame (%)"),
                       heading("Blocked (s)", "Of working threads; no part of the CPU time."),
                       heading("Spin (s)"),
                       heading("Overhead (s)"),
                       heading("Mean rank (s)"),
                       heading("Most rank (s)", "Hover over a cell for that rank, and for the least."),
                       {"Module"}},
            .note = note_on_nodes(nodes.size(), all, TopDownRow::schema.name)};
  const bool has_ranks = shown.run.ranks > 1;
  for (const TopDownRow& node : nodes) {
    Text most = seconds_cell(has_ranks ? node.rank_max_s : absent);
    if (has_ranks && node.slowest_rank)
      most.hint =
          fmt::format("rank {}; the least is {}", *node.slowest_rank, seconds_cell(node.rank_min_s).text);
    grid.rows.push_back({frame_name(shown, node),
                         share(node.total_pct),
                         seconds_cell(node.total_s),
                         number(node.self_pct, 1),
                         seconds_if_any(node.blocked_s),
                         seconds_if_any(node.spin_s),
                         seconds_if_any(node.overhead_s),
                         seconds_cell(has_ranks ? node.rank_mean_s : absent),
                         most,
                         {node.module, Style::muted}});
    grid.tree.push_back({static_cast<std::size_t>(node.depth), node.total_pct >= 20});
  }
  return grid;
}

Grid bottom_up_grid(const ShownRun& shown, std::vector<BottomUpRow> nodes) {
  const std::size_t all = nodes.size();
  keep_largest(nodes, weigher(nodes, &BottomUpRow::self_s, &BottomUpRow::self_pct), most_tree_nodes(shown));
  Grid grid{.title = "Bottom-up tree",
            .header = {{"Function, and below it its callers"},
                       frame_heading("In its frame (%)"),
                       frame_heading("In its frame (s)"),
                       heading("Blocked (s)", "Of working threads; no part of the CPU time."),
                       heading("Spin (s)"),
                       heading("Overhead (s)"),
                       {"Module"}},
            .note = note_on_nodes(nodes.size(), all, BottomUpRow::schema.name)};
  for (const BottomUpRow& node : nodes) {
    grid.rows.push_back({frame_name(shown, node),
                         share(node.self_pct),
                         seconds_cell(node.self_s),
                         seconds_if_any(node.blocked_s),
                         seconds_if_any(node.spin_s),
                         seconds_if_any(node.overhead_s),
                         {node.module, Style::muted}});
    grid.tree.push_back({static_cast<std::size_t>(node.depth)});
  }
  return grid;
}

}  // namespace

Section top_down_section(const ShownRun& shown) {
  const std::vector<TopDownRow> nodes = shown.rows<TopDownRow>();
  if (nodes.empty()) return {};
  const std::string stacks = summary_value(shown.tables, shown.run.run, "call_stacks");
  const std::string about =
      fmt::format("Call stacks: {}. Attribution: {}.", stacks.empty() ? "as the source gives them" : stacks,
                  summary_value(shown.tables, shown.run.run, "attribution"));
  const FlameGraph graph = flame_graph(shown, nodes);
  const std::string left_out =
      graph.boxes.size() == nodes.size()
          ? ""
          : fmt::format(" The graph has the {} largest of {} boxes.", graph.boxes.size(), nodes.size());
  return {"top-down",
          "Call tree",
          {remark("Callers stand above their callees, and a box is as wide as its CPU and blocked time." +
                      left_out,
                  "Click a box to zoom in, and again for its function's page."),
           graph, top_down_grid(shown, nodes), remark(about)}};
}

Section bottom_up_section(const ShownRun& shown) {
  const ShownRun brief = shown.with_room(20);
  const Grid stacks =
      brief.grid("Heaviest stacks", shown.rows<StackRow>(),
                 {heading("Time (%)"), {"Function"}, {"Called from"}}, [&](const StackRow& stack) -> Line {
                   return {share(stack.self_pct), shown.function(stack.function, stack.module),
                           callers_cell(stack.callers)};
                 });
  return {
      "bottom-up", "Who calls the hot functions", {bottom_up_grid(shown, shown.rows<BottomUpRow>()), stacks}};
}

}  // namespace headroom::report
