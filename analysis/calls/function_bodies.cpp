#include "analysis/calls/function_bodies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "analysis/calls/rows.hpp"
#include "analysis/code/source_place.hpp"
#include "analysis/loops/loop_coverage.hpp"
#include "analysis/loops/loop_tables.hpp"

namespace headroom {
namespace {

std::uint64_t period_of(const FunctionBody& body) {
  std::uint64_t period = 0;
  for (const SampledInstruction& instruction : body.instructions) period += instruction.self.period;
  return period;
}

}  // namespace

std::vector<FunctionBody> function_bodies(const SampledRun& run, const InspectedCode& code) {
  std::vector<std::pair<std::uint64_t, FunctionBody>> bodies;
  for (const auto& [key, inspected] : code) {
    std::map<std::uint64_t, SampledInstruction> by_address;
    for (const auto& [address, text] : inspected.instructions) by_address[address].text = text;
    for (const auto& [address, weight] : run.functions.at(key).self_by_address)
      by_address[address].self = weight;
    FunctionBody body{place_of(run, code, key)};
    for (auto& [address, instruction] : by_address) {
      instruction.address = address;
      if (const std::vector<const SourceNode*> source = inspected.source_at(address); !source.empty()) {
        instruction.source_function = source.size() > 1 ? source.back()->function : "";
        instruction.file = source.back()->file;
        instruction.line = source.back()->line;
        instruction.outer_line = source.front()->line;
      }
      body.instructions.push_back(std::move(instruction));
    }
    if (const std::uint64_t period = period_of(body); period > 0)
      bodies.emplace_back(period, std::move(body));
  }
  std::ranges::stable_sort(bodies, std::greater{}, [](const auto& entry) { return entry.first; });
  std::vector<FunctionBody> hottest_first;
  hottest_first.reserve(bodies.size());
  for (auto& [period, body] : bodies) hottest_first.push_back(std::move(body));
  return hottest_first;
}

Table lines_table(const Profile& profile) {
  std::vector<LineRow> rows;
  struct Line {
    const FunctionBody* body = nullptr;
    const SampledInstruction* first = nullptr;
    Weight self;
  };
  std::vector<Line> lines;
  for (const FunctionBody& body : profile.bodies) {
    std::map<std::tuple<unsigned, std::string_view, unsigned>, Line> by_place;
    for (const SampledInstruction& instruction : body.instructions) {
      if (instruction.file.empty()) continue;
      by_place.try_emplace({instruction.outer_line, instruction.file, instruction.line}, &body, &instruction)
          .first->second.self += instruction.self;
    }
    for (const auto& [place, line] : by_place) lines.push_back(line);
  }
  std::ranges::stable_sort(lines, std::greater{}, [](const Line& line) { return line.self.period; });
  const ProfileScale scale(profile);
  for (const auto& [body, first, self] : lines) {
    const auto time = static_cast<double>(self.period);
    if (scale.percent(time) < 0.01) break;
    rows.push_back({.module = body->function.module,
                    .function = body->function.name,
                    .file = first->file,
                    .line = line_or_absent(first->line),
                    .samples = self.samples,
                    .self_s = scale.seconds(time),
                    .self_pct = scale.percent(time),
                    .inlined_function = first->source_function,
                    .outer_line = line_or_absent(first->outer_line),
                    .outer_file = body->function.source.file,
                    .symbol = body->function.symbol});
  }
  return rows;
}

Table instructions_table(const Profile& profile) {
  std::vector<InstructionRow> rows;
  const ProfileScale scale(profile);
  for (int functions_left = 10; const FunctionBody& body : profile.bodies) {
    if (std::ranges::all_of(body.instructions,
                            [](const SampledInstruction& row) { return row.text.empty(); }) ||
        functions_left-- <= 0)
      continue;
    for (const SampledInstruction& row : body.instructions) {
      rows.push_back({.module = body.function.module,
                      .function = body.function.name,
                      .address = fmt::format("{:x}", row.address),
                      .instruction = row.text,
                      .samples = row.self.samples,
                      .self_s = scale.seconds(static_cast<double>(row.self.period)),
                      .source = source_text({"", row.file, row.line}),
                      .inlined_function = row.source_function,
                      .symbol = body.function.symbol,
                      .qualifier = body.function.qualifier});
    }
  }
  return rows;
}

}  // namespace headroom
