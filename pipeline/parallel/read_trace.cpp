#include "pipeline/parallel/read_trace.hpp"

#include <algorithm>
#include <cereal/types/memory.hpp>
#include <chrono>
#include <optional>

#include "analysis/base/error.hpp"
#include "io/paraver/prv_header.hpp"
#include "io/paraver/record_parser.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"
#include "stages/reading_plan.hpp"

// The file is read in rounds. In each, the ranks parse pieces of it and then hand the records to their
// owners, so no rank holds more than a piece's worth of others' records. The owners put the pieces in file
// order.
#include "io/file/privacy.hpp"

namespace headroom {
namespace {

using paraver::LineReader;
using paraver::Lines;

constexpr std::size_t inflated_piece_bytes = 4 << 20;

using Parcel = std::vector<std::pair<ObjectIndex, std::unique_ptr<ThreadRecords>>>;

/// Collective. Empties `found`. Element r holds what rank r had found of this rank's threads.
std::vector<Parcel> exchange_records(const Ranks& ranks, TraceRecords& found, const TraceLayout& layout) {
  const ObjectOwners owners(layout, ranks.size());
  std::vector<Parcel> parcels(ranks.size());
  for (const ObjectIndex thread : layout.objects(TraceLevel::thread)) {
    if (auto records = found.take(thread)) {
      parcels[owners.owner(TraceLevel::thread, thread)].emplace_back(thread, std::move(records));
    }
  }
  return all_to_all(ranks, std::move(parcels));
}

/// What the root learns by opening the file.
struct TraceFileFacts {
  bool is_compressed = false;
  std::uint64_t first_record = 0;
  std::uint64_t size = 0;

  void serialize(auto& archive) { archive(is_compressed, first_record, size); }
};

/// Inflated lines on their way from the root to the rank that parses them.
class InflatedPiece {
 public:
  explicit InflatedPiece(std::string bytes) : bytes_(std::move(bytes)) {}

  /// The text, then its offset in the place of the padding.
  static InflatedPiece read_from(LineReader& reader) {
    const std::uint64_t offset = reader.offset();
    std::string bytes;
    bytes.reserve(inflated_piece_bytes + inflated_piece_bytes / 8);
    for (Lines lines; bytes.size() < inflated_piece_bytes && !(lines = reader.next()).text.empty();) {
      bytes += lines.text;
    }
    bytes.append(reinterpret_cast<const char*>(&offset), sizeof offset);
    bytes.append(Lines::padding - sizeof offset, '\0');
    return InflatedPiece(std::move(bytes));
  }

  const std::string& bytes() const { return bytes_; }
  Lines lines() const {
    Lines lines{{bytes_.data(), bytes_.size() - Lines::padding}};
    std::memcpy(&lines.offset, &bytes_[lines.text.size()], sizeof lines.offset);
    return lines;
  }

 private:
  std::string bytes_;
};

class SharedReading {
 public:
  SharedReading(const Ranks& ranks, Trace& trace, RecordSelection selection)
      : ranks_(ranks),
        trace_(trace),
        found_(trace.layout.count(TraceLevel::thread)),
        parser_(trace, std::move(selection), found_),
        progress_(ranks, "reading " + trace.source) {}

  void read_alone(LineReader& reader) {
    for (Lines lines; !(lines = reader.next()).text.empty(); progress_.report(reader.fraction_read())) {
      parser_.parse(lines);
    }
    trace_.records = std::move(found_);
  }

  void read_byte_ranges(LineReader& reader, const TraceFileFacts& file) {
    std::map<std::uint64_t, std::map<ObjectIndex, ThreadRecords>> records_by_stretch;
    std::vector<Stretch> stretches = first_stretches(file.first_record, file.size, ranks_.size());
    while (const std::optional<double> duration_s = plan_round(stretches)) {
      Stretch mine = stretches[ranks_.rank()];
      ranks_.together([&] { read_on(reader, mine, *duration_s); });
      stretches = gather_all(ranks_, mine);
      std::vector<Parcel> parcels = exchange_records(ranks_, found_, trace_.layout);
      std::uint64_t bytes_left = 0;
      for (int rank = 0; rank < ranks_.size(); ++rank) {
        for (auto& [thread, records] : parcels[rank])
          records_by_stretch[stretches[rank].begin][thread].append(std::move(*records));
        bytes_left += stretches[rank].bytes_left();
      }
      progress_.report(1 - static_cast<double>(bytes_left) / static_cast<double>(file.size));
    }
    for (auto& [begin, by_thread] : records_by_stretch) {
      for (auto& [thread, records] : by_thread) trace_.records.edit(thread).append(std::move(records));
    }
  }

