#include "io/output/output_kind.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "analysis/base/text.hpp"
#include "io/file/input_file.hpp"
#include "io/store/store.hpp"

// Outputs carry no mark, because other tools define half of their formats. They are known by the fixed words
// or the layout with which they start. A writer that changes those must leave the earlier form known here.

namespace headroom {
namespace {

constexpr std::uint64_t searched_head_bytes = 1 << 20;

std::string last_bytes(const InputFile& file, std::uint64_t count) {
  return file.read(file.size() - std::min(file.size(), count), count);
}

/// Without a last line that lacks its end.
Texts whole_lines(std::string_view text) {
  Texts lines = split(text, '\n');
  lines.pop_back();
  return lines;
}

std::string_view text_between(std::string_view text, std::string_view before, std::string_view after) {
  const std::size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find(after));
}

/// The line under the title of one of our documents, in HTML or Markdown; empty for another file.
std::string document_subtitle(const InputFile& file, std::string_view head) {
  if (head.starts_with("<!DOCTYPE html>\n") && contains(head, " · headroom</title><style>") &&
      contains(head, "</style></head>\n<body><nav><b>headroom</b>") &&
      last_bytes(file, 32).ends_with("</script></body></html>\n"))
    return std::string(text_between(head, R"(</h1><p class="muted">)", "</p>"));
  const Texts lines = whole_lines(head);
  const bool has_our_start =
      lines.size() > 4 && lines[0].starts_with("# ") && lines[1].empty() && lines[3].empty();
  return has_our_start ? lines[2] : "";
}

/// Up to the first " · ", and without a count at the start.
std::string subtitle_words(const std::string& subtitle) {
  const std::string first = subtitle.substr(0, subtitle.find(" · "));
  return first.substr(std::min(first.size(), first.find_first_not_of("0123456789")));
}

bool is_results_report(const InputFile& file, std::string_view head) {
  const std::string words = subtitle_words(document_subtitle(file, head));
  return words == " runs, with r0 as the reference" ||
         (words == "One run" && (head.starts_with('<') || contains(head, "\n## Runs\n\n|")));
}

bool is_trend_report(const InputFile& file, std::string_view head) {
  const std::string subtitle = document_subtitle(file, head);
  return subtitle_words(subtitle) == " series" && contains(subtitle, " · level changes: ");
}

bool is_our_junit(std::string_view head) {
  return head.starts_with("<?xml version=\"1.0\"?>\n<testsuites>\n  <testsuite name=\"headroom check\" ") &&
         head.find("<testsuite ") == head.rfind("<testsuite ");
}

bool is_our_chrome_trace(std::string_view head) {
  constexpr std::string_view start =
      R"({"traceEvents":[{"name":"process_name","ph":"M","pid":1,"args":{"name":")";
  const std::string_view process = head.starts_with(start) ? text_between(head, start, "\"") : "";
  return process == "Timeline" || process == "Tasks, frames and GPU work" ||
         process == "Call tree (CPU time, not in time order)" || head == "{\"traceEvents\":[]}\n";
}

std::optional<double> number_in(std::string_view field) {
  double number = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), number);
  return error == std::errc() && end == field.data() + field.size() ? std::optional(number) : std::nullopt;
}

/// Other tools count samples, or sort their lines by name. Ours weigh microseconds, and walk the call tree
/// with the heaviest callee first.
bool is_our_folded_stacks(std::string_view head) {
  constexpr double least_total = 1000;
  struct OpenFrame {
    std::string name;
    double weight = 0;
    double most_weight = 0;  ///< that of the callee before it
  };
  const Texts lines = whole_lines(head);
  const auto rounding = static_cast<double>(lines.size());
  std::vector<OpenFrame> path;
  double total = 0;
  for (const std::string& line : lines) {
    const std::size_t blank = line.rfind(' ');
    const auto weight = number_in(std::string_view(line).substr(blank + 1));
    if (blank == std::string::npos || !weight) return false;
    const Texts frames = split(line.substr(0, blank), ';');
    std::size_t depth = 0;
    while (depth + 1 < frames.size() && depth < path.size() && path[depth].name == frames[depth]) ++depth;
    // The sum of the smallest callees comes last, under a name in brackets.
    double most_weight =
        depth < path.size() && !frames[depth].starts_with('[') ? path[depth].weight : INFINITY;
    for (path.resize(depth); depth < frames.size(); ++depth, most_weight = INFINITY)
      path.push_back({frames[depth], 0, most_weight});
    for (OpenFrame& frame : path) {
      frame.weight += *weight;
      if (frame.weight > frame.most_weight + rounding) return false;
    }
    total += *weight;
  }
  return total >= least_total;
}

/// Lines of [object,] begin, length and value, in which an object's intervals abut.
bool is_view_timeline(std::string_view head) {
  constexpr std::size_t searched_bytes = 4096;
  constexpr double rounding = 2;
  std::optional<std::string> object;
  double end = 0;
  for (const std::string& line : whole_lines(head.substr(0, searched_bytes))) {
    Texts fields = split(line, '\t');
    if (fields.size() == 3) fields.insert(fields.begin(), "");
    if (fields.size() != 4 || fields[0].find_first_not_of("0123456789.") != std::string::npos) return false;
    const auto begin = number_in(fields[1]);
    const auto length = number_in(fields[2]);
    const auto value = number_in(fields[3]);
    if (!begin || !length || !value) return false;
    if (std::isfinite(*value) && fields[3].find('.') + 3 != fields[3].size()) return false;
    if (object == fields[0] && std::abs(*begin - end) > rounding + 1e-12 * end) return false;
    object = fields[0];
    end = *begin + *length;
  }
  return object.has_value();
}

/// It ends with its totals, whose lines are as long as it is wide.
bool is_view_histogram(const InputFile& file) {
  constexpr std::uint64_t longest_line_bytes = 64 << 20;
  if (last_bytes(file, 3) != "\t\n\n") return false;
  const std::string tail = last_bytes(file, longest_line_bytes);
  return std::string_view(tail).substr(tail.rfind('\n', tail.size() - 3) + 1).starts_with("Avg/Max\t");
}

}  // namespace

std::string_view description_of(OutputKind kind) {
  constexpr std::array<std::string_view, 8> descriptions{
      "a store from 'headroom analyze'",       "a report from 'headroom analyze' or 'headroom report'",
      "a report from 'headroom history'",      "a Markdown summary from 'headroom check'",
      "a JUnit file from 'headroom check'",    "a file of folded stacks from 'headroom export'",
      "a Chrome trace from 'headroom export'", "a timeline or histogram from 'headroom view'"};
  return descriptions.at(static_cast<std::size_t>(kind));
}

bool is_output_of_kind(const std::filesystem::path& path, OutputKind kind) {
  const InputFile file(path);
  const std::string head = file.read(0, searched_head_bytes);
  switch (kind) {
    case OutputKind::store:
      return store_kind_of(path) == StoreKind::results;
    case OutputKind::report:
      return is_results_report(file, head);
    case OutputKind::trends:
      return is_trend_report(file, head);
    case OutputKind::check_summary:
      return head.starts_with("# Performance check: ") &&
             document_subtitle(file, head).starts_with("Total time of each configuration. ");
    case OutputKind::junit:
      return is_our_junit(head);
    case OutputKind::folded_stacks:
      return is_our_folded_stacks(head);
    case OutputKind::chrome_trace:
      return is_our_chrome_trace(head);
    case OutputKind::view:
      return is_view_timeline(head) || is_view_histogram(file);
  }
  return false;
}

}  // namespace headroom
