#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/base/text.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/code/source_place.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_tree_nodes = 300;

/// The largest nodes of a tree, at most `most` and none under 0.1%; a node's ancestors are never smaller.
template <class Node>
std::vector<Node> largest_nodes(std::vector<Node> nodes, auto column, std::size_t most) {
  double smallest_pct = 0.1;
  if (Reals shares = reals_of(nodes, column); shares.size() > most) {
    std::ranges::nth_element(shares, shares.begin() + static_cast<std::ptrdiff_t>(most), std::greater{});
    smallest_pct = std::max(smallest_pct, std::nextafter(shares[most], 200.0));
  }
  std::erase_if(nodes, [&](const Node& node) { return !(node.*column >= smallest_pct); });
  return nodes;
}

Text frame_name(const FrameLabel& row) {
  Text name = code_name(row.function);
  if (row.kind == "inlined") name.text += " (inlined)";
  return name;
}

/// Gives the nodes their shares of the CPU and blocked time together. Returns false if none is blocked.
template <class Node>
bool count_blocked_time(std::vector<Node>& nodes, auto seconds, auto pct) {
  double cpu_s = 0;
  double blocked_s = 0;
  for (const Node& node : nodes) {
    cpu_s += node.depth == 0 ? node.*seconds : 0;
    blocked_s += node.depth == 0 ? node.blocked_s : 0;
  }
  if (!(blocked_s > 0.001 * cpu_s)) return false;
  for (Node& node : nodes) {
    node.self_pct = 100 * node.self_s / (cpu_s + blocked_s);
    node.*pct = 100 * (node.*seconds + node.blocked_s) / (cpu_s + blocked_s);
  }
  return true;
}

/// Puts a column before the one at `place`. The rows are those of the grid.
template <class Node>
void add_blocked_column(Grid& grid, const std::vector<Node>& nodes, std::ptrdiff_t place) {
  grid.header.insert(grid.header.begin() + place,
                     heading("Blocked (s)", "Of working threads; the shares include it."));
  for (std::size_t index = 0; Line & line : grid.rows)
    line.insert(line.begin() + place, quantity(nodes[index++].blocked_s, "s"));
}

FlameGraph flame_graph(const std::vector<TopDownRow>& top_down) {
  FlameGraph graph;
  Reals next_begin_pct{0};  // at each depth
  for (const TopDownRow& node : largest_nodes(top_down, &TopDownRow::total_pct, 800)) {
    const auto depth = static_cast<std::size_t>(node.depth);
    const double begin_pct = next_begin_pct.at(depth);
    next_begin_pct.resize(depth + 1);
    next_begin_pct[depth] += node.total_pct;
    next_begin_pct.push_back(begin_pct);
    const auto category = enum_named<Category>(category_names, node.category);
    graph.boxes.push_back(
        {depth, begin_pct, node.total_pct, brief_name(node.function),
         fmt::format("{:.1f}%, own {:.1f}%{}: {} ({})", node.total_pct, node.self_pct,
                     node.blocked_s > 0 ? fmt::format(", blocked for {:.3g} s", node.blocked_s) : "",
                     node.function, node.module),
         category.value_or(Category::others)});
  }
  return graph;
}

/// Whether there are several ranks, and their times are known.
template <class Row>
bool compares_ranks(const RunRow& run, const std::vector<Row>& rows) {
  return run.ranks > 1 && !std::ranges::all_of(rows, is_absent, &Row::rank_max_s);
}

/// Adds four columns before the last, which is the module. The rows are those of the grid.
template <class Row>
void add_rank_columns(Grid& grid, const std::vector<Row>& rows, std::string title) {
  grid.column_groups = {{"", grid.header.size() - 1}, {std::move(title), 4}, {"", 1}};
  grid.header.insert(grid.header.end() - 1, {heading("Least (s)"), heading("Mean (s)"), heading("Most (s)"),
                                             heading("Slowest rank", "The rank that has most.")});
  for (std::size_t index = 0; const Row& row : rows) {
    Line& line = grid.rows[index++];
    line.insert(line.end() - 1, {quantity(row.rank_min_s, "s"), quantity(row.rank_mean_s, "s"),
                                 quantity(row.rank_max_s, "s"), number(as_real(row.slowest_rank), 0)});
  }
}

