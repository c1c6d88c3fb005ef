#include "io/report/render/flame_graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "io/report/render/chart.hpp"
#include "io/report/render/escape.hpp"

namespace headroom::report {

std::string flame_graph_html(const FlameGraph& graph) {
  constexpr std::size_t box_height_px = 19;
  std::string boxes;
  std::size_t depths = 0;
  std::set<Category> categories;
  for (const FlameGraph::Box& box : graph.boxes) {
    depths = std::max(depths, box.depth + 1);
    categories.insert(box.category);
    boxes += fmt::format(
        R"(<a href="#{}" style="top:{}px;--at:{:.3f};--size:{:.3f};--colour:{}" title="{}">{}</a>)",
        html_text(box.link), box.depth * box_height_px, box.begin_pct, box.width_pct,
        colour_of({.colour = category_colour(box.category)}), html_text(shortened(box.hint, 240)),
        html_text(shortened(box.name, 100)));
  }
  std::string legend;
  for (const Category category : categories) {
    legend += fmt::format(R"(<span><i class="box" style="color:{}"></i>{}</span>)",
                          colour_of({.colour = category_colour(category)}), category_label(category));
  }
  return fmt::format(R"(<div class="flame" style="height:{}px">{}</div><div class="legend">{}</div>)",
                     depths * box_height_px, boxes, legend);
}

std::string_view category_label(Category category) {
  constexpr std::array<std::string_view, category_names.size()> labels{
      "program",    "its libraries", "MPI",    "OpenMP", "pthread", "math",
      "GPU driver", "memory",        "string", "I/O",    "system",  "others"};
  return labels[index_of(category)];
}

std::size_t category_colour(Category category) {
  constexpr std::array<std::size_t, category_names.size()> colours{0, 5, 3, 1, 6, 2, 11, 4, 7, 8, 9, grey};
  return colours[index_of(category)];
}

}  // namespace headroom::report
