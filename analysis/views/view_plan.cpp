#include "analysis/views/view_plan.hpp"

#include <fmt/format.h>

#include <set>

namespace headroom::views {
namespace {

std::string view_title(std::string_view kind, std::size_t index, const std::string& name) {
  return name.empty() ? fmt::format("{} {}", kind, index + 1)
                      : fmt::format("{} {} ({})", kind, index + 1, name);
}

/// Paraver refuses an unknown name even at a level that the window does not use.
void check_function_names(const ViewWindow& window) {
  for (std::size_t index = 0; index < trace_level_count; ++index) {
    const TraceLevel level{static_cast<int>(index)};
    const std::string& name = window.functions[level].name;
    compose_function(window.composes[level].name);
    if (level == TraceLevel::thread) {
      thread_function(name);
    } else if (level == TraceLevel::cpu) {
      cpu_function(name);
    } else {
      level_function(name);
    }
  }
}

/// Whether a window asks for certain event types, and the trace has none of them.
bool lacks_its_events(const Stage::FromRecords& source, const Trace& trace) {
  const FilterTest& test = source.filter.type_test();
  const bool names_types = test.kind() != FilterTest::Kind::all && test.kind() != FilterTest::Kind::none;
  return source.function->is_driven_by_events() && names_types && !test.operands().empty() &&
         std::ranges::none_of(trace.event_types, [&](EventType type) {
           return source.filter.event_selection().has_event_type(type);
         });
}

void add_type_names(const RecordSelection& selection, const TraceLabels& labels,
                    std::set<std::string>& names) {
  for (const auto& [first, last] : selection.event_types) {
    const auto known = labels.types.find(first);
    names.insert(first != last                 ? fmt::format("{} to {}", first, last)
                 : known == labels.types.end() ? std::to_string(first)
                                               : fmt::format("{} ({})", first, known->second.label));
  }
}

bool composes_keep_zero(const Stage& stage) {
  Steps zeros{{0, 0}, {1, 0}};
  for (const auto& compose : stage.composes) compose.function->apply(zeros, compose.parameters, stage.scale);
  return std::ranges::all_of(zeros, [](const Step& step) { return step.value == 0; });
}

/// Tries the operation with 0 for each blank operand, and values of both signs for the other.
bool operation_keeps_zero(const DerivedFunction& function, bool is_first_blank, bool is_second_blank) {
  const Steps zeros{{0, 0}, {2, 0}};
  const Steps values{{0, 1}, {1, -1}, {2, 0}};
  const Steps result =
      function.combine({is_first_blank ? zeros : values, 1}, {is_second_blank ? zeros : values, 1});
  return std::ranges::all_of(result, [](const Step& step) { return step.value == 0; });
}

bool result_is_blank(const ViewPlan& plan, const std::vector<bool>& is_blank) {
  const ViewHistogram* histogram = plan.histogram();
  if (!histogram) return is_blank[plan.window().stage];
  if (plan.statistic()->counts_messages()) return false;
  const auto drops_all = [&](const PlannedWindow* window, const HistogramAxis& axis) {
    return window && is_blank[window->stage] && !axis.is_automatic && (axis.minimum > 0 || axis.maximum < 0);
  };
  return drops_all(&plan.window(), histogram->columns) || drops_all(plan.plane_window(), histogram->planes) ||
         (plan.statistic()->input == Statistic::values && is_blank[plan.data_window()->stage]);
}

}  // namespace

class ViewPlan::Builder {
 public:
  Builder(ViewPlan& plan, const ViewConfig& config, const TraceHeader& trace)
      : plan_(plan), config_(config), trace_(trace) {}

  /// Plans a window after those that it derives from.
  const PlannedWindow& add_window(std::size_t index) {
    if (index >= config_.windows.size()) {
      throw InputError("{}: {}", plan_.title_,
                       index == SIZE_MAX ? "a derived window lacks 'window_identifiers'"
                                         : fmt::format("there is no window {}; the file has {}", index + 1,
                                                       config_.windows.size()));
    }
    if (const auto known = plan_.windows_.find(index); known != plan_.windows_.end()) return known->second;
    if (!path_.insert(index).second) fail(index, "it is derived from itself, in a cycle of windows");
    PlannedWindow window{config_.windows[index]};
    if (window.definition.is_derived) {
      check_depth(index, static_cast<int>(path_.size()));
      for (const auto& operand : window.definition.operands) {
        window.depth = std::max(window.depth, add_window(operand.window).depth + 1);
      }
      check_depth(index, window.depth);
    }
    try {
      add_stages(window, index);
    } catch (const InputError& error) {
      fail(index, error.what());
    }
    path_.erase(index);
    return plan_.windows_.emplace(index, std::move(window)).first->second;
  }