/// Of many ranks, some evenly spaced ones and each function's slowest.
Chart rank_chart(const std::vector<FunctionRankRow>& rows, const std::vector<FunctionRow>& functions) {
  constexpr std::size_t most_ranks = 48;
  Chart chart{.title = "Own time on each rank", .x_title = "rank", .y_title = "seconds", .is_stacked = true};
  constexpr std::size_t most_functions = 6;
  std::set<std::int64_t> all;
  for (const FunctionRankRow& row : rows) all.insert(row.rank);
  const Integers spaced = evenly_spaced(Integers(all.begin(), all.end()), most_ranks);
  std::set<std::int64_t> ranks(spaced.begin(), spaced.end());
  for (const FunctionRow& function : functions | std::views::take(most_functions)) {
    if (all.contains(*function.slowest_rank)) ranks.insert(*function.slowest_rank);
  }
  for (const std::int64_t rank : ranks) chart.labels.push_back(std::to_string(rank));
  if (ranks.size() < all.size())
    chart.caption = fmt::format("{} of {} ranks: evenly spaced ones, and each function's slowest.",
                                ranks.size(), all.size());
  for (const FunctionRankRow& row : rows | std::views::take(most_functions * all.size())) {
    if (chart.series.empty() || chart.series.back().values.size() == ranks.size()) {
      const bool is_unnamed = row.function.starts_with("0x") || row.function == "[unknown]";
      const std::string name =
          qualified_name(brief_name(row.function), is_unnamed ? "[" + row.module + "]" : row.qualifier);
      chart.series.push_back({shortened(name, 40), Mark::bars, chart.series.size()});
    }
    if (ranks.contains(row.rank)) chart.series.back().values.push_back(row.self_s);
  }
  for (ChartSeries& series : chart.series) series.values.resize(ranks.size(), absent);
  return chart;
}

/// The nodes with a fifth of the time start unfolded.
Grid top_down_grid(const RunRow& run, const std::vector<TopDownRow>& top_down, bool has_blocked) {
  const std::vector<TopDownRow> nodes = largest_nodes(top_down, &TopDownRow::total_pct, most_tree_nodes);
  Grid grid{.header = {{"Function, and below it its callees"},
                       heading("Total (%)"),
                       heading("Total (s)"),
                       heading("Spin (s)"),
                       heading("Overhead (s)"),
                       heading("Own (%)"),
                       {"Module"}}};
  for (const TopDownRow& node : nodes) {
    grid.rows.push_back({frame_name(node),
                         share(node.total_pct),
                         quantity(node.total_s, "s"),
                         quantity(node.spin_s, "s"),
                         quantity(node.overhead_s, "s"),
                         share(node.self_pct),
                         {node.module, Style::muted}});
    grid.tree.push_back({static_cast<std::size_t>(node.depth), node.total_pct >= 20});
  }
  if (has_blocked) add_blocked_column(grid, nodes, 3);
  if (compares_ranks(run, nodes)) add_rank_columns(grid, nodes, "Total time of a rank");
  return grid;
}

Grid bottom_up_grid(std::vector<BottomUpRow> nodes) {
  const bool has_blocked = count_blocked_time(nodes, &BottomUpRow::self_s, &BottomUpRow::self_pct);
  nodes = largest_nodes(std::move(nodes), &BottomUpRow::self_pct, most_tree_nodes);
  Grid grid{.header = {{"Function, and below it its callers"},
                       heading("Own (%)"),
                       heading("Own (s)"),
                       heading("Spin (s)"),
                       heading("Overhead (s)"),
                       {"Module"}}};
  for (const BottomUpRow& node : nodes) {
    grid.rows.push_back({frame_name(node),
                         share(node.self_pct),
                         quantity(node.self_s, "s"),
                         quantity(node.spin_s, "s"),
                         quantity(node.overhead_s, "s"),
                         {node.module, Style::muted}});
    grid.tree.push_back({static_cast<std::size_t>(node.depth)});
  }
  if (has_blocked) add_blocked_column(grid, nodes, 3);
  return grid;
}

