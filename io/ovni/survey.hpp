#pragma once

#include <array>
#include <limits>
#include <unordered_map>

#include "io/ovni/events.hpp"
#include "io/ovni/models.hpp"

// A first pass over the streams of a loom. It finds what the replay must know in advance (the events that are
// out of order, the type of every task) and what the trace's header needs from all looms.

namespace headroom::ovni {

/// The type value of a task whose creation is in the lost part of a stream. No label hashes to it.
inline constexpr std::int64_t unknown_task_type = 999;

/// The tasks of one runtime in one process.
class TaskTable {
 public:
  void define_type(std::uint32_t id, std::int64_t value) { value_of_type_[id] = value; }
  void define_task(std::uint32_t id, std::uint32_t type) { pages_[id / page_size][id % page_size] = type; }

  std::int64_t value_of_type(std::uint32_t id) const;
  std::int64_t type_value_of_task(std::uint32_t id) const;

 private:
  /// Task ids are dense, and there may be hundreds of millions.
  static constexpr std::uint32_t page_size = 64;

  std::unordered_map<std::uint32_t, std::int64_t> value_of_type_;
  std::unordered_map<std::uint32_t, std::array<std::uint32_t, page_size>> pages_;
};

struct StreamSurvey {
  StreamOrder order;
  bool is_unfinished = false;  ///< what the thread did after its last event is not known
};

struct ProcessSurvey {
  std::vector<StreamSurvey> streams;
  std::array<TaskTable, task_runtimes.size()> tasks;
};

using LoomSurvey = std::vector<ProcessSurvey>;

/// What all ranks must learn of each other's looms. Merging is commutative.
struct Findings {
  struct LoomExtent {
    std::int64_t first_clock = std::numeric_limits<std::int64_t>::max();  ///< without the loom's offset
    std::int64_t last_clock = -1;                                         ///< -1 without events
    int cpus = 0;  ///< the highest index in use, plus 1

    void serialize(auto& archive) { archive(first_clock, last_clock, cpus); }
  };

  std::map<std::size_t, LoomExtent> looms;  ///< by their place in the folder
  std::set<char> models;
  std::set<int> marks;
  /// Before release 1.0 a value is the process's own id, and so may have several labels.
  std::map<EventType, std::map<std::int64_t, std::set<std::string>>> task_type_labels;
  bool has_unfinished_streams = false;
  Diagnostics diagnostics;

  void merge(const Findings& other);
  void serialize(auto& archive) {
    archive(looms, models, marks, task_type_labels, has_unfinished_streams, diagnostics);
  }
};

/// Adds to `findings`. A stream that is cut short or damaged is used up to that place, with a diagnostic.
LoomSurvey survey_loom(const Folder& folder, std::size_t loom, const Rules& rules, Findings& findings);

}  // namespace headroom::ovni
