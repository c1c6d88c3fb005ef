#include "io/paraver/cfg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <initializer_list>
#include <map>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/paraver/text_cursor.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/table_text.hpp"

namespace headroom::paraver {

/// What follows the key on a line of a .cfg. Failures are InputErrors, to which the caller adds the place.
class CfgValue : public TextCursor {
 public:
  using TextCursor::TextCursor;

  [[noreturn]] static void fail(std::string_view expected, std::string_view found) {
    throw InputError("expected {}, found {}", expected,
                     found.empty() ? "nothing" : "'" + printable(found.substr(0, 60)) + "'");
  }

  void expect(std::string_view literal) {
    if (!skip(literal)) fail(fmt::format("'{}'", literal), rest());
  }

  /// Stops at a blank, or where a list goes on: "1,5" and "1x" are not the number 1.
  template <class Number>
  Number required() {
    const std::string_view text = rest();
    const auto value = number<Number>();
    const bool met_blank =
        value && !at_end() && std::isspace(static_cast<unsigned char>(rest().data()[-1])) != 0;
    if (!value || !std::isfinite(static_cast<double>(*value)) ||
        !(at_end() || met_blank || rest().starts_with(", ") || rest().starts_with('}'))) {
      fail(std::is_integral_v<Number> ? "a whole number" : "a number, with a point for decimals", text);
    }
    return *value;
  }
  double real() { return required<double>(); }
  std::uint32_t count() { return required<std::uint32_t>(); }

  /// A window's position in the file, as an index.
  std::size_t window() {
    const std::uint32_t position = count();
    if (position == 0) fail("a window's position, from 1", "0");
    return position - 1;
  }

  /// The index of the next word in `words`, in any letter case.
  std::size_t one_of(std::initializer_list<std::string_view> words) {
    const std::string_view found = word();
    const auto* match = std::ranges::find(words, lower_case(found), lower_case);
    if (match == words.end()) fail(fmt::format("one of {}", fmt::join(words, ", ")), found);
    return static_cast<std::size_t>(match - words.begin());
  }
  bool flag() { return one_of({"true", "false"}) == 0; }

  /// `COUNT NUMBER...`
  Reals counted_reals() {
    Reals values;
    for (std::uint32_t left = count(); left > 0; --left) values.push_back(real());
    return values;
  }

  /// `COUNT "TEXT"...`
  Texts counted_texts() {
    Texts texts;
    for (std::uint32_t left = count(); left > 0; --left) {
      expect("\"");
      texts.emplace_back(until("\""));
    }
    return texts;
  }

