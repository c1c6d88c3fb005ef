#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/base/diagnostics.hpp"
#include "analysis/model/trace_layout.hpp"
#include "analysis/model/trace_records.hpp"

namespace headroom {

enum class TimeUnit { nanoseconds, microseconds, milliseconds, seconds, minutes, hours, days };

/// "ns", "us", ...
std::string_view unit_symbol(TimeUnit unit);

/// Converts times by one multiplication or division with a whole number, so 1500 ns are exactly 1.5 us.
class TimeScale {
 public:
  TimeScale(TimeUnit from, TimeUnit to);
  /// From the ticks of a clock.
  TimeScale(double ticks_per_s, TimeUnit to);
  double operator()(double time) const { return divides_ ? time / factor_ : time * factor_; }

 private:
  double factor_;
  bool divides_;
};

/// The names in a trace's .pcf and .row. Any of them may be missing.
struct TraceLabels {
  using ByValue = std::map<std::int64_t, std::string>;

  struct Type {
    std::string label;
    std::size_t values = 0;  ///< index in `value_lists`, which types may share
    int precision = 0;       ///< a view sees value x 10^-precision

    void serialize(auto& archive) { archive(label, values, precision); }
  };

  ByValue states;
  std::map<EventType, Type> types;
  std::vector<ByValue> value_lists = std::vector<ByValue>(1);  ///< the first stays empty
  ByTraceLevel<Texts> objects;

  // What an importer knows beyond those files.
  /// By how it starts, a label that cfgs of other releases of the tracer have for a type.
  std::map<std::string, EventType> type_aliases;
  std::map<std::string, std::string> short_names;  ///< of objects, for the timelines of a store
  std::set<std::string> spare_objects;             ///< which those leave out if they are 0 in all

  /// Null if there is none.
  const std::string* value_label(EventType type, std::int64_t value) const;

  void serialize(auto& archive) {
    archive(states, types, value_lists, objects, type_aliases, short_names, spare_objects);
  }
};

struct Communicator {
  ObjectIndex application = 0;
  std::int64_t id = 0;             ///< as the events of its application name it
  std::vector<ObjectIndex> tasks;  ///< in the communicator's rank order

  void serialize(auto& archive) { archive(application, id, tasks); }
};

/// What is known of a trace before its records are read.
struct TraceHeader {
  std::string source;  ///< for messages: the path as the user gave it
  TimeUnit unit = TimeUnit::microseconds;
  double ticks_per_s = 0;  ///< if not 0, times are in these ticks and not in `unit`
  TraceTime declared_end = 0;
  TraceLayout layout;
  std::vector<Communicator> communicators;
  TraceLabels labels;

  TimeScale scale_to(TimeUnit to) const {
    return ticks_per_s > 0 ? TimeScale(ticks_per_s, to) : TimeScale(unit, to);
  }
  double seconds(TraceTime time) const { return scale_to(TimeUnit::seconds)(static_cast<double>(time)); }
  /// The object's numbers from the top down, from 1: "1.2.1". Empty for the workload and the system.
  std::string object_path(TraceLevel level, ObjectIndex object) const;
  /// Its name in the .row, or else as in "THREAD 1.2.1".
  std::string object_label(TraceLevel level, ObjectIndex object) const;

  void serialize(auto& archive) {
    archive(source, unit, ticks_per_s, declared_end, layout, communicators, labels);
  }
};

/// A trace as one rank holds it: the selected records of its own threads (see ObjectOwners). All else
/// describes the whole trace, and is the same on every rank.
struct Trace : TraceHeader {
  TraceTime last_record_time = 0;   ///< of all states and events, selected or not
  bool is_cut_off = false;          ///< the file stops short, so nothing is known after `last_record_time`
  std::set<EventType> event_types;  ///< the selected types that occur
  Diagnostics diagnostics;
  TraceRecords records;

  TraceTime end() const { return std::max(declared_end, last_record_time); }
};

/// Refuses a trace whose times, summed over its threads, could overflow.
void check_sums_fit(const Trace& trace);

}  // namespace headroom
