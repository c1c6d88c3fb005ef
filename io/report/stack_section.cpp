#include "io/report/stack_section.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "analysis/model/text.hpp"
#include "io/report/escape.hpp"
#include "io/report/shown_runs.hpp"

namespace headroom::report {
namespace {

/// The largest nodes of a tree, at most `most` and none under 0.1%; a node's ancestors are never smaller.
std::vector<Row> largest_nodes(std::vector<Row> nodes, std::string_view column, std::size_t most) {
  double smallest_pct = 0.1;
  if (Reals shares = reals_of(nodes, column); shares.size() > most) {
    std::ranges::nth_element(shares, shares.begin() + static_cast<std::ptrdiff_t>(most), std::greater{});
    smallest_pct = std::max(smallest_pct, std::nextafter(shares[most], 200.0));
  }
  std::erase_if(nodes, [&](const Row& node) { return !(node.real(column) >= smallest_pct); });
  return nodes;
}

Text frame_name(const Row& row) {
  Text name = code_name(row.text("function"));
  if (row.text("kind") == "inlined") name.text += " (inlined)";
  return name;
}

FlameGraph flame_graph(const std::vector<Row>& top_down) {
  FlameGraph graph;
  Reals next_begin_pct{0};  // at each depth
  for (const Row& node : largest_nodes(top_down, "total_pct", 800)) {
    const auto depth = static_cast<std::size_t>(node.integer("depth"));
    const double begin_pct = next_begin_pct.at(depth);
    next_begin_pct.resize(depth + 1);
    next_begin_pct[depth] += node.real("total_pct");
    next_begin_pct.push_back(begin_pct);
    const auto category = enum_named<Category>(category_names, node.text("category"));
    graph.boxes.push_back({depth, begin_pct, node.real("total_pct"), brief_name(node.text("function")),
                           fmt::format("{:.1f}%, own {:.1f}%: {} ({})", node.real("total_pct"),
                                       node.real("self_pct"), node.text("function"), node.text("module")),
                           category.value_or(Category::others)});
  }
  return graph;
}

/// In a top-down tree, the nodes with a fifth of the time start unfolded.
Grid tree_grid(const std::vector<Row>& nodes, bool is_top_down) {
  const char* size = is_top_down ? "total_pct" : "self_pct";
  Grid grid{
      .header = {{is_top_down ? "Function, and below it its callees" : "Function, and below it its callers"},
                 heading(is_top_down ? "Total (%)" : "Own (%)"),
                 heading(is_top_down ? "Total (s)" : "Own (s)"),
                 heading("Spin (s)"),
                 heading("Overhead (s)")}};
  if (is_top_down) grid.header.push_back(heading("Own (%)"));
  grid.header.push_back({"Module"});
  for (const Row& node : largest_nodes(nodes, size, 300)) {
    Line& line = grid.rows.emplace_back(Line{frame_name(node), share(node.real(size)),
                                             quantity(node.real(is_top_down ? "total_s" : "self_s"), "s"),
                                             quantity(node.real("spin_s"), "s"),
                                             quantity(node.real("overhead_s"), "s")});
    if (is_top_down) line.push_back(share(node.real("self_pct")));
    line.push_back({node.text("module"), Style::muted});
    grid.tree.push_back(
        {static_cast<std::size_t>(node.integer("depth")), is_top_down && node.real(size) >= 20});
  }
  return grid;
}

Grid calls_grid(const Tables& tables, const std::string& run) {
  Grid grid{.header = {{"Function, and below it its callers and callees"},
                       heading("Total (%)"),
                       heading("Total (s)"),
                       heading("Own (%)"),
                       {"Module"}}};
  const std::vector<Row> calls = tables.rows_of_run("calls", run);
  const std::vector<Row> hotspots = tables.rows_of_run("hotspots", run);
  for (const Row& function : hotspots | std::views::take(20)) {
    grid.rows.push_back({frame_name(function),
                         share(function.real("total_pct")),
                         quantity(function.real("total_s"), "s"),
                         share(function.real("self_pct")),
                         {function.text("module"), Style::muted}});
    grid.tree.push_back({0});
    for (const auto& [side, other, lead] :
         {std::array<std::string, 3>{"callee", "caller", "called by "}, {"caller", "callee", "calls "}}) {
      const std::vector<Row> rows =
          where(where(calls, side, function.text("function")), side + "_module", function.text("module"));
      for (const Row& call : rows | std::views::take(5)) {
        Text name = code_name(call.text(other));
        name.text.insert(0, lead);
        grid.rows.push_back({name,
                             share(call.real("total_pct")),
                             quantity(call.real("total_s"), "s"),
                             {},
                             {call.text(other + "_module"), Style::muted}});
        grid.tree.push_back({1});
      }
    }
  }
  return grid;
}

Grid heaviest_grid(const std::vector<Row>& stacks) {
  Grid grid{.header = {heading("Time (%)"), {"Function"}, {"Called from"}}};
  for (const Row& stack : stacks | std::views::take(10))
    grid.rows.push_back({share(stack.real("self_pct")),
                         code_name(stack.text("function")),
                         {shortened(brief_name(stack.text("callers")), 400), Style::code}});
  return grid;
}

}  // namespace

Section stacks_section(const Tables& tables) {
  Section section{"stacks", "Call stacks"};
  const std::vector<Row> runs = shown_runs(tables, "top_down", most_runs_in_charts);
  for (const Row& row : runs) {
    const std::string& run = row.text("run");
    const std::vector<Row> top_down = tables.rows_of_run("top_down", run);
    const std::string stacks = summary_value(tables, run, "call_stacks");
    const std::string about =
        fmt::format("Call stacks: {}. Attribution: {}.", stacks.empty() ? "as the source gives them" : stacks,
                    summary_value(tables, run, "attribution"));
    section.blocks.emplace_back(Fold{
        "stacks-" + run,
        {{run_label(row), Style::strong}},
        {remark(about, "Click a box to zoom in, and again to zoom out."), flame_graph(top_down),
         Fold{"top-down-" + run, {{"Top-down tree"}}, {tree_grid(top_down, true)}},
         Fold{"bottom-up-" + run,
              {{"Bottom-up tree"}},
              {tree_grid(tables.rows_of_run("bottom_up", run), false)}},
         Fold{"calls-" + run, {{"Top hotspots, with callers and callees"}}, {calls_grid(tables, run)}},
         Fold{"heaviest-" + run, {{"Heaviest stacks"}}, {heaviest_grid(tables.rows_of_run("stacks", run))}}},
        &row == &runs.back()});
  }
  return section;
}

}  // namespace headroom::report
