#include "analysis/regression/inlined_parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/base/text.hpp"
#include "analysis/calls/namesakes.hpp"
#include "analysis/code/source_place.hpp"
#include "analysis/regression/readings.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/runs/tidy_name.hpp"

namespace headroom {
namespace {

/// Nobody looks for a change in std::max or in an intrinsic.
bool is_users_function(const std::string& name) {
  return !name.empty() && !name.starts_with("std::") && !name.starts_with("__") && !name.starts_with("_mm");
}

std::string inlined_name(const std::string& function, const std::string& host) {
  return fmt::format("{} (inlined in {})", function, tidy_name(host));
}

struct InlinedTime {
  SecondsPair time;
  std::string source;
};

/// By host, and then by inlined function.
using InlinedTimes = std::map<std::string, std::map<std::string, InlinedTime>>;

void add_inlined_times(const RunGroup& group, double SecondsPair::* side, InlinedTimes& times) {
  for (const std::string& run : group.runs) {
    const double threads = group.tables->first<RunRow>(run).value().resources;
    for (const LineRow& row : inlined_lines(*group.tables, run)) {
      const std::string host = qualified_name(without_clone_suffixes(row.function), row.qualifier);
      InlinedTime& inlined = times[host][row.inlined_function];
      inlined.time.*side += row.self_s / threads / as_real(group.runs.size());
      inlined.source = row.line > 0 ? fmt::format("{}:{:.0f}", base_name(row.file), row.line) : "";
    }
  }
}

bool is_code_of(const TimePart& part, const std::string& function) {
  return (part.kind == PartKind::function || part.kind == PartKind::loop) && part.name == function;
}

/// Empty unless the part is a loop of an inlined function.
std::string inlined_holder(const TimePart& part) {
  if (part.kind != PartKind::loop) return {};
  const std::vector<LoopRow>& loops = part.loops[part.loops[1].empty() ? 0 : 1];
  const std::string holder = loops.empty() ? "" : source_function_name(loops.front().source_function);
  return is_users_function(holder) && holder != source_function_name(loops.front().function) ? holder : "";
}

class InlinedSplitter {
 public:
  InlinedSplitter(std::vector<TimePart>& parts, const SamplingNoise& noise) : parts_(parts), noise_(noise) {}

  void split(const std::string& host, const std::map<std::string, InlinedTime>& functions) {
    SecondsPair whole;
    for (const TimePart& part : parts_) {
      if (is_code_of(part, host)) whole.add(part);
    }
    std::vector<std::pair<std::string, InlinedTime>> chosen;
    for (const auto& [name, inlined] : functions) {
      if (name != host && needs_own_part(name, inlined.time, host, whole)) chosen.emplace_back(name, inlined);
    }
    if (chosen.empty() || whole.before_s + whole.after_s == 0) return;

    // Which of the host's loops held the function is not known, so they become one part with the host.
    TimePart rest = take_parts_of(host);
    for (const auto& [name, inlined] : chosen) {
      const Reals seconds{std::min(inlined.time.before_s, rest.seconds[0]),
                          std::min(inlined.time.after_s, rest.seconds[1])};
      // One build may call what the other has inlined.
      TimePart own = has_part(name) ? take_parts_of(name) : empty_part(inlined_name(name, host));
      if (own.source.empty()) own.source = inlined.source;
      for (std::size_t side = 0; side < 2; ++side) {
        own.seconds[side] += seconds[side];
        rest.seconds[side] -= seconds[side];
      }
      parts_.insert(parts_.end() - 1, std::move(own));
    }
    parts_.insert(parts_.end() - 1, std::move(rest));
  }

 private:
  static TimePart empty_part(const std::string& name) {
    return {.kind = PartKind::function, .name = name, .seconds = {0, 0}, .loops = {{}, {}}};
  }

  bool has_part(const std::string& function) const {
    return std::ranges::any_of(parts_, [&](const TimePart& part) { return is_code_of(part, function); });
  }

  bool needs_own_part(const std::string& name, const SecondsPair& time, const std::string& host,
                      const SecondsPair& whole) const {
    if (!noise_.differs(time)) return false;
    // Its own loop says more.
    for (const TimePart& part : parts_) {
      if (is_code_of(part, host) && inlined_holder(part) == name &&
          (part.seconds[1] - part.seconds[0]) / time.change_s() > 0.5)
        return false;
    }
    // If the host only runs more often, all that is inlined in it takes longer.
    const SecondsPair rest{whole.before_s - time.before_s, whole.after_s - time.after_s};
    return has_part(name) || !(rest.before_s > 0) || !noise_.differs(rest) ||
           noise_.differs(time, rest.after_s / rest.before_s);
  }

  TimePart take_parts_of(const std::string& function) {
    TimePart sum = empty_part(function);
    for (const TimePart& part : parts_) {
      if (!is_code_of(part, function)) continue;
      if (sum.source.empty()) sum.source = part.source;
      sum.module = part.module;
      std::ranges::transform(sum.seconds, part.seconds, sum.seconds.begin(), std::plus{});
    }
    std::erase_if(parts_, [&](const TimePart& part) { return is_code_of(part, function); });
    return sum;
  }

  std::vector<TimePart>& parts_;
  const SamplingNoise& noise_;
};

}  // namespace

std::vector<LineRow> inlined_lines(const Tables& tables, const std::string& run) {
  constexpr std::size_t most_rows = 200;
  std::vector<LineRow> rows;
  std::map<Texts, std::size_t> index_of;
  for (const LineRow& line : tables.rows<LineRow>(run)) {
    if (!is_users_function(line.inlined_function) || !(line.self_s > 0)) continue;
    const auto [known, is_new] = index_of.try_emplace(
        {line.module, line.function, line.qualifier, line.inlined_function}, rows.size());
    if (is_new) {
      rows.push_back(line);
      continue;
    }
    LineRow& row = rows[known->second];
    row.samples += line.samples;
    row.self_s += line.self_s;
    row.self_pct += line.self_pct;
  }
  std::ranges::stable_sort(rows, std::greater{}, &LineRow::self_s);
  rows.resize(std::min(rows.size(), most_rows));
  return rows;
}

void split_off_inlined(std::vector<TimePart>& parts, const RunGroup& before, const RunGroup& after,
                       const SamplingNoise& noise) {
  if (!before.tables->find<LineRow>() || !after.tables->find<LineRow>()) return;
  InlinedTimes times;
  add_inlined_times(before, &SecondsPair::before_s, times);
  add_inlined_times(after, &SecondsPair::after_s, times);
  InlinedSplitter splitter(parts, noise);
  for (const auto& [host, functions] : times) splitter.split(host, functions);
}

std::string innermost_name(const TimePart& part) {
  const std::string holder = inlined_holder(part);
  return holder.empty() ? part.name : inlined_name(holder, part.name);
}

}  // namespace headroom
