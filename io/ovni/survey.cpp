#include "io/ovni/survey.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace headroom::ovni {
namespace {

class StreamSurveyor {
 public:
  StreamSurveyor(const Folder& folder, const Rules& rules, Findings& findings, Findings::LoomExtent& extent,
                 ProcessSurvey& process)
      : folder_(folder), rules_(rules), findings_(findings), extent_(extent), process_(process) {}

  StreamSurvey survey(const Stream& stream) && {
    constexpr std::size_t buffer_bytes = 256 << 10;
    EventReader reader(stream, stream.bytes, buffer_bytes);
    std::uint64_t end = reader.offset();
    Event event;
    for (; (event = reader.next()) && is_plausible(event); end = reader.offset()) {
      note_time(event);
      note_meaning(event);
    }
    for (const Model& model : known_models) {
      if (models_[static_cast<unsigned char>(model.letter)]) findings_.models.insert(model.letter);
    }
    extent_.last_clock = std::max(extent_.last_clock, latest_);
    const bool is_unfinished = is_alive_ || stream.was_left_open || end < stream.bytes || latest_ < 0;
    report(stream, end, is_unfinished, static_cast<bool>(event));
    return {{end, sorted_late_events()}, is_unfinished};
  }

 private:
  /// Only the kernel's events, in their marked regions, may go back in time.
  bool is_plausible(Event event) const {
    constexpr std::int64_t largest_clock = std::int64_t{1} << 62;
    const auto is_letter = [](char letter) { return letter > ' ' && letter <= '~'; };
    const std::string_view code = event.code();
    return is_letter(code[0]) && is_letter(code[1]) && is_letter(code[2]) && event.clock() < largest_clock &&
           event.clock() >= (is_in_late_region_ ? 0 : std::max<std::int64_t>(latest_, 0));
  }

  void note_time(Event event) {
    extent_.first_clock = std::min(extent_.first_clock, event.clock());
    if (event.clock() >= latest_) {
      latest_ = event.clock();
    } else {
      late_.emplace_back(event.clock(), event.bytes());
    }
  }

  void note_meaning(Event event) {
    const Rule rule = rules_.of(event.code());
    if (rule.action != Action::unknown) models_[static_cast<unsigned char>(event.code()[0])] = true;
    switch (rule.action) {
      case Action::unknown:
        if (unknown_events_++ == 0) first_unknown_ = event.code();
        break;
      case Action::start_thread:
        is_alive_ = true;
        [[fallthrough]];
      case Action::move_self:
      case Action::move_other:
        if (const auto cpu = event.field<std::int32_t>(0); cpu < most_cpus_in_loom)
          extent_.cpus = std::max(extent_.cpus, cpu + 1);
        break;
      case Action::change_state:
        is_alive_ = ThreadState{rule.value} != ThreadState::dead;
        break;
      case Action::set_mark:
      case Action::push_mark:
        if (const auto mark = event.field<std::int32_t>(8); mark >= 0 && mark < most_marks)
          findings_.marks.insert(mark);
        break;
      case Action::open_late_region:
      case Action::close_late_region:
        is_in_late_region_ = rule.action == Action::open_late_region;
        break;
      case Action::define_type:
        define_type(rule.value, event);
        break;
      case Action::define_task:
        process_.tasks[rule.value].define_task(event.field<std::uint32_t>(0), event.field<std::uint32_t>(4));
        break;
      default:
        break;
    }
  }

  void define_type(std::size_t runtime, Event event) {
    constexpr Release first_to_name_unlabelled_types = 5;
    const auto id = event.field<std::uint32_t>(0);
    std::string_view given = event.payload().substr(std::min(sizeof id, event.payload().size()));
    given = given.substr(0, given.find('\0'));
    const std::string label =
        given.empty() ? fmt::format("(unlabeled task type {})", id) : std::string(given);
    const std::int64_t value = folder_.release == before_first_release            ? id
                               : folder_.release < first_to_name_unlabelled_types ? task_type_value(given)
                                                                                  : task_type_value(label);
    process_.tasks[runtime].define_type(id, value);
    findings_.task_type_labels[task_runtimes[runtime].task_type][value].insert(label);
  }

  std::string sorted_late_events() {
    std::ranges::stable_sort(late_, {}, [](const auto& event) { return event.first; });
    std::string bytes;
    for (const auto& event : late_) bytes += event.second;
    return bytes;
  }

  void report(const Stream& stream, std::uint64_t end, bool is_unfinished, bool is_damaged) {
    Diagnostics& diagnostics = findings_.diagnostics;
    findings_.has_unfinished_streams |= is_unfinished;
    if (is_damaged) {
      diagnostics.add(
          Severity::warning, "damaged_stream",
          fmt::format("{}, byte {}: expected an event that is no earlier than the one before; the "
                      "stream is used up to there",
                      stream.path, end));
    } else if (is_unfinished) {
      diagnostics.add(Severity::warning, "unfinished_stream",
                      fmt::format("{} was not written to its end; each such thread is "
                                  "shown up to its last event, and its CPU as empty from then on",
                                  stream.path));
    }
    if (unknown_events_ > 0) {
      diagnostics.add(
          Severity::note, "unknown_events",
          fmt::format("{}: skipped events of an unknown kind, such as {}", stream.path, first_unknown_),
          unknown_events_);
    }
  }

  const Folder& folder_;
  const Rules& rules_;
  Findings& findings_;
  Findings::LoomExtent& extent_;
  ProcessSurvey& process_;

  std::int64_t latest_ = -1;
  std::vector<std::pair<std::int64_t, std::string>> late_;
  bool is_in_late_region_ = false;
  bool is_alive_ = false;
  std::array<bool, 128> models_{};
  std::uint64_t unknown_events_ = 0;
  std::string first_unknown_;
};

}  // namespace

std::int64_t TaskTable::value_of_type(std::uint32_t id) const {
  const auto found = value_of_type_.find(id);
  return found == value_of_type_.end() ? unknown_task_type : found->second;
}

std::int64_t TaskTable::type_value_of_task(std::uint32_t id) const {
  const auto page = pages_.find(id / page_size);
  return page == pages_.end() ? unknown_task_type : value_of_type(page->second[id % page_size]);
}

void Findings::merge(const Findings& other) {
  looms.insert(other.looms.begin(), other.looms.end());
  models.insert(other.models.begin(), other.models.end());
  marks.insert(other.marks.begin(), other.marks.end());
  for (const auto& [type, values] : other.task_type_labels) {
    for (const auto& [value, labels] : values)
      task_type_labels[type][value].insert(labels.begin(), labels.end());
  }
  has_unfinished_streams |= other.has_unfinished_streams;
  diagnostics.merge(other.diagnostics);
}

LoomSurvey survey_loom(const Folder& folder, std::size_t loom, const Rules& rules, Findings& findings) {
  LoomSurvey survey;
  Findings::LoomExtent& extent = findings.looms[loom];
  for (const Process& process : folder.looms[loom].processes) {
    ProcessSurvey& surveyed = survey.emplace_back();
    for (const Stream& stream : process.streams)
      surveyed.streams.push_back(StreamSurveyor(folder, rules, findings, extent, surveyed).survey(stream));
  }
  return survey;
}

}  // namespace headroom::ovni
