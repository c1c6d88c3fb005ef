#include "io/history/series_files.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/csv/series_tables.hpp"
#include "io/file/input_file.hpp"
#include "io/history/benchmark_json.hpp"
#include "io/history/perflog.hpp"
#include "io/text/user_text.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

/// Of a date such as 2026-03-01T02:00:00+01:00. Without an offset, it counts as UTC.
std::optional<std::int64_t> unix_seconds(const std::string& date) {
  for (const char* format : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y/%m/%d-%H:%M:%S"}) {
    std::tm time{};
    const char* rest = ::strptime(date.c_str(), format, &time);
    if (!rest || time.tm_year < 0) continue;
    std::tm zone{};
    ::strptime(rest + std::strspn(rest, ".0123456789"), "%z", &zone);
    return ::timegm(&time) - zone.tm_gmtoff;
  }
  return std::nullopt;
}

/// In the order in which people number files. When its header changes, ReFrame renames test.log to
/// test.log.h0.
std::vector<fs::path> result_files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(folder)) {
    const std::string name = file.path().filename().string();
    if (file.is_regular_file() &&
        (name.ends_with(".json") || name.ends_with(".log") || contains(name, ".log.h")))
      files.push_back(file.path());
  }
  std::ranges::sort(files, [](const fs::path& one, const fs::path& other) {
    return ::strverscmp(one.c_str(), other.c_str()) < 0;
  });
  return files;
}

/// A folder may also hold other logs and other JSON.
bool holds_results(const fs::path& file) {
  const std::string start = InputFile(file).read(0, 1 << 16);
  const std::string_view text = std::string_view(start).substr(start.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  return is_benchmark_json(text) ? contains(text, "\"benchmarks\"") ||
                                       (contains(text, "\"context\"") && contains(text, "\"executable\""))
                                 : is_perflog(text);
}

/// A run that was killed leaves an empty file. That matters only until a later run has written one.
bool ends_in_empty_file(const std::vector<fs::path>& files, Texts& warnings) {
  const fs::path newest =
      std::ranges::max(files, {}, [](const fs::path& file) { return fs::last_write_time(file); });
  const bool is_empty = newest.extension() == ".json" && fs::file_size(newest) == 0;
  if (is_empty) warnings.push_back(fmt::format("the newest file, {}, is empty", newest.string()));
  return is_empty;
}

void sort_by_date(std::vector<DatedValue>& values, Texts& warnings) {
  std::map<std::string, std::optional<std::int64_t>> seconds;
  for (const DatedValue& value : values) {
    if (!seconds.contains(value.date)) seconds[value.date] = unix_seconds(value.date);
  }
  // A test that failed before its job ended has neither a date nor a value.
  std::erase_if(values, [&](const DatedValue& value) {
    return value.date.empty() && !value.is_of_suite && is_absent(value.value);
  });
  const auto undated =
      std::ranges::find_if(values, [&](const DatedValue& value) { return !seconds.at(value.date); });
  if (undated == values.end()) {
    std::ranges::stable_sort(values, {}, [&](const DatedValue& value) { return seconds.at(value.date); });
  } else if (!undated->date.empty()) {
    warnings.push_back(fmt::format(
        "'{:.40}' is no date such as 2026-03-01T02:00:00, so the files' order counts", undated->date));
  }
}

/// Series of one name get their source into it if two sources wrote them during the same time. One source
/// after another is a program that was renamed, or a folder that was moved.
void tell_namesakes_apart(std::vector<DatedValue>& values) {
  std::map<std::string, Texts> sources_in_turn;
  std::set<std::string> shared;
  for (const DatedValue& value : values) {
    Texts& sources = sources_in_turn[value.series.name];
    if (!sources.empty() && sources.back() == value.source) continue;
    if (std::ranges::count(sources, value.source) > 0) {
      shared.insert(value.series.name);
    } else {
      sources.push_back(value.source);
    }
  }
  for (DatedValue& value : values) {
    if (!value.is_empty_night() && shared.contains(value.series.name))
      value.series.name += " of " + value.source;
  }
}

/// A night may take several files, so a series has ended only once another of its source has had two values
/// in later files.
void mark_ended(const std::vector<const DatedValue*>& latest,
                const std::vector<const DatedValue*>& before_latest, std::vector<ValueSeries>& all_series) {
  std::map<std::string, const DatedValue*> passed_in_source;
  for (const DatedValue* value : before_latest) {
    if (value)
      passed_in_source[value->source] = std::max(passed_in_source[value->source], value, std::less{});
  }
  for (std::size_t index = 0; index < all_series.size(); ++index) {
    const DatedValue& last = *latest[index];
    const DatedValue* passed = passed_in_source[last.source];
    all_series[index].has_ended = last.is_of_suite && passed && passed > &last &&
                                  (passed->date != last.date || passed->label != last.label);
  }
}

std::vector<ValueSeries> series_of(const std::vector<DatedValue>& values) {
  std::vector<ValueSeries> all_series;
  std::vector<const DatedValue*> latest;  // these two for each series
  std::vector<const DatedValue*> before_latest;
  std::map<std::string, std::size_t> index_of;
  const auto append = [&](std::size_t index, const DatedValue& value) {
    all_series[index].values.push_back(value.value);
    all_series[index].labels.push_back(value.label);
  };
  for (const DatedValue& value : values) {
    if (value.is_empty_night()) {
      for (std::size_t index = 0; index < all_series.size(); ++index) {
        if (value.source.empty() || latest[index]->source == value.source) append(index, value);
      }
      continue;
    }
    // Values in another unit are not comparable.
    const std::string key = value.series.name + '\n' + value.series.unit;
    const auto same_name = index_of.lower_bound(value.series.name + '\n');
    const bool has_namesake =
        same_name != index_of.end() && same_name->first.starts_with(value.series.name + '\n');
    const auto [known, is_new] = index_of.try_emplace(key, all_series.size());
    const std::size_t index = known->second;
    if (is_new) {
      all_series.push_back(value.series);
      if (has_namesake) all_series.back().name += " in " + value.series.unit;
      latest.push_back(nullptr);
      before_latest.push_back(nullptr);
    }
    append(index, value);
    all_series[index].is_higher_better = value.series.is_higher_better;
    before_latest[index] = std::exchange(latest[index], &value);
  }
  mark_ended(latest, before_latest, all_series);
  return all_series;
}

/// A failed test may log no unit and no limits, and belongs to its series all the same.
void complete_failed_values(std::vector<DatedValue>& values) {
  std::map<std::string, ValueSeries> last_sound;
  for (const DatedValue& value : values) {
    if (!is_absent(value.value)) last_sound.try_emplace(value.series.name, value.series);
  }
  for (DatedValue& value : values) {
    if (!is_absent(value.value)) last_sound[value.series.name] = value.series;
    if (is_absent(value.value) && last_sound.contains(value.series.name))
      value.series = last_sound.at(value.series.name);
  }
}

}  // namespace

