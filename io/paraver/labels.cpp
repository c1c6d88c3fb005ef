#include "io/paraver/labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/paraver/text_cursor.hpp"
#include "io/text/table_text.hpp"

namespace headroom::paraver {
namespace {

constexpr std::uint64_t largest_label_file = 1 << 30;

/// A tab would start a new field in a view's file.
std::string label_from(std::string_view text) {
  std::string label(text);
  std::ranges::replace(label, '\t', ' ');
  return label;
}

/// A .pcf is a list of sections, each opened by a keyword on a line of its own.
class PcfParser {
 public:
  PcfParser(std::filesystem::path path, TraceLabels& labels) : path_(std::move(path)), labels_(labels) {}

  /// False for a line that its section cannot hold.
  bool read_line(std::string_view line) {
    TextCursor text(line);
    if (text.at_end() || text.skip("#") || open_section(text.rest())) return true;
    if ((section_ == Section::types || section_ == Section::values) && text.skip("PRECISION")) {
      return read_precision(text);
    }
    switch (section_) {
      case Section::states:
        return read_label(text, labels_.states);
      case Section::types:
        return read_type(text);
      case Section::values:
        return read_value(text);
      default:
        return true;
    }
  }

  bool found_a_section() const { return section_ != Section::none; }

 private:
  enum class Section { none, states, types, values, other };

  bool open_section(std::string_view keyword) {
    if (keyword.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") != std::string_view::npos) return false;
    if (keyword == "VALUES") {
      open_values();
      return true;
    }
    types_.clear();
    section_ = keyword == "STATES"       ? Section::states
               : keyword == "EVENT_TYPE" ? Section::types
                                         : Section::other;
    return true;
  }

  /// The types of a section share one list, but a type that had values before keeps those too.
  void open_values() {
    section_ = Section::values;
    open_lists_.clear();
    for (TraceLabels::Type* type : types_) {
      const auto [list, is_new] = open_lists_.try_emplace(type->values, labels_.value_lists.size());
      if (is_new) labels_.value_lists.push_back(TraceLabels::ByValue(labels_.value_lists[type->values]));
      type->values = list->second;
      count_copies(is_new ? 1 + labels_.value_lists.back().size() : 1);
    }
  }

  void count_copies(std::size_t count) {
    constexpr std::size_t most_copies = 5'000'000;
    copies_ += count;
    if (copies_ <= most_copies) return;
    throw InputError(
        "{}: its types have so many VALUES sections each that more than {} labels are repeated, the limit; "
        "give each type one section",
        path_.string(), most_copies);
  }

  static bool read_label(TextCursor text, TraceLabels::ByValue& labels) {
    auto value = text.number<std::int64_t>();
    if (!value) value = text.number<std::uint64_t>();
    if (value && !text.at_end()) labels[*value] = label_from(text.rest());
    return value.has_value();
  }

  bool read_type(TextCursor text) {
    text.word();  // its colour
    const auto number = text.number<EventType>();
    if (!number) return false;
    types_.push_back(&labels_.types[*number]);
    types_.back()->label = label_from(text.rest());
    return true;
  }

  bool read_value(TextCursor text) {
    if (open_lists_.size() > 1) count_copies(open_lists_.size() - 1);
    return std::ranges::all_of(
        open_lists_, [&](const auto& list) { return read_label(text, labels_.value_lists[list.second]); });
  }

  bool read_precision(TextCursor text) {
    const auto digits = text.number<std::uint8_t>();
    if (!digits) return false;
    for (TraceLabels::Type* type : types_) type->precision = *digits;
    return true;
  }

  std::filesystem::path path_;
  TraceLabels& labels_;
  std::size_t copies_ = 0;
  Section section_ = Section::none;
  std::vector<TraceLabels::Type*> types_;
  std::map<std::size_t, std::size_t> open_lists_;  ///< a type's earlier list, and the one that replaces it
};

/// A .row is a list of blocks: `LEVEL NAME SIZE N`, then N labels.
class RowParser {
 public:
  explicit RowParser(TraceLabels& labels) : labels_(labels) {}

