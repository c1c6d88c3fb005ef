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

}  // namespace

std::vector<ObjectIndex> selected_rows(const PlannedWindow& window, const TraceLayout& layout) {
  const ViewWindow& definition = window.definition;
  const ObjectIndex count = layout.count(window.level);
  std::vector<bool> is_selected(count, true);
  for (const RowChoice& choice : definition.rows) {
    if (choice.level != window.level) continue;
    std::size_t place = 0;
    for (const ObjectIndex object : objects_of_choice(choice, layout))
      is_selected[object] = choice.is_selected[place++];
  }
  std::vector<ObjectIndex> rows;
  for (ObjectIndex row = std::min(definition.first_row, count - 1);
       row <= std::min(definition.last_row, count - 1); ++row) {
    if (is_selected[row]) rows.push_back(row);
  }
  return rows;
}

std::vector<ObjectIndex> histogram_rows(const ViewPlan& plan, const TraceLayout& layout) {
  if (!plan.histogram()->rows) return selected_rows(plan.window(), layout);
  std::vector<ObjectIndex> rows = *plan.histogram()->rows;
  std::erase_if(rows, [&](ObjectIndex row) { return row >= layout.count(plan.window().level); });
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return rows;
}

}  // namespace headroom::views
