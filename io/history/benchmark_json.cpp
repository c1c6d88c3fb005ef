#include "io/history/benchmark_json.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/text/nesting.hpp"
#include "io/text/table_text.hpp"

namespace headroom {
namespace {

using Json = nlohmann::json;

/// The library writes NaN and Infinity, which JSON lacks.
std::string with_nulls(std::string_view text) {
  constexpr std::string_view words[] = {"-NaN", "NaN", "-Infinity", "Infinity", "-nan", "nan", "-inf", "inf"};
  std::string json;
  for (bool is_quoted = false; !text.empty();) {
    const auto word =
        is_quoted ? std::end(words)
                  : std::ranges::find_if(words, [&](std::string_view own) { return text.starts_with(own); });
    const bool is_word = word != std::end(words);
    const std::string_view piece = is_word ? *word : text.substr(0, text.front() == '\\' ? 2 : 1);
    if (piece == "\"") is_quoted = !is_quoted;
    json += is_word ? "null" : piece;
    text.remove_prefix(piece.size());
  }
  return json;
}

/// The entries of one benchmark: its repetitions, and what the library made of them.
struct BenchmarkEntries {
  using ByQuantity = std::map<std::string, Reals>;
  ByQuantity repetitions, medians, means;
};

double seconds_of_unit(const std::string& unit) {
  const std::map<std::string, double> seconds{{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  if (!seconds.contains(unit))
    throw InputError("its time_unit is '{}', not ns, us, ms or s", printable(unit));
  return seconds.at(unit);
}

void add_quantities(const Json& entry, BenchmarkEntries::ByQuantity& values) {
  const Texts of_layout{"family_index", "per_family_instance_index",
                        "repetitions",  "repetition_index",
                        "threads",      "iterations"};
  const double unit_s = seconds_of_unit(entry.value("time_unit", "ns"));
  if (entry.contains("real_time") && entry.at("real_time").is_string())
    throw InputError("a real_time is text, and not a number");
  for (const auto& [key, value] : entry.items()) {
    if (!value.is_number() || std::ranges::count(of_layout, key) > 0) continue;
    const bool is_time = key == "real_time" || key == "cpu_time";
    const double number = value.get<double>() * (is_time ? unit_s : 1);
    if ((number > 0 || (number == 0 && !is_time)) && std::isfinite(number)) values[key].push_back(number);
  }
}

/// The name of the benchmark, and of the aggregate if it is one. Old releases tell that only by a suffix.
std::pair<std::string, std::string> names_in(const Json& entry) {
  const auto name = entry.at("name").get<std::string>();
  const std::string stated = entry.value("aggregate_name", "");
  for (const std::string aggregate : {"mean", "median", "stddev", "cv", "BigO", "RMS"}) {
    if (name.ends_with('_' + aggregate) && (stated == aggregate || !entry.contains("run_type")))
      return {name.substr(0, name.size() - aggregate.size() - 1), aggregate};
  }
  return {entry.value("run_name", name), stated};
}

double middle_of(Reals values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::string label_in(const Json& context, const std::string& file) {
  for (const char* key : {"label", "commit", "git_commit", "revision"}) {
    if (context.contains(key) && context.at(key).is_string()) return context.at(key).get<std::string>();
  }
  return std::filesystem::path(file).stem().string();
}

std::vector<DatedValue> values_in(const Json& root, const std::string& file) {
  if (!root.is_object() || !root.contains("benchmarks") || !root.at("benchmarks").is_array())
    throw InputError("it has no list 'benchmarks'");
  Texts order;
  std::map<std::string, BenchmarkEntries> by_name;
  for (const Json& entry : root.at("benchmarks")) {
    const auto [name, aggregate] = names_in(entry);
    if (!aggregate.empty() && aggregate != "median" && aggregate != "mean") continue;
    if (!by_name.contains(name)) order.push_back(name);
    BenchmarkEntries& entries = by_name[name];
    if (entry.value("error_occurred", false) || entry.value("skipped", false)) continue;
    add_quantities(entry, aggregate.empty()       ? entries.repetitions
                          : aggregate == "median" ? entries.medians
                                                  : entries.means);
  }

  const Json context = root.value("context", Json::object());
  const DatedValue common{.date = context.value("date", ""),
                          .label = label_in(context, file),
                          .source = base_name(context.value("executable", "")),
                          .is_of_suite = true};
  if (order.empty()) return {common};
  std::vector<DatedValue> values;
  for (const std::string& name : order) {
    // With only aggregates on display, the repetitions are left out.
    BenchmarkEntries& entries = by_name.at(name);
    entries.repetitions.merge(entries.medians);
    entries.repetitions.merge(entries.means);
    entries.repetitions.try_emplace("real_time");
    for (const auto& [quantity, numbers] : entries.repetitions) {
      const bool is_main = quantity == "real_time";
      DatedValue& value = values.emplace_back(common);
      value.series = {.name = is_main ? name : fmt::format("{} {}", name, quantity),
                      .quantity = quantity,
                      .unit = is_main || quantity == "cpu_time" ? "s" : "",
                      .is_higher_better = quantity.ends_with("_per_second"),
                      .is_optional = !is_main};
      value.value = numbers.empty() ? absent : middle_of(numbers);
    }
  }
  return values;
}

}  // namespace

bool is_benchmark_json(std::string_view text) { return trimmed(text).starts_with('{'); }

std::vector<DatedValue> parse_benchmark_json(const std::string& file, std::string_view text) {
  check_nesting(file, text);
  const auto failure = [&](std::string_view problem) {
    return InputError("{}: expected the JSON that Google Benchmark writes with --benchmark_out, but {}", file,
                      printable(problem.substr(0, 200)));
  };
  try {
    return values_in(Json::parse(with_nulls(text)), file);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw failure(fmt::format("found this: {}", message.substr(message.find(' ') + 1)));
  } catch (const InputError& error) {
    throw failure(error.what());
  }
}

}  // namespace headroom