  void add_histogram(const ViewHistogram& histogram) {
    if (histogram.columns.window == SIZE_MAX) throw InputError("{}: it has no control window", plan_.title_);
    const TraceLevel level = add_window(histogram.columns.window).level;
    const auto add_beside = [&](std::size_t index, std::string_view role) {
      const TraceLevel other = add_window(index).level;
      if (other >= level && is_resource_level(other) == is_resource_level(level)) return;
      throw InputError("{}: its {} window is at level {}; it must be at the control window's, {}, or above",
                       plan_.title_, role, level_name(other), level_name(level));
    };
    if (histogram.data_window) add_beside(*histogram.data_window, "data");
    if (histogram.has_planes()) add_beside(histogram.planes.window, "3D");
    check_windows_are_unrelated(histogram);
    try {
      plan_.statistic_ = &statistic_named(histogram.statistic);
    } catch (const InputError& error) {
      throw InputError("{}: {}", plan_.title_, error.what());
    }
  }

 private:
  std::string title_of(std::size_t window) const {
    return config_.source + ": " + view_title("window", window, config_.windows[window].name);
  }

  [[noreturn]] void fail(std::size_t window, std::string_view reason) const {
    throw InputError("{}: {}", title_of(window), reason);
  }

  /// Paraver cannot load such a histogram, so a cfg that has one was damaged in editing.
  void check_windows_are_unrelated(const ViewHistogram& histogram) const {
    std::set windows{histogram.columns.window, histogram.data_window.value_or(histogram.columns.window)};
    if (histogram.has_planes()) windows.insert(histogram.planes.window);
    for (const auto& [index, window] : plan_.windows_) {
      if (!window.definition.is_derived) continue;
      for (const auto& operand : window.definition.operands) {
        if (!windows.contains(operand.window)) continue;
        throw InputError(
            "{}: one of its windows is derived from another, window {}, which Paraver does not allow; use a "
            "copy of that window",
            plan_.title_, operand.window + 1);
      }
    }
  }

  void check_depth(std::size_t window, int depth) const {
    if (depth > deepest_window)
      fail(window, fmt::format("derived windows may be nested {} deep at most", deepest_window));
  }

  void add_stages(PlannedWindow& window, std::size_t index) {
    const ViewWindow& definition = window.definition;
    check_function_names(definition);
    if (definition.is_derived) {
      add_derived_stage(window, index);
    } else {
      add_thread_stage(window);
    }
    // A derived window cannot be finer than its operands.
    const TraceLevel level = definition.level.value_or(window.level);
    if (trace_.layout.count(level) == 0) {
      throw InputError("it is at level {}, but {} names no nodes or CPUs", level_name(level), trace_.source);
    }
    if (!definition.is_derived && is_resource_level(level)) {
      const FunctionChoice& choice = definition.functions[TraceLevel::cpu];
      const CpuFunction& function = cpu_function(choice.name);
      add_stage(window, TraceLevel::cpu, Stage::FromThreads{{function, choice}}, {window.stage},
                function.kind);
    }
    if (is_resource_level(level) && !is_resource_level(window.level)) {
      throw InputError("it is at level {}, but derived from windows at level {}", level_name(level),
                       level_name(window.level));
    }
    while (window.level < level) {
      const TraceLevel above = level_above(window.level);
      const FunctionChoice& choice = definition.functions[above];
      const LevelFunction& function = level_function(choice.name);
      add_stage(window, above, Stage::FromChildren{{function, choice}}, {window.stage}, function.kind);
    }
    for (const FunctionChoice& compose : definition.top_composes) add_compose(window, compose);
  }

  void add_thread_stage(PlannedWindow& window) {
    const FunctionChoice& choice = window.definition.functions[TraceLevel::thread];
    const ThreadFunction& function = thread_function(choice.name);
    add_stage(window, TraceLevel::thread, Stage::FromRecords{{function, choice}, {window.definition, trace_}},
              {}, function.kind);
    window.record_stage = window.stage;
  }

  void add_derived_stage(PlannedWindow& window, std::size_t index) {
    const auto& [x, y] = window.definition.operands;
    const PlannedWindow& first = plan_.windows_.at(x.window);
    const PlannedWindow& second = plan_.windows_.at(y.window);
    if (is_resource_level(first.level) != is_resource_level(second.level)) {
      throw InputError("its operands are at levels {} and {}, of which neither holds the other",
                       level_name(first.level), level_name(second.level));
    }
    Stage::FromOperands source{
        &derived_function(window.definition.operation), {x.factor, y.factor}, {x.shift, y.shift}};
    std::vector inputs{first.stage, second.stage};
    if (first.level > second.level && source.function->order != DerivedFunction::keeps_order) {
      std::swap(inputs[0], inputs[1]);
      std::swap(source.shifts[0], source.shifts[1]);
      report_swap(index, source, first.level, second.level);
    }
    window.kind = first.kind;
    window.record_stage = first.record_stage;
    add_stage(window, std::min(first.level, second.level), source, inputs, source.function->kind);
  }

