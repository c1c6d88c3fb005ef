#include "io/paraver/record_tally.hpp"

#include "analysis/base/error.hpp"
#include "io/paraver/text_cursor.hpp"
#include "io/text/table_text.hpp"

namespace headroom::paraver {
namespace {

struct FaultText {
  const char* code;
  const char* reason;
};

constexpr std::array<FaultText, RecordTally::fault_count> fault_texts{{
    {"malformed_records", "not a whole state, event or message"},
    {"records_of_unknown_threads", "of a thread that the header lacks"},
    {"records_on_foreign_cpus", "on a CPU outside the task's node"},
}};

std::string describe_skipped(const RecordTally::Skipped& skipped, const FaultText& fault) {
  return fmt::format("skipped {} {} ({}); the first, at byte {}, is '{}'", skipped.count,
                     skipped.count == 1 ? "record" : "records", fault.reason, skipped.first_offset,
                     printable(skipped.first_line));
}

}  // namespace

void RecordTally::Skipped::add(std::uint64_t lines, std::uint64_t offset, std::string_view line) {
  count += lines;
  if (offset >= first_offset) return;
  first_offset = offset;
  first_line = trimmed(line.substr(0, 80));
}

void RecordTally::merge(const RecordTally& other) {
  records += other.records;
  reversed_states += other.reversed_states;
  last_time = std::max(last_time, other.last_time);
  event_types.insert(other.event_types.begin(), other.event_types.end());
  for (std::size_t fault = 0; fault < fault_count; ++fault) {
    const Skipped& more = other.skipped[fault];
    skipped[fault].add(more.count, more.first_offset, more.first_line);
  }
  is_cut_off |= other.is_cut_off;
}

void RecordTally::apply_to(Trace& trace) const {
  trace.last_record_time = last_time;
  trace.event_types = event_types;
  trace.is_cut_off = is_cut_off;
  std::string all_skipped;
  for (std::size_t fault = 0; fault < fault_count; ++fault) {
    if (skipped[fault].count == 0) continue;
    const std::string text = describe_skipped(skipped[fault], fault_texts[fault]);
    trace.diagnostics.add(Severity::warning, fault_texts[fault].code, trace.source + ": " + text,
                          skipped[fault].count);
    all_skipped += "; " + text;
  }
  if (records == 0)
    throw InputError("{}: expected records after the header, on lines that end with LF or CRLF, found none{}",
                     trace.source, all_skipped);
  if (trace.end() == 0) throw InputError("{}: the trace begins and ends at time 0", trace.source);
  if (reversed_states > 0) {
    trace.diagnostics.add(Severity::note, "reversed_states",
                          fmt::format("{}: {} states end before they begin. As in Paraver, each lasts until "
                                      "the next one, and its end makes the thread idle",
                                      trace.source, reversed_states),
                          reversed_states);
  }
  if (is_cut_off) {
    trace.diagnostics.add(
        Severity::warning, "trace_cut_off",
        fmt::format(
            "{0} is cut off (truncated), and is used up to its last whole line. Its records reach {1} {3} of "
            "{2} {3}; after that, every thread keeps its last event and has no state",
            trace.source, last_time, trace.end(), unit_symbol(trace.unit)));
  }
}

}  // namespace headroom::paraver
