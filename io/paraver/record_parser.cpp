#include "io/paraver/record_parser.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "analysis/base/error.hpp"
#include "io/paraver/target_clones.hpp"
#include "io/paraver/text_cursor.hpp"
#include "io/text/table_text.hpp"

namespace headroom::paraver {

#ifdef __SSE2__
#endif

// Decimal digits into numbers, without a loop or a branch. Neighbours are joined into twos, fours and eights,
// by one multiplication each.

inline std::uint64_t eight_bytes(const char* text) {
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

/// The first digit is in the lowest byte; a zero byte counts as the digit 0.
inline std::uint64_t number_in_word(std::uint64_t word) {
  word = (word & 0x0f0f0f0f0f0f0f0f) * (10 << 8 | 1) >> 8;
  word = (word & 0x00ff00ff00ff00ff) * (100 << 16 | 1) >> 16;
  return (word & 0x0000ffff0000ffff) * (10000ULL << 32 | 1) >> 32;
}

inline constexpr std::size_t most_quick_digits = 16;

/// The number in the `digits` before `end`. All most_quick_digits bytes before `end` are read.
inline std::uint64_t number_before(const char* end, std::size_t digits) {
  // A window that slides over this keeps the low bits of the digits, and nothing of what is before them.
  alignas(32) static constexpr std::array<std::uint64_t, 4> masks{0, 0, 0x0f0f0f0f0f0f0f0f,
                                                                  0x0f0f0f0f0f0f0f0f};
  const char* const mask = reinterpret_cast<const char*>(masks.data()) + digits;
  const char* const text = end - most_quick_digits;
#ifdef __SSE2__
  const auto load = [](const char* bytes) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  };
  const __m128i ones = _mm_and_si128(load(text), load(mask));
  const __m128i twos = _mm_srli_epi16(_mm_mullo_epi16(ones, _mm_set1_epi16(10 << 8 | 1)), 8);
  const __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
  const __m128i eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
  const auto both = static_cast<std::uint64_t>(_mm_cvtsi128_si64(eights));
  return (both & UINT32_MAX) * 100'000'000 + (both >> 32);
#else
  return number_in_word(eight_bytes(text) & eight_bytes(mask)) * 100'000'000 +
         number_in_word(eight_bytes(text + 8) & eight_bytes(mask + 8));
#endif
}

namespace {

struct FaultText {
  DiagnosticCode code;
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

using Offset = FieldIndex::Offset;

constexpr std::uint32_t state_fields = 8;
constexpr std::uint32_t event_head_fields = 6;
constexpr std::uint32_t message_fields = 15;

/// Multipliers for hashing: the fractions of two irrational numbers.
constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
constexpr std::uint64_t root_of_two = 0x6a09e667f3bcc909;

/// The digits of a field, and the separator behind them.
std::size_t field_width(const Offset* starts) { return std::size_t{starts[1]} - starts[0]; }
constexpr std::size_t widest_word_field = 9;
constexpr std::size_t widest_quick_field = most_quick_digits + 1;

/// A field of up to eight digits, with zero bytes before it.
std::uint64_t field_word(const char* text, const Offset* starts) {
  return eight_bytes(text + starts[0]) << (72 - 8 * field_width(starts));
}

std::int64_t quick_number(const char* text, const Offset* starts) {
  return static_cast<std::int64_t>(number_before(text + starts[1] - 1, field_width(starts) - 1));
}

/// Whether quick_number() may read them: it also reads what is before a short field.
bool are_quick_fields(const Offset* starts, std::size_t count) {
  std::size_t digits_beyond_first = 0;
#pragma GCC unroll 4
  for (std::size_t field = 0; field < count; ++field) digits_beyond_first |= field_width(starts + field) - 2;
  return digits_beyond_first < most_quick_digits && starts[1] > most_quick_digits;
}

bool fits_32_bits(std::int64_t number) { return number >= 0 && number <= UINT32_MAX; }

bool is_ignored_line(std::string_view line) {
  return line.empty() || line.starts_with('#') || line.starts_with("4:");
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

RecordParser::RecordParser(const TraceHeader& header, RecordSelection selection, TraceRecords& records)
    : header_(header),
      selection_(std::move(selection)),
      records_(records),
      places_(std::bit_ceil(std::clamp(16 * header.layout.count(TraceLevel::thread), 1U << 13, 1U << 19))),
      place_shift_(64 - std::countr_zero(places_.size())) {}

// The quick way.

/// Valid until the next call. Without a thread if the careful way must look at it.
const RecordParser::Place& RecordParser::quick_place(const char* text, const Offset* starts) {
  // A window that slides over this gives the mask for a text of any length.
  static constexpr std::array<std::uint64_t, 6> ones_then_zeros{~0ULL, ~0ULL, ~0ULL};
  const std::size_t length = std::size_t{starts[4]} - starts[0] - 1;
  static constexpr Place unknown;
  if (length > sizeof(KnownPlace::text)) return unknown;
  const char* const begin = text + starts[0];
  const char* const mask = reinterpret_cast<const char*>(&ones_then_zeros[3]) - length;
  const auto word = [&](std::size_t at) { return eight_bytes(begin + at) & eight_bytes(mask + at); };
  const std::array key{word(0), word(8), word(16)};
  const std::uint64_t hash = key[0] * golden_ratio + (key[1] ^ std::rotl(key[2], 29)) * root_of_two;
  KnownPlace& known = places_[hash >> place_shift_];
  if (((known.text[0] ^ key[0]) | (known.text[1] ^ key[1]) | (known.text[2] ^ key[2])) != 0) [[unlikely]] {
    known = {key, learn_place({begin, length})};
  }
  return known.place;
}

[[gnu::noinline]] RecordParser::Place RecordParser::learn_place(std::string_view text) {
  Place place;
  return split_numbers(text) && !locate(numbers_, place) ? place : Place{};
}

bool RecordParser::quick_keeps(const char* text, const Offset* starts) {
  const std::uint64_t word = field_word(text, starts);
  std::uint64_t& known = types_[word * golden_ratio >> (64 - known_type_bits)];
  if (known == word) [[likely]] {
    return false;
  }
  if (known != ~word) known = keeps(static_cast<EventType>(number_in_word(word))) ? ~word : word;
  return known != word;
}

bool RecordParser::quick_state(const char* text, const Offset* starts, std::uint32_t field_count) {
  if (field_count != state_fields || !are_quick_fields(starts + 5, 2)) return false;
  const Place& place = quick_place(text, starts + 1);
  const TraceTime begin = quick_number(text, starts + 5);
  const TraceTime end = quick_number(text, starts + 6);
  if (place.thread == no_object || end < begin || field_width(starts + 7) > widest_word_field) return false;
  tally_.last_time = std::max(tally_.last_time, end);
  if (selection_.states) {
    const auto state = static_cast<std::uint32_t>(quick_number(text, starts + 7));
    records_.edit(place.thread).add(StateRecord{begin, end, state, place.cpu});
  }
  return true;
}

bool RecordParser::quick_event(const char* text, const Offset* starts, std::uint32_t field_count) {
  const Offset* const pairs = starts + event_head_fields;
  const std::uint32_t pair_fields = field_count - event_head_fields;
  if (pair_fields - 1 >= 64 || pair_fields % 2 != 0 || !are_quick_fields(pairs - 1, 1)) return false;
  const Place& place = quick_place(text, starts + 1);
  if (place.thread == no_object) return false;
  // Nothing is kept before the whole line is known to be quick.
  std::uint64_t selected = 0;
  for (std::size_t field = 0; field < pair_fields; field += 2) {
    if (field_width(pairs + field) > widest_word_field) return false;
    if (!quick_keeps(text, pairs + field)) continue;
    if (field_width(pairs + field + 1) > widest_quick_field) return false;
    selected |= 1ULL << field;
  }
  const TraceTime time = quick_number(text, pairs - 1);
  tally_.last_time = std::max(tally_.last_time, time);
  for (; selected != 0; selected &= selected - 1) {
    const Offset* const pair = pairs + std::countr_zero(selected);
    const auto type = static_cast<EventType>(quick_number(text, pair));
    records_.edit(place.thread).add(EventRecord{time, quick_number(text, pair + 1), type, place.cpu});
  }
  return true;
}

bool RecordParser::quick_message(const char* text, const Offset* starts, std::uint32_t field_count) {
  if (field_count != message_fields || !are_quick_fields(starts + 5, 2) ||
      !are_quick_fields(starts + 11, 4)) {
    return false;
  }
  const Place sender = quick_place(text, starts + 1);
  const Place receiver = quick_place(text, starts + 7);
  if (sender.thread == no_object || receiver.thread == no_object) return false;
  if (!selection_.messages) return true;
  const auto field = [&](std::size_t number) { return quick_number(text, starts + number); };
  records_.add({{sender.thread, sender.cpu, field(5), field(6)},
                {receiver.thread, receiver.cpu, field(11), field(12)},
                field(13),
                field(14)});
  return true;
}

[[HEADROOM_ALSO_WITH_BMI, gnu::flatten]] void RecordParser::parse_indexed_lines(Lines lines) {
  const char* const text = lines.text.data();
  const auto parse_kind = [&](FieldIndex::Kind kind, auto quick) {
    std::uint64_t taken = 0;
    for (const FieldIndex::Line line : index_.lines_of(kind)) {
      const Offset* const starts = index_.starts(line);
      if (line.is_plain && field_width(starts) == 2 && quick(starts, line.field_count)) [[likely]] {
        ++taken;
      } else {
        careful_line({text + starts[0], text + starts[line.field_count]}, lines.offset + starts[0]);
      }
    }
    tally_.records += taken;
  };
  parse_kind(FieldIndex::state, [&](auto... line) { return quick_state(text, line...); });
  parse_kind(FieldIndex::event, [&](auto... line) { return quick_event(text, line...); });
  parse_kind(FieldIndex::message, [&](auto... line) { return quick_message(text, line...); });
  parse_kind(FieldIndex::other, [](auto...) { return false; });
}

// The careful way.

[[gnu::noinline]] bool RecordParser::keeps(EventType type) {
  if (!selection_.has_event_type(type)) return false;
  tally_.event_types.insert(type);
  return true;
}

/// Fills numbers_. Counters above the signed range wrap round, as in Paraver.
bool RecordParser::split_numbers(std::string_view line) {
  numbers_.clear();
  TextCursor text(line);
  do {
    auto number = text.number<std::int64_t>();
    if (!number) number = text.number<std::uint64_t>();
    if (!number) return false;
    numbers_.push_back(*number);
  } while (text.skip(":") && !text.at_end());
  return text.at_end();
}

/// `fields` starts with cpu, application, task and thread.
std::optional<RecordTally::Fault> RecordParser::locate(std::span<const std::int64_t> fields,
                                                       Place& place) const {
  const TraceLayout& layout = header_.layout;
  ObjectIndex object = 0;
  ObjectIndex task = 0;
  TraceLevel level = TraceLevel::workload;
  for (const std::int64_t number : fields.subspan(1, 3)) {
    const ObjectRange children = layout.within(level, object, level_below(level));
    if (number < 1 || number > std::ssize(children)) return RecordTally::unknown_thread;
    task = std::exchange(object, children[number - 1]);
    level = level_below(level);
  }
  place = {object, 0};
  if (fields[0] == 0 || layout.count(TraceLevel::cpu) == 0) return std::nullopt;
  if (fields[0] < 0 || fields[0] > layout.count(TraceLevel::cpu)) return RecordTally::foreign_cpu;
  place.cpu = static_cast<CpuNumber>(fields[0]);
  const ObjectIndex node = layout.node_of_task(task);
  if (node == no_object || node == layout.containing(TraceLevel::cpu, place.cpu - 1, TraceLevel::node)) {
    return std::nullopt;
  }
  return RecordTally::foreign_cpu;
}

bool RecordParser::is_whole_record(std::span<const std::int64_t> fields) {
  if (fields.size() < state_fields || fields[5] < 0) return false;
  switch (fields[0]) {
    case FieldIndex::state:
      return fields.size() == state_fields && fields[6] >= -1 && fits_32_bits(fields[7]);
    case FieldIndex::event:
      for (std::size_t type = event_head_fields; type < fields.size(); type += 2) {
        if (!fits_32_bits(fields[type])) return false;
      }
      return fields.size() % 2 == 0;
    case FieldIndex::message:
      return fields.size() == message_fields && std::min({fields[6], fields[11], fields[12]}) >= 0;
    default:
      return false;
  }
}

std::optional<RecordTally::Fault> RecordParser::careful_record(std::span<const std::int64_t> fields) {
  Place place;
  if (const auto fault = locate(fields.subspan(1), place)) return fault;
  const TraceTime time = fields[5];
  if (fields[0] == FieldIndex::state) {
    // A state that ends at -1 lasts as long as the trace.
    const TraceTime end = fields[6] == -1 ? std::max(time, header_.declared_end) : fields[6];
    const StateRecord state{time, end, static_cast<std::uint32_t>(fields[7]), place.cpu};
    tally_.last_time = std::max({tally_.last_time, time, end});
    tally_.reversed_states += end < time ? 1 : 0;
    if (selection_.states) records_.edit(place.thread).add(state);
  } else if (fields[0] == FieldIndex::event) {
    tally_.last_time = std::max(tally_.last_time, time);
    for (std::size_t pair = event_head_fields; pair < fields.size(); pair += 2) {
      const EventRecord event{time, fields[pair + 1], static_cast<EventType>(fields[pair]), place.cpu};
      if (keeps(event.type)) records_.edit(place.thread).add(event);
    }
  } else {
    Place receiver;
    if (const auto fault = locate(fields.subspan(7), receiver)) return fault;
    const MessageRecord message{{place.thread, place.cpu, time, fields[6]},
                                {receiver.thread, receiver.cpu, fields[11], fields[12]},
                                fields[13],
                                fields[14]};
    if (selection_.messages) records_.add(message);
  }
  ++tally_.records;
  return std::nullopt;
}

[[gnu::noinline]] void RecordParser::careful_line(std::string_view line, std::uint64_t offset) {
  if (is_ignored_line(trimmed(line))) return;
  const bool is_whole = split_numbers(line) && is_whole_record(numbers_);
  const auto fault = is_whole ? careful_record(numbers_) : RecordTally::malformed;
  if (fault) tally_.skipped[*fault].add(1, offset, line);
}

/// Without its line end, a line that looks whole may have lost digits or events. It is trusted only where the
/// trace was to end anyway.
void RecordParser::parse_unfinished_line(std::string_view line, std::uint64_t offset) {
  if (trimmed(line).empty() || line.starts_with('#')) return;
  if (split_numbers(line) && is_whole_record(numbers_) && !line.ends_with(':')) {
    const TraceTime time = numbers_[numbers_[0] == FieldIndex::event ? 5 : 6];
    const TraceTime end = header_.declared_end;
    if (line.ends_with('\r') || time >= end - end / 1000) return careful_line(line, offset);
  }
  tally_.is_cut_off = true;
}

void RecordParser::parse(Lines lines) {
  while (!lines.text.empty()) {
    std::size_t size = lines.text.rfind('\n', FieldIndex::largest_text - 1) + 1;
    if (size == 0) size = lines.text.find('\n') + 1;
    if (size == 0) return parse_unfinished_line(lines.text, lines.offset);
    const Lines piece{lines.text.substr(0, size), lines.offset};
    if (size > FieldIndex::largest_text) {
      careful_line(piece.text, piece.offset);
    } else {
      index_.build(piece.text);
      parse_indexed_lines(piece);
    }
    lines = {lines.text.substr(size), lines.offset + size};
  }
}

}  // namespace headroom::paraver
