#include "pipeline/cli/hotspot_arguments.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <sstream>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/number_ranges.hpp"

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

}  // namespace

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
  if (filter.to_s <= filter.from_s) throw InputError("--to must be later than --from");
  for (const char* option : {"rank", "thread", "module", "usage", "from", "to"}) {
    for (const std::string& value : arguments.values(option))
      filter.description += fmt::format("{}--{} {}", filter.description.empty() ? "" : " ", option, value);
  }
  return filter;
}

}  // namespace headroom