  /// Inflating takes about as long as parsing, so the root does only that, one round ahead of the others.
  /// `reader` is null on those.
  void read_inflated(LineReader* reader) {
    for (bool has_more = true; has_more;) {
      std::optional<InflatedPiece> mine;
      if (reader) {
        has_more = deal_round(*reader);
        progress_.report(reader->fraction_read());
      } else {
        mine.emplace(ranks_.receive(0));
      }
      ranks_.agree();
      deliver_records(ranks_, found_, trace_);
      broadcast(ranks_, has_more);
      if (mine) parser_.parse(mine->lines());
    }
    deliver_records(ranks_, found_, trace_);
  }

  const paraver::RecordTally& tally() const { return parser_.tally(); }

 private:
  void read_on(LineReader& reader, Stretch& stretch, double duration_s) {
    if (stretch.bytes_left() == 0) return;
    const std::uint64_t first = stretch.next;
    const std::uint64_t end = std::min(stretch.end, first + 2 * round_bytes);
    const auto start = std::chrono::steady_clock::now();
    std::chrono::duration<double> spent{};
    reader.restrict_to(first, end);
    do {
      const Lines lines = reader.next();
      if (!lines.text.empty()) parser_.parse(lines);
      stretch.next = lines.text.empty() ? end : std::min(reader.offset(), end);
      spent = std::chrono::steady_clock::now() - start;
    } while (stretch.next < end && spent.count() < duration_s);
    stretch.bytes_per_s = static_cast<double>(stretch.next - first) / std::max(spent.count(), 1e-6);
  }

  /// Every other rank gets a piece, if only an empty one. Returns whether the last had text.
  bool deal_round(LineReader& reader) {
    bool has_more = true;
    for (int rank = 1; rank < ranks_.size(); ++rank) {
      InflatedPiece piece(std::string(Lines::padding, '\0'));
      if (has_more) ranks_.attempt([&] { piece = InflatedPiece::read_from(reader); });
      has_more = !piece.lines().text.empty();
      ranks_.send(rank, piece.bytes());
    }
    return has_more;
  }

  const Ranks& ranks_;
  Trace& trace_;
  TraceRecords found_;
  paraver::RecordParser parser_;
  Progress progress_;
};

}  // namespace

void deliver_records(const Ranks& ranks, TraceRecords& found, Trace& trace) {
  for (Parcel& parcel : exchange_records(ranks, found, trace.layout)) {
    for (auto& [thread, records] : parcel) trace.records.edit(thread).append(std::move(*records));
  }
}

Trace read_trace(const Ranks& ranks, const std::filesystem::path& path, const SelectRecords& select) {
  Trace trace;
  TraceHeader& header = trace;
  TraceFileFacts file;
  std::optional<LineReader> reader;
  ranks.on_root([&] {
    header = paraver::read_header(path, reader.emplace(path), trace.diagnostics);
    privacy_of_inputs().add(path);
    file = {reader->is_compressed(), reader->offset(), reader->file_size()};
  });
  broadcast(ranks, header);
  broadcast(ranks, trace.diagnostics);
  broadcast(ranks, file);
  RecordSelection selection;
  ranks.together([&] {
    selection = select(header);
    if (!reader && !file.is_compressed) reader.emplace(path);
  });

  trace.records = TraceRecords(trace.layout.count(TraceLevel::thread));
  SharedReading reading(ranks, trace, std::move(selection));
  if (ranks.size() == 1) {
    reading.read_alone(*reader);
  } else if (file.is_compressed) {
    reading.read_inflated(reader ? &*reader : nullptr);
  } else {
    reading.read_byte_ranges(*reader, file);
  }

  paraver::RecordTally tally = reading.tally();
  tally.is_cut_off |= reader && reader->is_cut_off();
  reduce(ranks, tally, [](auto& lower, const auto& higher) { lower.merge(higher); });
  broadcast(ranks, tally);
  ranks.together([&] { tally.apply_to(trace); });
  return trace;
}

}  // namespace headroom