std::vector<ValueSeries> read_series_files(const std::vector<fs::path>& paths, Texts& warnings) {
  std::vector<fs::path> files;
  bool is_last_night_empty = false;
  for (const fs::path& path : paths) {
    const std::size_t count = files.size();
    if (!fs::is_directory(path)) {
      files.push_back(path);
      continue;
    }
    const std::vector<fs::path> below = result_files_below(path);
    std::ranges::copy_if(below, std::back_inserter(files), holds_results);
    if (files.size() == count) {
      throw InputError(
          "{} holds no nights; 'headroom check STORE --history DIR' records them. Nor does it hold JSON of "
          "Google Benchmark or perflogs of ReFrame",
          path.string());
    }
    is_last_night_empty = ends_in_empty_file(below, warnings) || is_last_night_empty;
  }

  std::vector<DatedValue> values;
  for (const fs::path& file : files) {
    const std::string text = read_user_text(file);
    if (!is_benchmark_json(text) && !is_perflog(text)) {
      if (files.size() == 1) return parse_values_table(file.string(), text, warnings);
      throw InputError(
          "{} is neither JSON of Google Benchmark nor a perflog of ReFrame; a table is read alone",
          file.string());
    }
    std::ranges::move(is_benchmark_json(text) ? parse_benchmark_json(file.string(), text)
                                              : parse_perflog(file.string(), text),
                      std::back_inserter(values));
  }
  sort_by_date(values, warnings);
  if (std::ranges::all_of(values, &DatedValue::is_empty_night))
    throw InputError("{} holds no results", files.front().string());
  if (is_last_night_empty) values.push_back({.label = "an empty file", .is_of_suite = true});
  tell_namesakes_apart(values);
  complete_failed_values(values);
  return series_of(values);
}

}  // namespace headroom