  /// `COUNT, { ITEM, ITEM... }`, with a call of `read_item` for each.
  void list(auto read_item) {
    const std::uint32_t items = count();
    expect(",");
    expect("{");
    for (std::uint32_t item = 0; item < items; ++item) {
      if (item > 0) expect(",");
      read_item();
    }
  }
};

namespace {

constexpr std::uint64_t largest_cfg_bytes = 64 << 20;
constexpr std::size_t most_cfg_views = 10'000;
constexpr std::string_view extra_compose_slot = "extratopcompose1";

std::optional<TraceLevel> level_named(std::string_view name) {
  if (name == "ptask") return TraceLevel::application;
  for (std::size_t level = 0; level < trace_level_count; ++level) {
    if (name == level_name(TraceLevel(level))) return TraceLevel(level);
  }
  return std::nullopt;
}

TraceLevel read_level(CfgValue& value) {
  const std::string_view name = value.word();
  const auto level = level_named(lower_case(name));
  if (!level) CfgValue::fail("a level: thread, task, appl, workload, cpu, node or system", name);
  return *level;
}

FunctionChoice* function_in(ViewWindow& window, std::string_view slot) {
  constexpr std::string_view compose_prefix = "compose_";
  if (slot == "topcompose2" || slot == "compose2" || slot == "topcompose") return &window.top_composes[0];
  if (slot == "topcompose1" || slot == "compose1") return &window.top_composes[1];
  const bool is_compose = slot.starts_with(compose_prefix);
  const auto level = level_named(slot.substr(is_compose ? compose_prefix.size() : 0));
  return level ? &(is_compose ? window.composes : window.functions)[*level] : nullptr;
}

FilterChoice* filter_in(ViewWindow& window, std::string_view slot) {
  static const std::map<std::string_view, FilterChoice ViewFilter::*> slots{
      {"evt_type", &ViewFilter::event_type}, {"evt_value", &ViewFilter::event_value},
      {"from_obj", &ViewFilter::sender},     {"to_obj", &ViewFilter::receiver},
      {"tag_msg", &ViewFilter::tag},         {"size_msg", &ViewFilter::size},
      {"bw_msg", &ViewFilter::bandwidth}};
  const auto found = slots.find(slot);
  return found == slots.end() ? nullptr : &(window.filter.*found->second);
}

/// `{ COUNT, { {SLOT, NAME}, ... } }`. In a list of composes, a level stands for its compose.
void read_functions(ViewWindow& window, CfgValue& value, bool are_composes) {
  value.expect("{");
  value.list([&] {
    value.expect("{");
    const std::string slot = lower_case(value.until(","));
    const std::string name(value.until("}"));
    if (slot == extra_compose_slot) {
      window.top_composes.push_back({name});
    } else if (auto* function =
                   function_in(window, are_composes && level_named(slot) ? "compose_" + slot : slot)) {
      *function = {name};
    } else if (auto* filter = filter_in(window, slot)) {
      filter->name = name;
    } else {
      CfgValue::fail("a level, a compose or a filter", slot);
    }
  });
}

/// `SLOT NAME { COUNT, { COUNT NUMBER..., ... } }`. Paraver keeps such lines for functions no longer in use.
void read_parameters(ViewWindow& window, CfgValue& value) {
  const std::string slot = lower_case(value.word());
  const std::string name = lower_case(value.until("{"));
  FunctionChoice* function = function_in(window, slot);
  if (slot == extra_compose_slot) {
    const auto found =
        std::find_if(window.top_composes.begin() + 2, window.top_composes.end(),
                     [&](auto& extra) { return lower_case(extra.name) == name && extra.parameters.empty(); });
    if (found == window.top_composes.end()) return;
    function = &*found;
  }
  if (!function) CfgValue::fail("a level or a compose", slot);
  if (lower_case(function->name) != name) return;
  function->parameters.clear();
  value.list([&] { function->parameters.push_back(value.counted_reals()); });
}

void read_filter_operands(ViewWindow& window, CfgValue& value) {
  constexpr std::string_view label_suffix = "_label";
  std::string slot = lower_case(value.word());
  const bool are_labels = slot.ends_with(label_suffix);
  FilterChoice* filter = filter_in(window, slot.erase(slot.size() - (are_labels ? label_suffix.size() : 0)));
  if (!filter) CfgValue::fail("a filter", slot);
  if (are_labels) {
    std::ranges::move(value.counted_texts(), std::back_inserter(filter->labels));
  } else {
    std::ranges::copy(value.counted_reals(), std::back_inserter(filter->operands));
  }
}

/// `LEVEL { [PARENT, [PARENT,]] COUNT, { FLAG, ... } }`
void read_row_choice(ViewWindow& window, CfgValue& value) {
  RowChoice choice{read_level(value)};
  if (choice.level == TraceLevel::workload || choice.level == TraceLevel::system) return;
  const bool has_one_parent = choice.level == TraceLevel::task || choice.level == TraceLevel::cpu;
  value.expect("{");
  for (int left = choice.level == TraceLevel::thread ? 2 : has_one_parent ? 1 : 0; left > 0; --left) {
    choice.parent.push_back(value.count());
    value.expect(",");
  }
  const std::uint32_t count = value.count();
  value.until("{");
  while (choice.is_selected.size() < count) {
    const std::string flag = lower_case(value.until(",}"));
    if (flag.empty()) CfgValue::fail(fmt::format("{} flags", count), "");
    choice.is_selected.push_back(flag != "0" && flag != "none");
  }
  window.rows.push_back(std::move(choice));
}

void read_colour_mode(ViewWindow& window, CfgValue& value) {
  if (lower_case(value.word()) != "window_in_code_mode") window.is_code_coloured = false;
}

void read_zoom(ViewWindow& window, CfgValue& value) {
  window.first_row = value.count();
  window.last_row = value.count();
}

TimeUnit read_unit(CfgValue& value) {
  return TimeUnit(
      value.one_of({"Nanoseconds", "Microseconds", "Milliseconds", "Seconds", "Minutes", "Hours", "Days"}));
}

template <class View>
using KeyReaders = std::map<std::string_view, void (*)(View&, CfgValue&)>;

// Keys in lower case, without their prefix. All other keys are about drawing.
// clang-format off
const KeyReaders<ViewWindow>& window_keys() {
  using W = ViewWindow;
  using V = CfgValue;
  static const KeyReaders<W> keys{
    {"open",                [](W& w, V& v) { w.is_open = v.flag(); }},
    {"level",               [](W& w, V& v) { w.level = read_level(v); }},
    {"units",               [](W& w, V& v) { w.unit = read_unit(v); }},
    {"begin_time_relative", [](W& w, V& v) { w.begin = {v.real()}; }},
    {"end_time_relative",   [](W& w, V& v) { w.end = {v.real()}; }},
    {"scale_relative",      [](W& w, V& v) { w.end = {v.real()}; }},
    {"begin_time",          [](W& w, V& v) { w.begin = {v.real(), false}; }},
    {"stop_time",           [](W& w, V& v) { w.end = {v.real(), false}; }},
    {"selected_functions",  [](W& w, V& v) { read_functions(w, v, false); }},
    {"compose_functions",   [](W& w, V& v) { read_functions(w, v, true); }},
    {"semantic_module",     read_parameters},
    {"filter_module",       read_filter_operands},
    {"logical_filtered",    [](W& w, V& v) { w.filter.keeps_logical = v.flag(); }},
    {"physical_filtered",   [](W& w, V& v) { w.filter.keeps_physical = v.flag(); }},
    {"intracomms_enabled",  [](W& w, V& v) { w.filter.keeps_within_nodes = v.flag(); }},
    {"intercomms_enabled",  [](W& w, V& v) { w.filter.keeps_between_nodes = v.flag(); }},
    {"comm_fromto",         [](W& w, V& v) { w.filter.needs_sender_and_receiver = v.flag(); }},
    {"comm_tagsize",        [](W& w, V& v) { w.filter.needs_tag_and_size = v.flag(); }},
    {"comm_typeval",        [](W& w, V& v) { w.filter.needs_type_and_value = v.flag(); }},
    {"operation",           [](W& w, V& v) { w.operation = v.rest(); }},
    {"identifiers",         [](W& w, V& v) { for (auto& operand : w.operands) operand.window = v.window(); }},
    {"factors",             [](W& w, V& v) { for (auto& operand : w.operands) operand.factor = v.real(); }},
    {"shifts",              [](W& w, V& v) { for (auto& operand : w.operands) operand.shift = v.required<int>(); }},
    {"noncolor_mode",       [](W& w, V& v) { w.is_code_coloured &= v.flag(); }},
    {"color_mode",          read_colour_mode},
    {"object",              read_row_choice},
    {"zoom_objects",        read_zoom},
  };
  return keys;
}
// clang-format on

void read_histogram_rows(ViewHistogram& histogram, CfgValue& value) {
  histogram.rows.emplace();
  if (lower_case(value.rest()) == "all") return;
  while (!value.at_end()) histogram.rows->push_back(CfgValue(value.until(",")).count());
}

// clang-format off
const KeyReaders<ViewHistogram>& histogram_keys() {
  using H = ViewHistogram;
  using V = CfgValue;
  static const KeyReaders<H> keys{
    {"2d.name:",              [](H& h, V& v) { h.name = v.rest(); }},
    {"2d.controlwindow:",     [](H& h, V& v) { h.columns.window = v.window(); }},
    {"2d.datawindow:",        [](H& h, V& v) { h.data_window = v.window(); }},
    {"2d.statistic:",         [](H& h, V& v) { h.statistic = v.rest(); }},
    {"2d.analysislimits:",    [](H& h, V& v) { h.covers_whole_trace = v.one_of({"Allwindow", "Alltrace", "Region"}) > 0; }},
    {"2d.computeyscale:",     [](H& h, V& v) { h.columns.is_automatic = v.flag(); }},
    {"2d.computeyscalezero:", [](H& h, V& v) { h.may_start_at_zero = v.flag(); }},
    {"2d.minimum:",           [](H& h, V& v) { h.columns.minimum = v.real(); }},
    {"2d.maximum:",           [](H& h, V& v) { h.columns.maximum = v.real(); }},
    {"2d.delta:",             [](H& h, V& v) { h.columns.delta = v.real(); }},
    {"2d.numcolumns:",        [](H& h, V& v) { h.column_count = v.count(); }},
    {"2d.usefixeddelta:",     [](H& h, V& v) { h.has_fixed_delta = v.flag(); }},
    {"2d.usecustomdelta:",    [](H& h, V& v) { h.has_fixed_delta = v.flag(); }},
    {"2d.hidecols:",          [](H& h, V& v) { h.hides_empty_columns = v.flag(); }},
    {"2d.horizvert:",         [](H& h, V& v) { h.is_vertical = v.one_of({"Vertical", "Horizontal"}) == 0; }},
    {"2d.sortcols:",          [](H& h, V& v) { h.sorts_columns = v.flag(); }},
    {"2d.sortcriteria:",      [](H& h, V& v) { h.sort_criterion = v.rest(); }},
    {"2d.sortreverse:",       [](H& h, V& v) { h.sorts_in_reverse = v.flag(); }},
    {"2d.shortheaderlabels:", [](H& h, V& v) { h.has_short_labels = v.flag(); }},
    {"2d.objects:",           read_histogram_rows},
    {"2d.3d_controlwindow:",  [](H& h, V& v) { h.planes.window = v.window(); }},
    {"3d.computeyscale:",     [](H& h, V& v) { h.planes.is_automatic = v.flag(); }},
    {"2d.3d_minimum:",        [](H& h, V& v) { h.planes.minimum = v.real(); }},
    {"2d.3d_maximum:",        [](H& h, V& v) { h.planes.maximum = v.real(); }},
    {"2d.3d_delta:",          [](H& h, V& v) { h.planes.delta = v.real(); }},
    {"2d.3d_fixedvalue:",     [](H& h, V& v) { h.selected_plane = v.real(); }},
  };
  return keys;
}
// clang-format on

/// A key applies to the latest window or histogram, which `opener` must have begun.
template <class View>
void apply_key(const KeyReaders<View>& keys, std::string_view key, CfgValue& value, std::vector<View>& views,
               std::string_view opener) {
  const auto reader = keys.find(key);
  if (reader == keys.end()) return;
  if (views.empty()) throw InputError("expected a line '{}' before this one", opener);
  reader->second(views.back(), value);
}

/// What a line says about later ones.
struct CfgAnnouncements {
  std::string window_name;
  std::size_t window_count = 0;
};

void read_cfg_line(std::string_view line, ViewConfig& config, CfgAnnouncements& announced) {
  constexpr std::string_view window_prefix = "window_";
  constexpr std::string_view histogram_prefix = "analyzer";
  CfgValue value(line);
  const std::string key = lower_case(value.word());
  if (key == "window_name") {
    announced.window_name = value.rest();
  } else if (key == "configfile.numwindows:") {
    announced.window_count = value.number<std::size_t>().value_or(0);
  } else if (key == "window_type") {
    const bool is_derived = value.one_of({"single", "composed"}) == 1;
    config.windows.push_back({.name = std::exchange(announced.window_name, ""), .is_derived = is_derived});
  } else if (key == "<" && lower_case(value.word()) == "new" && lower_case(value.word()) == "analyzer2d") {
    config.histograms.emplace_back();
  } else if (key.starts_with(window_prefix)) {
    apply_key(window_keys(), key.substr(window_prefix.size()), value, config.windows, "window_type");
  } else if (key.starts_with(histogram_prefix)) {
    apply_key(histogram_keys(), key.substr(histogram_prefix.size()), value, config.histograms,
              "< NEW ANALYZER2D >");
  }
  if (config.windows.size() + config.histograms.size() > most_cfg_views) {
    throw InputError("a cfg may have {} windows and histograms at most", most_cfg_views);
  }
}

}  // namespace

std::string read_cfg_text(const std::filesystem::path& path) { return read_file(path, largest_cfg_bytes); }

ViewConfig parse_cfg(std::string_view text, const std::string& source) {
  ViewConfig config{source};
  CfgAnnouncements announced;
  text = without_byte_order_mark(text);
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    try {
      read_cfg_line(line, config, announced);
    } catch (const InputError& error) {
      throw InputError("{}: line {}: {}: {}", source, number,
                       printable(TextCursor(line).until(" \t:").substr(0, 40)), error.what());
    }
  }
  if (config.windows.empty()) {
    throw InputError("{}: expected a Paraver cfg in plain text, with a line 'window_type' for each window",
                     source);
  }
  if (config.windows.size() < announced.window_count) {
    config.diagnostics.add(Severity::warning, "cfg_cut_off",
                           fmt::format("{} announces {} windows, but has {}; it may be cut off", source,
                                       announced.window_count, config.windows.size()));
  }
  return config;
}

}  // namespace headroom::paraver
