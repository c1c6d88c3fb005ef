#pragma once

#include <string>
#include <vector>

#include "analysis/model/category.hpp"

namespace headroom::report {

/// A call tree as stacked boxes, the callers on top, each as wide as its share of the time.
struct FlameGraph {
  struct Box {
    std::size_t depth = 0;
    double begin_pct = 0;
    double width_pct = 0;
    std::string name;
    std::string hint;
    std::string link;  ///< the id of its function's page
    Category category = Category::others;
  };

  std::vector<Box> boxes;
};

/// The report's script zooms into a box when it is clicked.
std::string flame_graph_html(const FlameGraph& graph);

/// The name and the chart colour of a category, the same all through a report.
std::string_view category_label(Category category);
std::size_t category_colour(Category category);

}  // namespace headroom::report