  void report_swap(std::size_t index, const Stage::FromOperands& source, TraceLevel first,
                   TraceLevel second) {
    const auto& [x, y] = config_.windows[index].operands;
    const bool matters = source.function->order == DerivedFunction::swaps || x.factor != y.factor;
    plan_.diagnostics_.add(
        matters ? Severity::warning : Severity::note, "swapped_operands",
        fmt::format(
            "{}: as in Paraver, the operands are swapped because the first is coarser ({} against {}): this "
            "is window {} '{}' window {}{}",
            title_of(index), level_name(first), level_name(second), y.window + 1, source.function->name,
            x.window + 1, matters ? ", and the factors keep their places" : ", which gives the same"));
  }

  void add_stage(PlannedWindow& window, TraceLevel level, decltype(Stage::source) source,
                 std::vector<std::size_t> inputs, ValueKind kind) {
    window.stage = plan_.stages_.size();
    window.level = level;
    if (kind != ValueKind::same_as_input) window.kind = kind;
    plan_.stages_.push_back(
        {level, {trace_.unit, window.definition.unit}, std::move(source), std::move(inputs)});
    add_compose(window, window.definition.composes[level]);
  }

  void add_compose(PlannedWindow& window, const FunctionChoice& choice) {
    const ComposeFunction& function = compose_function(choice.name);
    if (function.kind != ValueKind::same_as_input) window.kind = function.kind;
    if (function.apply) plan_.stages_[window.stage].composes.emplace_back(function, choice);
  }

  ViewPlan& plan_;
  const ViewConfig& config_;
  const TraceHeader& trace_;
  std::set<std::size_t> path_;  ///< the windows that wait for their operands
};

ViewPlan::ViewPlan(const ViewConfig& config, ViewChoice view, const TraceHeader& trace)
    : diagnostics_(config.diagnostics) {
  Builder builder(*this, config, trace);
  if (view.is_histogram) {
    histogram_ = config.histograms[view.index];
    title_ = config.source + ": " + view_title("histogram", view.index, histogram_->name);
    window_ = histogram_->columns.window;
    builder.add_histogram(*histogram_);
  } else {
    title_ = config.source + ": " + view_title("window", view.index, config.windows[view.index].name);
    window_ = view.index;
    builder.add_window(window_);
  }
}

const PlannedWindow* ViewPlan::data_window() const {
  return histogram_ ? &windows_.at(histogram_->data_window.value_or(window_)) : nullptr;
}

const PlannedWindow* ViewPlan::plane_window() const {
  return histogram_ && histogram_->has_planes() ? &windows_.at(histogram_->planes.window) : nullptr;
}

const RecordFilter& ViewPlan::filter_of(const PlannedWindow& window) const {
  return std::get<Stage::FromRecords>(stages_[window.record_stage].source).filter;
}

RecordSelection ViewPlan::records() const {
  RecordSelection selection{.messages = statistic_ && statistic_->counts_messages()};
  for (const Stage& stage : stages_) {
    // Any state or event shows which thread a CPU runs.
    if (std::holds_alternative<Stage::FromThreads>(stage.source)) {
      selection.merge({.states = true, .event_types = RecordSelection::everything().event_types});
    }
    const auto* source = std::get_if<Stage::FromRecords>(&stage.source);
    if (!source) continue;
    const unsigned reads = source->function->code.reads;
    selection.states |= (reads & ThreadFunction::states) != 0;
    selection.messages |= (reads & ThreadFunction::messages) != 0;
    if ((reads & ThreadFunction::events) != 0) selection.merge(source->filter.event_selection());
  }
  return selection;
}

TimeRange PlannedWindow::time_range(const Trace& trace) const {
  const auto end = static_cast<double>(trace.end());
  const auto time = [&](ViewTime given) { return given.is_fraction ? given.value * end : given.value; };
  const double begin = time(definition.begin);
  return {begin < end ? std::max(begin, 0.0) : 0, std::min(time(definition.end), end)};
}

MissingEvents missing_events(const ViewPlan& plan, const Trace& trace) {
  std::set<std::string> names;
  bool has_records = plan.statistic() && plan.statistic()->counts_messages();
  std::vector<bool> is_blank;  // by stage: 0 throughout, for want of events
  for (const Stage& stage : plan.stages()) {
    bool blank = false;
    if (const auto* source = std::get_if<Stage::FromRecords>(&stage.source)) {
      blank = lacks_its_events(*source, trace);
      has_records |= !blank;
      if (blank) add_type_names(source->filter.event_selection(), trace.labels, names);
    } else if (const auto* operands = std::get_if<Stage::FromOperands>(&stage.source)) {
      const bool first = is_blank[stage.inputs[0]];
      const bool second = is_blank[stage.inputs[1]];
      blank = (first || second) && operation_keeps_zero(*operands->function, first, second);
    } else {
      const auto* cpu = std::get_if<Stage::FromThreads>(&stage.source);
      blank = is_blank[stage.inputs[0]] && (!cpu || cpu->function->value(0, cpu->parameters) == 0);
    }
    is_blank.push_back(blank && composes_keep_zero(stage));
  }
  return {fmt::format("{}", fmt::join(names, ", ")), !has_records || result_is_blank(plan, is_blank)};
}

}  // namespace headroom::views
