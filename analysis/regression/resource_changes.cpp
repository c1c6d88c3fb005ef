#include "analysis/regression/resource_changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/model/events.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/regression/readings.hpp"
#include "analysis/resources/rows.hpp"
#include "analysis/runs/metrics.hpp"

namespace headroom {
namespace {

struct PlaceAmount {
  std::string place;
  std::array<double, 2> amounts{};  ///< in the mean run before, and after

  double change() const { return amounts[1] - amounts[0]; }
};

std::string place_key(const FileRow& file) { return file.path; }
std::string place_text(const FileRow& file) { return "the file " + file.path; }

/// Lines move from build to build, so sites are told apart by their function alone.
std::string place_key(const MpiSiteRow& site) { return site.call + ' ' + site.function; }
std::string place_text(const MpiSiteRow& site) {
  return fmt::format("{}{}{}", site.call, site.function.empty() ? "" : " in " + site.function,
                     site.source.empty() ? "" : " at " + site.source);
}

/// The places with a fifth or more of the change of the sum, the largest first. A place must itself have
/// changed by a tenth.
template <class Row>
std::vector<PlaceAmount> main_places(const RunGroup& before, const RunGroup& after, const auto& amount_of) {
  constexpr std::size_t most_places = 3;
  if (!before.tables->find<Row>() || !after.tables->find<Row>()) return {};
  std::map<std::string, PlaceAmount> by_key;
  for (std::size_t side = 0; const RunGroup* group : {&before, &after}) {
    for (const std::string& run : group->runs) {
      // The longest of several sites comes first, and names them.
      std::vector<Row> rows = group->tables->rows<Row>(run);
      std::ranges::reverse(rows);
      for (const Row& row : rows) {
        PlaceAmount& place = by_key[place_key(row)];
        place.place = place_text(row);
        place.amounts[side] += or_zero(amount_of(row)) / as_real(group->runs.size());
      }
    }
    ++side;
  }
  double whole = 0;
  for (const auto& [key, place] : by_key) whole += place.change();
  std::vector<PlaceAmount> places;
  for (const auto& [key, place] : by_key) {
    if (whole != 0 && place.change() / whole >= 0.2 && std::abs(place.change()) > 0.1 * place.amounts[0])
      places.push_back(place);
  }
  std::ranges::stable_sort(places, std::greater{},
                           [&](const PlaceAmount& own) { return own.change() / whole; });
  places.resize(std::min(places.size(), most_places));
  return places;
}

std::vector<Difference> as_differences(const std::vector<PlaceAmount>& places, std::string_view what,
                                       std::string_view unit) {
  std::vector<Difference> differences;
  differences.reserve(places.size());
  for (const auto& [place, amounts] : places) {
    differences.push_back(
        {fmt::format("{} {}", what, place), amount_text(amounts[0], unit), amount_text(amounts[1], unit)});
  }
  return differences;
}

double file_time_s(const FileRow& file) { return file.time_s; }

double mean_metric(const RunGroup& group, MetricName name) {
  double sum = 0;
  for (const std::string& run : group.runs) sum += metric_value(*group.tables, run, name);
  return sum / as_real(group.runs.size());
}

}  // namespace

std::vector<Difference> resource_differences(const RunGroup& before, const RunGroup& after, double change_s) {
  constexpr double least_change_mb = 5;
  const double ranks = as_real(after.tables->first<RunRow>(after.runs.front()).value_or(RunRow{}).ranks);
  std::vector<PlaceAmount> files = main_places<FileRow>(before, after, file_time_s);
  std::erase_if(files, [&](const PlaceAmount& file) { return !(file.change() / ranks / change_s >= 0.1); });
  std::vector<Difference> differences = as_differences(files, "time in", "s");
  const double old_mb = mean_metric(before, "peak_rss_mb");
  const double new_mb = mean_metric(after, "peak_rss_mb");
  if (std::abs(new_mb - old_mb) > std::max(least_change_mb, 0.1 * old_mb))
    differences.push_back({"peak memory", amount_text(old_mb, "MB"), amount_text(new_mb, "MB")});
  return differences;
}

std::vector<Difference> places_of_metric(const std::string& metric, const RunGroup& before,
                                         const RunGroup& after) {
  const auto in_files = [&](const char* what, const char* unit, const auto& amount_of) {
    return as_differences(main_places<FileRow>(before, after, amount_of), what, unit);
  };
  const auto at_sites = [&](const char* what, const char* unit, const auto& amount_of) {
    const auto in_communication = [&](const MpiSiteRow& site) {
      return role_of_mpi_call(site.call) == RegionRole::start_or_end ? 0 : amount_of(site);
    };
    return as_differences(main_places<MpiSiteRow>(before, after, in_communication), what, unit);
  };
  if (metric == "io_s") return in_files("time in", "s", file_time_s);
  if (metric == "io_read_bytes")
    return in_files("bytes read from", "", [](const FileRow& file) { return as_real(file.read_bytes); });
  if (metric == "io_write_bytes")
    return in_files("bytes written to", "", [](const FileRow& file) { return as_real(file.write_bytes); });
  if (metric == "sent_bytes" || metric == "message_bytes")
    return at_sites("bytes sent by", "", [](const MpiSiteRow& site) { return as_real(site.sent_bytes); });
  if (metric == "messages") {
    return at_sites("calls of", "",
                    [](const MpiSiteRow& site) { return site.sent_bytes > 0 ? as_real(site.calls) : 0; });
  }
  if (metric == mpi_time_name)
    return at_sites("time in", "s", [](const MpiSiteRow& site) { return site.time_s; });
  const MetricDefinition* definition = find_metric(metric);
  if (definition && definition->group == metric_list::mpi_group && definition->unit == "s" &&
      metric != "critical_path_s")
    return at_sites("waiting in", "s", [](const MpiSiteRow& site) { return site.wait_s; });
  return {};
}

}  // namespace headroom
