#include "analysis/growth/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/schema.hpp"
#include "analysis/base/text.hpp"

namespace headroom {
namespace {

constexpr ColumnGroup subject_columns(
    column<&GrowthSubject::series>("its number in all growth tables"),
    column<&GrowthSubject::kind>("function, mpi_site, mpi (the whole program's) or memory"),
    column<&GrowthSubject::name>("the function, or the MPI call and its place"),
    column<&GrowthSubject::source>("file and lines"),
    column<&GrowthSubject::quantity>("cpu_time, time (of a trace), calls, messages, blocks, bytes or memory"),
    column<&GrowthSubject::unit>("of its values: s, B or MB; absent for a count"),
    column<&GrowthSubject::scope>("whose it is: mean rank, busiest rank, calling rank, root or each rank"));

}  // namespace

const Schema GrowthModelRow::schema = schema_of<GrowthModelRow>(
    "growth_models", "How the work, messages and memory of one rank change with the number of ranks",
    subject_columns, column<&GrowthModelRow::trend>("falls, steady, rises_slowly, grows or unclear"),
    column<&GrowthModelRow::law>("its value on p ranks"),
    column<&GrowthModelRow::misfit_pct>("%", "the root mean square of the law's errors on the runs"));

const Schema GrowthPointRow::schema = schema_of<GrowthPointRow>(
    "growth_points", "The measured values that the growth models were fitted to",
    column<&GrowthPointRow::series>("as in `growth_models`"),
    column<&GrowthPointRow::run>("the configuration's first run"),
    column<&GrowthPointRow::ranks>("of that run"),
    column<&GrowthPointRow::measured>("in the unit of the series; the mean of the repetitions"),
    column<&GrowthPointRow::error>("its standard error from sampling; absent if it was not sampled"));

const Schema GrowthPredictionRow::schema = schema_of<GrowthPredictionRow>(
    "growth_predictions", "The predicted work, messages and memory of one rank", subject_columns,
    column<&GrowthPredictionRow::ranks>("for which it is predicted"),
    column<&GrowthPredictionRow::predicted>("in `unit`; not measured"),
    column<&GrowthPredictionRow::low>("the lower end of the range of the laws that fit the runs"),
    column<&GrowthPredictionRow::high>("the upper end of that range"));

const Schema GrowthFindingRow::schema = schema_of<GrowthFindingRow>(
    "growth_findings", "What will not scale, the most serious first", subject_columns,
    column<&GrowthFindingRow::severity>(
        "serious; unclear if the runs do not tell whether it grows; or small"),
    column<&GrowthFindingRow::time_pct>(
        "%", "in the largest run: a function's share of the computing time, or a site's of the elapsed time"),
    column<&GrowthFindingRow::evidence>("what was measured and predicted"),
    column<&GrowthFindingRow::advice>("what to do next"));

std::string measure_of(const GrowthSubject& subject) {
  const std::string quantity = subject.quantity == "cpu_time" ? "CPU time" : subject.quantity;
  return quantity + (subject.scope == "each rank" ? " on " : " on the ") + subject.scope;
}

std::string growth_amount(double value, std::string_view unit) {
  const auto digits = [](double number) {
    return number >= 999.5 ? fmt::format("{:.0f}", number) : fmt::format("{:.3g}", number);
  };
  if (unit.empty()) return digits(value);
  if (unit == "s") return value > 0 && value < 1 ? digits(1e3 * value) + " ms" : digits(value) + " s";
  double bytes = unit == "MB" ? 1e6 * value : value;
  for (const char* prefix : {"", "k", "M", "G"}) {
    if (bytes < 999.5) return fmt::format("{} {}B", digits(bytes), prefix);
    bytes /= 1000;
  }
  return digits(bytes) + " TB";
}

Texts growth_summary(const Tables& tables) {
  constexpr std::size_t most_named = 3;
  const std::vector<GrowthFindingRow> findings = tables.rows<GrowthFindingRow>();
  const auto of_severity = [&](std::string_view severity) {
    return where(findings, &GrowthFindingRow::severity, severity);
  };
  Texts lines;
  const auto add_names = [&](std::string_view lead, const std::vector<GrowthFindingRow>& rows) {
    if (rows.empty()) return;
    Texts names = texts_of(rows, &GrowthFindingRow::name);
    names.resize(std::min(names.size(), most_named));
    const std::size_t more = rows.size() - names.size();
    lines.push_back(fmt::format("{}: {}{}.", lead, joined(names, ", "),
                                more > 0 ? fmt::format(" and {} more", more) : ""));
  };
  std::vector<GrowthFindingRow> serious = of_severity("serious");
  for (; !serious.empty() && lines.size() < most_named; serious.erase(serious.begin()))
    lines.push_back(fmt::format("Will not scale: {}. {}", serious.front().name, serious.front().evidence));
  add_names("These will not scale either", serious);
  add_names("These runs cannot tell whether the following will scale", of_severity("unclear"));
  return lines;
}

}  // namespace headroom
