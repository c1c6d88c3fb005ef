#include "analysis/views/histogram.hpp"

namespace headroom::views {
namespace {

/// The objects that a choice speaks of; none if the trace lacks any of them.
ObjectRange objects_of_choice(const RowChoice& choice, const TraceLayout& layout) {
  TraceLevel level = is_resource_level(choice.level) ? TraceLevel::node : TraceLevel::application;
  ObjectRange objects = layout.objects(level);
  for (const ObjectIndex parent : choice.parent) {
    if (parent >= objects.size()) return {};
    objects = layout.within(level, objects[parent], level_below(level));
    level = level_below(level);
  }
  if (choice.is_selected.size() > objects.size()) return {};
  return ObjectRange(objects[0], objects[0] + static_cast<ObjectIndex>(choice.is_selected.size()));
}

/// The selected objects within the window's zoom.
std::vector<ObjectIndex> zoomed_rows(const ViewWindow& window, const std::vector<bool>& is_selected) {
  const auto last = static_cast<ObjectIndex>(is_selected.size() - 1);
  std::vector<ObjectIndex> rows;
  for (ObjectIndex row = std::min(window.first_row, last); row <= std::min(window.last_row, last); ++row) {
    if (is_selected[row]) rows.push_back(row);
  }
  return rows;
}

}  // namespace

std::vector<ObjectIndex> selected_rows(const PlannedWindow& window, const TraceLayout& layout) {
  std::vector<bool> is_selected(layout.count(window.level), true);
  for (const RowChoice& choice : window.definition.rows) {
    if (choice.level != window.level) continue;
    std::size_t place = 0;
    for (const ObjectIndex object : objects_of_choice(choice, layout))
      is_selected[object] = choice.is_selected[place++];
  }
  return zoomed_rows(window.definition, is_selected);
}

std::vector<ObjectIndex> histogram_rows(const ViewPlan& plan, const TraceLayout& layout) {
  const auto& listed = plan.histogram()->rows;
  if (!listed) return selected_rows(plan.window(), layout);
  std::vector<bool> is_selected(layout.count(plan.window().level), listed->empty());
  for (const ObjectIndex row : *listed) {
    if (row < is_selected.size()) is_selected[row] = true;
  }
  return zoomed_rows(plan.window().definition, is_selected);
}

}  // namespace headroom::views