  bool read_line(std::string_view line) {
    if (trimmed(line).empty() || open_block(TextCursor(line))) return true;
    // Leading blanks are part of the name: ovni aligns its CPUs with them.
    if (names_) names_->push_back(label_from(line.substr(0, line.find_last_not_of(" \t") + 1)));
    return names_ != nullptr;
  }

  bool found_a_section() const { return names_ != nullptr; }

 private:
  bool open_block(TextCursor text) {
    constexpr std::array<std::string_view, trace_level_count> keywords{"THREAD", "TASK", "APPL",  "WORKLOAD",
                                                                       "CPU",    "NODE", "SYSTEM"};
    if (text.word() != "LEVEL") return false;
    const std::string_view name = text.word();
    if (text.word() != "SIZE") return false;
    const auto level =
        std::ranges::find_if(keywords, [&](auto keyword) { return name.starts_with(keyword); });
    names_ = level == keywords.end() ? &unused_ : &labels_.objects[TraceLevel(level - keywords.begin())];
    names_->clear();
    return true;
  }

  TraceLabels& labels_;
  Texts* names_ = nullptr;
  Texts unused_;
};

void parse_side_file(const std::filesystem::path& path, auto parser, Diagnostics& diagnostics) {
  const std::string bytes = read_file(path, largest_label_file);
  std::string_view text = without_byte_order_mark(bytes);
  std::uint64_t skipped = 0;
  std::string first;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (!parser.read_line(line) && skipped++ == 0) {
      first = fmt::format("line {}, '{}'", number, printable(trimmed(line.substr(0, 60))));
    }
  }
  const auto code = path.extension() == ".pcf" ? DiagnosticCode("unread_pcf") : DiagnosticCode("unread_row");
  if (!parser.found_a_section()) {
    diagnostics.add(
        Severity::warning, code,
        fmt::format("{} gives no labels; it is empty, or not plain text with keywords in capitals",
                    path.string()));
  } else if (skipped > 0) {
    diagnostics.add(Severity::warning, code,
                    fmt::format("{}: skipped {} lines that give no label; the first is {}", path.string(),
                                skipped, first),
                    skipped);
  }
}

}  // namespace

std::filesystem::path side_file(std::filesystem::path trace, std::string_view extension) {
  if (trace.extension() == ".gz") trace.replace_extension();
  if (trace.extension() == ".prv") trace.replace_extension();
  return trace += extension;
}

bool has_marked_type(const std::filesystem::path& trace, std::span<const TypeMark> marks) {
  std::error_code ignored;
  if (!std::filesystem::exists(side_file(trace, ".pcf"), ignored)) return false;
  const std::string bytes = read_file(side_file(trace, ".pcf"), largest_label_file);
  const std::string_view text = bytes;
  for (const auto& [part, type] : marks) {
    for (std::size_t at = 0; (at = text.find(part, at)) != text.npos; at = text.find_first_of("\r\n", at)) {
      const std::size_t begin = text.find_last_of("\r\n", at) + 1;
      TextCursor line(text.substr(begin, at - begin));
      line.word();  // its colour
      if (const auto number = line.number<EventType>(); number && type.value_or(*number) == *number)
        return true;
    }
  }
  return false;
}

TraceLabels read_labels(const std::filesystem::path& trace, Diagnostics& diagnostics) {
  TraceLabels labels;
  std::error_code ignored;
  if (const auto pcf = side_file(trace, ".pcf"); std::filesystem::exists(pcf, ignored)) {
    parse_side_file(pcf, PcfParser(pcf, labels), diagnostics);
  } else {
    diagnostics.add(Severity::note, "no_pcf",
                    fmt::format("there is no {}, so states and events have numbers for names", pcf.string()));
  }
  if (const auto row = side_file(trace, ".row"); std::filesystem::exists(row, ignored)) {
    parse_side_file(row, RowParser(labels), diagnostics);
  }
  return labels;
}

}  // namespace headroom::paraver
