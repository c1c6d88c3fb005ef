#include "pipeline/cli/analysis_arguments.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <sstream>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "analysis/threads/rows.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/number_ranges.hpp"
#include "io/text/terminal.hpp"

namespace headroom {
namespace {

template <class Enum>
Enum named_choice(std::string_view option, std::string_view value, std::span<const std::string_view> names) {
  const auto found = enum_named<Enum>(names, lower_case(value));
  if (!found) throw InputError("--{} takes one of {}, not '{}'", option, fmt::join(names, ", "), value);
  return *found;
}

/// Exactly `count` rising numbers from 0 up, separated by commas.
Reals rising_numbers(std::string_view option, const std::string& value, std::size_t count,
                     std::string_view expected) {
  std::string words = value;
  std::ranges::replace(words, ',', ' ');
  std::istringstream text(words);
  Reals numbers(count);
  for (double& number : numbers) text >> number;
  if (std::string rest; !text || text >> rest || numbers.front() < 0 || !std::ranges::is_sorted(numbers))
    throw InputError("--{} takes {}, not '{}'", option, expected, value);
  return numbers;
}

SampleFilter::Ranges ranges_of(const Arguments& arguments, std::string_view option) {
  SampleFilter::Ranges all;
  for (const std::string& list : arguments.values(option)) {
    const SampleFilter::Ranges ranges = number_ranges(list);
    if (ranges.empty()) throw InputError("--{} takes numbers such as 0-3,8, not '{}'", option, list);
    all.insert(all.end(), ranges.begin(), ranges.end());
  }
  return all;
}

HotspotOptions hotspot_options(const Arguments& arguments) {
  HotspotOptions options;
  if (const auto mode = arguments.value("call-stack-mode"))
    options.stack_mode = named_choice<StackMode>("call-stack-mode", *mode, stack_mode_names);
  if (const auto mode = arguments.value("inline-mode"))
    options.shows_inlined =
        named_choice<bool>("inline-mode", *mode, std::array<std::string_view, 2>{"off", "on"});
  if (const auto mode = arguments.value("loop-mode"))
    options.loop_mode = named_choice<LoopMode>("loop-mode", *mode, loop_mode_names);
  if (const auto list = arguments.value("usage-thresholds")) {
    std::ranges::copy(rising_numbers("usage-thresholds", *list, 3,
                                     "three rising shares of the CPUs, such as 0.5,0.85,1.15"),
                      options.thresholds.begin());
    options.overrides_thresholds = true;
  }
  if (const auto list = arguments.value("frame-thresholds")) {
    std::ranges::copy(rising_numbers("frame-thresholds", *list, 2, "two rising frame rates, such as 40,100"),
                      options.frame_thresholds.begin());
  }
  options.cpus = static_cast<int>(std::min<std::int64_t>(arguments.count("cpus").value_or(0), INT32_MAX));
  return options;
}

SampleFilter sample_filter(const Arguments& arguments) {
  SampleFilter filter{ranges_of(arguments, "rank"), ranges_of(arguments, "thread"),
                      arguments.values("module")};
  for (const std::string& name : arguments.values("usage"))
    filter.usage_classes.push_back(named_choice<UsageClass>("usage", name, usage_class_names));
  if (const auto from = arguments.value("from"))
    filter.from_s = rising_numbers("from", *from, 1, "seconds").front();
  if (const auto to = arguments.value("to")) filter.to_s = rising_numbers("to", *to, 1, "seconds").front();
  filter.within = trimmed(arguments.value("within").value_or(""));
  if (arguments.has("within") && filter.within.empty())
    throw InputError("--within takes the name of a function");
  if (filter.to_s <= filter.from_s) throw InputError("--to must be later than --from");
  for (const char* option : {"rank", "thread", "module", "usage", "from", "to"}) {
    for (const std::string& value : arguments.values(option))
      filter.description += fmt::format("{}--{} {}", filter.description.empty() ? "" : " ", option, value);
  }
  return filter;
}

bool takes_option(Importers& importers, const RunInput& input, std::string_view option) {
  return std::ranges::count(words_of(importers.of(input).options(input)), option) > 0;
}

/// Only samples can be filtered. Beside a recording, a store may have been filtered alike, and a trace has no
/// samples to compare. But another tool's profile would be compared as if it were filtered too.
void check_filter(Importers& importers, const std::vector<RunInput>& inputs, const std::string& filter) {
  const auto content_of = [&](const RunInput& input) { return importers.of(input).format().content; };
  const bool has_recording = std::ranges::count(inputs, Content::samples, content_of) > 0;
  std::set<std::string> unfiltered;
  for (const RunInput& input : inputs) {
    if (content_of(input) == Content::samples) continue;
    if (!has_recording || content_of(input) == Content::profile)
      throw InputError("{} selects samples of perf recordings, and {} is {}; leave the option out", filter,
                       input.path,
                       content_of(input) == Content::results ? "a store" : "another tool's result");
    unfiltered.insert(input.path);
  }
  for (const std::string& path : unfiltered) {
    print_message(fmt::format("warning: {} does not apply to {}, which is no recording", filter, path));
  }
}

}  // namespace

AnalysisOptions analysis_options(const Arguments& arguments) {
  return {.search_folders = arguments.values("search"),
          .filter = sample_filter(arguments),
          .view_files = arguments.values("view"),
          .has_thread_rows = wants_thread_rows(arguments),
          .rules_file = arguments.value("rules").value_or(""),
          .cpu = arguments.value("cpu"),
          .target_cpu = arguments.value("target"),
          .hotspots = hotspot_options(arguments),
          .includes_source = !arguments.has("no-source"),
          .is_weak = arguments.has("weak"),
          .predicted_resources = arguments.counts("predict")};
}

bool wants_thread_rows(const Arguments& arguments) {
  const std::string rows = arguments.value("rows").value_or("cpu");
  if (rows != "cpu" && rows != "thread") throw InputError("--rows is cpu or thread, not '{}'", rows);
  return rows == "thread";
}

void check_options_apply(const Arguments& arguments, Importers& importers,
                         const std::vector<RunInput>& inputs) {
  if (const std::string filter = sample_filter(arguments).description; !filter.empty())
    check_filter(importers, inputs, filter);
  for (const RunInput& input : inputs) {
    const Content content = importers.of(input).format().content;
    if (arguments.has("within") && content != Content::samples && content != Content::results)
      throw InputError("--within needs the samples of a recording, and {} is {} input; leave the option out",
                       input.path, input.format);
  }
  constexpr std::string_view reading_options =
      "search cpu target rules call-stack-mode inline-mode loop-mode usage-thresholds frame-thresholds cpus "
      "view rows";
  const auto has_views = [&](const RunInput& input) { return takes_option(importers, input, "view"); };
  if (arguments.has("view") && std::ranges::none_of(inputs, has_views))
    throw InputError(
        "--view needs a trace among the runs; a store keeps only the views that it was made with");
  for (const std::string& option : words_of(reading_options)) {
    if (!arguments.has(option)) continue;
    std::map<std::string, std::string> format_of_path;
    for (const RunInput& input : inputs) {
      if (!takes_option(importers, input, option)) format_of_path[input.path] = input.format;
    }
    if (format_of_path.empty()) continue;
    const auto& [path, format] = *format_of_path.begin();
    const std::size_t others = format_of_path.size() - 1;
    arguments.warn_of_unused({option},
                             fmt::format("{} ({} input){}", path, format,
                                         others > 0 ? fmt::format(", nor to {} more", others) : ""));
  }
}

void check_frames_were_marked(const Arguments& arguments, Importers& importers,
                              const std::vector<RunInput>& inputs, const Tables& tables) {
  const auto takes_frames = [&](const RunInput& input) {
    return takes_option(importers, input, "frame-thresholds");
  };
  if (tables.count<FrameRateRow>() == 0 && std::ranges::any_of(inputs, takes_frames))
    arguments.warn_of_unused({"frame-thresholds"}, "runs that mark no frames");
}

}  // namespace headroom
