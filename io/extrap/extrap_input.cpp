#include "io/extrap/extrap_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/nesting.hpp"
#include "io/text/table_text.hpp"
#include "io/text/user_text.hpp"

namespace headroom {
namespace {

using Point = std::map<std::string, double>;

constexpr std::size_t most_parameters = 100;

/// The repetitions of one metric in one region at one point.
struct Measurement {
  std::size_t line = 0;
  Point point;
  std::string region = "all";
  std::string metric = "time";
  Reals values;
};

/// The first word of a line in lower case; empty for a blank line or a comment.
std::string keyword_of(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  return line.starts_with('#') ? "" : lower_case(line.substr(0, line.find_first_of(" \t")));
}

std::string first_keyword(std::string_view text) {
  for (const std::string_view line : lines_of(text)) {
    if (std::string keyword = keyword_of(line); !keyword.empty()) return keyword;
  }
  return "";
}

/// PARAMETER names; POINTS coordinates; then, under each REGION and METRIC, one DATA line a point.
class TextReader {
 public:
  explicit TextReader(const std::string& file) : file_(file) {}

  std::vector<Measurement> read(std::string_view text) {
    for (const std::string_view line : lines_of(text)) {
      ++next_.line;
      const std::string keyword = keyword_of(line);
      if (keyword.empty()) continue;
      Texts words = words_of(line, keyword == "points" ? " \t()" : " \t");
      words.erase(words.begin());
      read_line(keyword, words);
    }
    end_block();
    return std::move(measurements_);
  }

 private:
  void read_line(const std::string& keyword, const Texts& words) {
    if (words.empty()) fail(fmt::format("expected something after '{}'", printable(keyword.substr(0, 40))));
    if (keyword == "parameter") {
      if (!points_.empty()) fail("expected every PARAMETER before the POINTS");
      parameters_.insert(parameters_.end(), words.begin(), words.end());
      if (parameters_.size() > most_parameters)
        fail(fmt::format("expected {} parameters at most", most_parameters));
    } else if (keyword == "points") {
      add_points(numbers(words));
    } else if (keyword == "region" || keyword == "metric") {
      end_block();
      (keyword == "region" ? next_.region : next_.metric) = fmt::to_string(fmt::join(words, " "));
    } else if (keyword == "data") {
      if (data_lines_ == points_.size())
        fail(fmt::format("more DATA lines than the {} POINTS", points_.size()));
      next_.point = points_[data_lines_++];
      next_.values = numbers(words);
      measurements_.push_back(next_);
    } else {
      fail("expected PARAMETER, POINTS, REGION, METRIC or DATA");
    }
  }

  void add_points(const Reals& coordinates) {
    if (coordinates.size() % parameters_.size() != 0) {
      fail(fmt::format("expected {} coordinates for each point", parameters_.size()));
    }
    for (auto coordinate = coordinates.begin(); coordinate != coordinates.end();) {
      Point& point = points_.emplace_back();
      for (const std::string& parameter : parameters_) point[parameter] = *coordinate++;
    }
  }

  /// With a line missing, nothing tells which point each of the others belongs to.
  void end_block() {
    if (data_lines_ != 0 && data_lines_ != points_.size()) {
      fail(fmt::format("region '{}' ends after {} DATA lines; expected one for each of the {} POINTS",
                       printable(next_.region), data_lines_, points_.size()));
    }
    data_lines_ = 0;
  }

  Reals numbers(const Texts& words) const {
    Reals numbers;
    for (const std::string& word : words) {
      if (is_absent(numbers.emplace_back(parse_number(word)))) {
        fail(fmt::format("expected a number such as 12.5, not '{}'", printable(word.substr(0, 40))));
      }
    }
    return numbers;
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError("{}, line {}: {}", file_, next_.line, problem);
  }

