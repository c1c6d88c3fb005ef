#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/trace.hpp"
#include "io/file/line_reader.hpp"
#include "io/paraver/field_index.hpp"

namespace headroom::paraver {

/// What the reading of part of a trace has seen, beside the records. Tallies merge in any order.
struct RecordTally {
  enum Fault { malformed, unknown_thread, foreign_cpu, fault_count };

  struct Skipped {
    std::uint64_t count = 0;
    std::uint64_t first_offset = UINT64_MAX;
    std::string first_line;

    void add(std::uint64_t lines, std::uint64_t offset, std::string_view line);
    void serialize(auto& archive) { archive(count, first_offset, first_line); }
  };

  std::uint64_t records = 0;
  std::uint64_t reversed_states = 0;
  TraceTime last_time = 0;
  std::set<EventType> event_types;
  std::array<Skipped, fault_count> skipped;
  bool is_cut_off = false;

  void merge(const RecordTally& other);
  /// Completes `trace` from the tally of its whole file. Fails if that holds nothing to analyse.
  void apply_to(Trace& trace) const;

  void serialize(auto& archive) {
    archive(records, reversed_states, last_time, event_types, skipped, is_cut_off);
  }
};

/// Turns the lines of a .prv into records, and keeps the selected ones.
///
///     1:cpu:application:task:thread:begin:end:state
///     2:cpu:application:task:thread:time:type:value[:type:value...]
///     3:cpu:application:task:thread:logical:physical:cpu:application:task:thread:logical:physical:bytes:tag
///
/// Lines of plain, short numbers take a quick way that converts only the fields it needs. It gives up on
/// anything else, and the careful way, which alone decides what is skipped, takes the line.
class RecordParser {
 public:
  /// `header` and `records` must outlive the parser.
  RecordParser(const TraceHeader& header, RecordSelection selection, TraceRecords& records);

  void parse(Lines lines);
  const RecordTally& tally() const { return tally_; }

 private:
  struct Place {
    ObjectIndex thread = no_object;
    CpuNumber cpu = 0;
  };
  /// The text `cpu:application:task:thread`, if it fits.
  struct KnownPlace {
    std::array<std::uint64_t, 3> text{};
    Place place;
  };
  static constexpr int known_type_bits = 12;
  using Offset = FieldIndex::Offset;

  void parse_indexed_lines(Lines lines);
  void parse_unfinished_line(std::string_view line, std::uint64_t offset);

  bool quick_state(const char* text, const Offset* starts, std::uint32_t field_count);
  bool quick_event(const char* text, const Offset* starts, std::uint32_t field_count);
  bool quick_message(const char* text, const Offset* starts, std::uint32_t field_count);
  const Place& quick_place(const char* text, const Offset* starts);
  bool quick_keeps(const char* text, const Offset* starts);
  Place learn_place(std::string_view text);

  void careful_line(std::string_view line, std::uint64_t offset);
  std::optional<RecordTally::Fault> careful_record(std::span<const std::int64_t> fields);
  std::optional<RecordTally::Fault> locate(std::span<const std::int64_t> fields, Place& place) const;
  static bool is_whole_record(std::span<const std::int64_t> fields);
  bool split_numbers(std::string_view line);
  bool keeps(EventType type);

  const TraceHeader& header_;
  RecordSelection selection_;
  TraceRecords& records_;
  RecordTally tally_;
  FieldIndex index_;
  std::vector<KnownPlace> places_;
  int place_shift_;
  /// The digits of event types seen before, inverted if the type is selected.
  std::array<std::uint64_t, 1 << known_type_bits> types_{};
  std::vector<std::int64_t> numbers_;
};

}  // namespace headroom::paraver