Grid calls_grid(const Tables& tables, const std::string& run) {
  Grid grid{.header = {{"Function, and below it its callers and callees"},
                       heading("Total (%)"),
                       heading("Total (s)"),
                       heading("Own (%)"),
                       {"Module"}}};

  const std::vector<HotspotRow> hotspots = tables.rows<HotspotRow>(run);
  for (const HotspotRow& function : hotspots | std::views::take(20)) {
    grid.rows.push_back({frame_name(function),
                         share(function.total_pct),
                         quantity(function.total_s, "s"),
                         share(function.self_pct),
                         {function.module, Style::muted}});
    grid.tree.push_back({0});
    using End = std::pair<std::string CallRow::*, std::string CallRow::*>;  // its function and module
    constexpr End caller{&CallRow::caller, &CallRow::caller_module};
    constexpr End callee{&CallRow::callee, &CallRow::callee_module};
    for (const auto& [side, other, lead] :
         {std::tuple(callee, caller, "called by "), {caller, callee, "calls "}}) {
      const std::vector<CallRow> rows =
          where(tables.rows_where(run, side.first, function.function), side.second, function.module);
      for (const CallRow& call : rows | std::views::take(5)) {
        Text name = code_name(call.*other.first);
        name.text.insert(0, lead);
        grid.rows.push_back({name,
                             share(call.total_pct),
                             quantity(call.total_s, "s"),
                             {},
                             {call.*other.second, Style::muted}});
        grid.tree.push_back({1});
      }
    }
  }
  return grid;
}

Grid heaviest_grid(const std::vector<StackRow>& stacks) {
  Grid grid{.header = {heading("Time (%)"), {"Function"}, {"Called from"}}};
  for (const StackRow& stack : stacks | std::views::take(10))
    grid.rows.push_back({share(stack.self_pct),
                         code_name(stack.function),
                         {shortened(brief_name(stack.callers), 400), Style::code}});
  return grid;
}

}  // namespace

Section rank_balance_section(const Tables& tables) {
  Section section{"rank-balance", "Functions by rank"};
  for (const RunRow& run : shown_runs<FunctionRow>(tables, most_runs_in_charts)) {
    std::vector<FunctionRow> functions = tables.rows<FunctionRow>(run.run);
    std::erase_if(functions, [](const FunctionRow& row) { return !(row.rank_max_s > 0); });
    if (!compares_ranks(run, functions)) continue;
    std::ranges::stable_sort(functions, std::greater{}, &FunctionRow::rank_max_s);
    functions.resize(std::min<std::size_t>(functions.size(), 10));
    Grid grid{.header = {{"Function"}, {"Module"}}};
    for (const FunctionRow& row : functions)
      grid.rows.push_back(
          {code_name(qualified_name(row.function, row.qualifier)), {row.module, Style::muted}});
    add_rank_columns(grid, functions, "Own time of a rank");
    Fold fold{"rank-balance-" + run.run, {{run_label(run), Style::strong}}, {grid}};
    if (const auto rows = tables.rows<FunctionRankRow>(run.run); rows.size() > 1)
      fold.blocks.emplace_back(Charts{{rank_chart(rows, functions)}});
    section.blocks.emplace_back(std::move(fold));
  }
  if (section.blocks.empty()) return section;
  std::get<Fold>(section.blocks.back()).is_open = true;
  section.blocks.insert(
      section.blocks.begin(),
      remark("The functions with the most time on any one rank, summed over its threads. The top-down "
             "tree gives the same for each call path."));
  return section;
}

Section stacks_section(const Tables& tables) {
  Section section{"stacks", "Call stacks"};
  const std::vector<RunRow> runs = shown_runs<TopDownRow>(tables, most_runs_in_charts);
  for (const RunRow& row : runs) {
    const std::string& run = row.run;
    std::vector<TopDownRow> top_down = tables.rows<TopDownRow>(run);
    const bool has_blocked = count_blocked_time(top_down, &TopDownRow::total_s, &TopDownRow::total_pct);
    const std::string stacks = summary_value(tables, run, "call_stacks");
    const std::string about = fmt::format(
        "Call stacks: {}. Attribution: {}.{}", stacks.empty() ? "as the source gives them" : stacks,
        summary_value(tables, run, "attribution"),
        has_blocked ? " The graph and the two trees include the time that working threads were blocked."
                    : "");
    section.blocks.emplace_back(
        Fold{"stacks-" + run,
             {{run_label(row), Style::strong}},
             {remark(about, "Click a box to zoom in, and again to zoom out."), flame_graph(top_down),
              Fold{"top-down-" + run, {{"Top-down tree"}}, {top_down_grid(row, top_down, has_blocked)}},
              Fold{"bottom-up-" + run, {{"Bottom-up tree"}}, {bottom_up_grid(tables.rows<BottomUpRow>(run))}},
              Fold{"calls-" + run, {{"Top hotspots, with callers and callees"}}, {calls_grid(tables, run)}},
              Fold{"heaviest-" + run, {{"Heaviest stacks"}}, {heaviest_grid(tables.rows<StackRow>(run))}}},
             &row == &runs.back()});
  }
  return section;
}

}  // namespace headroom::report