  const std::string& file_;
  Texts parameters_;
  std::vector<Point> points_;
  std::size_t data_lines_ = 0;
  Measurement next_;
  std::vector<Measurement> measurements_;
};

std::vector<Measurement> read_json_lines(const std::string& file, std::string_view text) {
  check_nesting(file, text);
  std::vector<Measurement> measurements;
  Measurement defaults;
  for (const std::string_view line : lines_of(text)) {
    ++defaults.line;
    if (keyword_of(line).empty()) continue;
    try {
      const nlohmann::json object = nlohmann::json::parse(line);
      const nlohmann::json& value = object.at("value");
      measurements.push_back({defaults.line, object.at("params").get<Point>(),
                              object.value("callpath", defaults.region),
                              object.value("metric", defaults.metric),
                              value.is_array() ? value.get<Reals>() : Reals{value.get<double>()}});
    } catch (const nlohmann::json::exception&) {
      throw InputError(
          R"({}, line {}: expected one object a line, such as {{"params": {{"p": 4}}, "value": 12.5}})", file,
          defaults.line);
    }
  }
  return measurements;
}

/// `wanted` if the file has it, or else the only one of `names`.
std::string choose(const std::string& file, const char* option, const std::string& wanted,
                   const std::set<std::string>& names) {
  if (names.contains(wanted)) return wanted;
  if (wanted.empty() && names.size() == 1) return *names.begin();
  throw InputError("{}: choose one of '{}' with --{}", file,
                   printable(fmt::to_string(fmt::join(names, "', '"))), option);
}

std::string choose_metric(const std::string& file, const std::vector<Measurement>& measurements,
                          const std::string& wanted) {
  std::set<std::string> metrics;
  for (const Measurement& measurement : measurements) metrics.insert(measurement.metric);
  const auto time = std::ranges::find(metrics, "time", lower_case);
  return choose(file, "metric", wanted.empty() && time != metrics.end() ? *time : wanted, metrics);
}

/// All the parameters, if none varies.
std::set<std::string> varying_parameters(const std::string& file,
                                         const std::vector<Measurement>& measurements) {
  const Point& first = measurements.front().point;
  std::set<std::string> all;
  std::set<std::string> varying;
  for (const Measurement& measurement : measurements) {
    const auto name_of = &Point::value_type::first;
    if (first.empty() || !std::ranges::equal(measurement.point, first, {}, name_of, name_of)) {
      throw InputError("{}, line {}: expected the same parameters on every line", file, measurement.line);
    }
    for (const auto& [name, value] : measurement.point)
      (value == first.at(name) ? all : varying).insert(name);
  }
  return varying.empty() ? all : varying;
}

}  // namespace

bool is_extrap_input(std::string_view text) {
  const std::string keyword = first_keyword(text);
  const bool is_json = keyword.starts_with('{') || keyword.starts_with("[{") || keyword == "[";
  return is_json || (keyword == "parameter" && lower_case(text).find("points") != text.npos);
}

std::vector<TimingSeries> parse_extrap_input(const std::string& file, std::string_view text,
                                             const ExtrapChoice& choice, Texts& warnings) {
  const std::vector<Measurement> measurements =
      first_keyword(text) == "parameter" ? TextReader(file).read(text) : read_json_lines(file, text);
  if (measurements.empty()) throw InputError("{} has no DATA line", file);
  const std::string metric = choose_metric(file, measurements, choice.metric);
  const std::set<std::string> varying = varying_parameters(file, measurements);
  const std::string parameter = choose(file, "parameter", choice.parameter, varying);

  std::vector<TimingSeries> all_series;
  std::map<std::string, std::size_t> position_of;
  for (const Measurement& measurement : measurements) {
    if (measurement.metric != metric) continue;
    std::string name = measurement.region;
    for (const std::string& other : varying) {
      if (other != parameter) name += fmt::format(" {}={}", other, measurement.point.at(other));
    }
    const auto [entry, is_new] = position_of.emplace(name, all_series.size());
    if (is_new) all_series.push_back({name, choice.kind, {}});
    const double resources = measurement.point.at(parameter);
    for (const double seconds : measurement.values) {
      if (seconds == 0) {
        warnings.push_back(fmt::format("{}, line {}: a time of zero is left out", file, measurement.line));
      } else if (is_plausible_resources(resources) && is_plausible_seconds(seconds)) {
        all_series[entry->second].timings.push_back({resources, seconds});
      } else {
        throw InputError("{}, line {}: expected a time above zero on at least 1 resource, not {} on {}", file,
                         measurement.line, seconds, resources);
      }
    }
  }
  return all_series;
}

}  // namespace headroom
