#include "pipeline/parallel/stream_reading.hpp"

#include <algorithm>
#include <cereal/types/memory.hpp>
#include <chrono>

#include "analysis/base/text.hpp"
#include "io/file/byte_ranges.hpp"
#include "io/importer/trace_importer.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"
#include "pipeline/parallel/share_work.hpp"

// A file of text is read in rounds. In each, the ranks parse pieces of it and then hand the records to their
// owners, so no rank holds more than a piece's worth of others' records. The owners put the pieces in the
// order of the file.

namespace headroom {
namespace {

constexpr std::size_t inflated_piece_bytes = 4 << 20;

using RecordsOfThreads = std::vector<std::pair<ObjectIndex, std::unique_ptr<ThreadRecords>>>;
using ParseLines = std::function<void(Lines)>;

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

class RankStreams final : public StreamDriver {
 public:
  RankStreams(const Ranks& ranks, const TraceRequest& request) : ranks_(ranks), request_(request) {
    is_for_analysis = request.is_for_analysis;
    has_thread_rows = request.has_thread_rows;
  }

  void on_root(const std::function<void()>& work) override { ranks_.on_root(work); }
  void together(const std::function<void()>& work) override { ranks_.together(work); }

  RecordSelection select(const TraceHeader& header) override {
    RecordSelection selection;
    ranks_.together([&] { selection = request_.select(header); });
    return selection;
  }

  void for_own_streams(const std::string& source, const std::vector<std::uint64_t>& stream_bytes,
                       const std::function<void(std::size_t)>& decode) override {
    Progress progress(ranks_, "reading " + source);
    const std::vector<std::size_t> own = share_of_rank(stream_bytes, ranks_.rank(), ranks_.size());
    ranks_.together([&] {
      for (std::size_t done = 0; done < own.size(); progress.report(as_real(++done) / as_real(own.size())))
        decode(own[done]);
    });
  }

  void deliver(Trace& trace) override { deliver_into(trace, trace.records); }

  void read_lines(Trace& trace, std::optional<LineReader>& reader, const ParseLines& parse) override {
    Progress progress(ranks_, "reading " + trace.source);
    if (is_alone()) {
      for (Lines lines; !(lines = reader->next()).text.empty(); progress.report(reader->fraction_read()))
        parse(lines);
      return;
    }
    std::optional<std::pair<std::uint64_t, std::uint64_t>> plain_bytes;  // of the records
    if (reader && !reader->is_compressed()) plain_bytes = {reader->offset(), reader->file_size()};
    broadcast(plain_bytes);
    ranks_.together([&] {
      if (plain_bytes && !reader) reader.emplace(trace.source);
    });
    trace.records =
        plain_bytes ? read_ranges(trace, *reader, plain_bytes->first, plain_bytes->second, parse, progress)
                    : read_inflated(trace, reader, parse, progress);
  }

 private:
  bool is_alone() const override { return ranks_.size() == 1; }

  void share_bytes(std::string& bytes, const MergeBytes& merge) override {
    if (merge) reduce(ranks_, bytes, merge);
    ranks_.broadcast(bytes);
  }

  /// Empties the trace's records. Element r holds what rank r had found of this rank's threads.
  std::vector<RecordsOfThreads> exchange_records(Trace& trace) const {
    const ObjectOwners owners(trace.layout, ranks_.size());
    std::vector<RecordsOfThreads> by_rank(ranks_.size());
    for (const ObjectIndex thread : trace.layout.objects(TraceLevel::thread)) {
      if (auto records = trace.records.take(thread))
        by_rank[owners.owner(TraceLevel::thread, thread)].emplace_back(thread, std::move(records));
    }
    return all_to_all(ranks_, std::move(by_rank));
  }

  void deliver_into(Trace& trace, TraceRecords& owned) const {
    for (RecordsOfThreads& arrived : exchange_records(trace)) {
      for (auto& [thread, records] : arrived) owned.edit(thread).append(std::move(*records));
    }
  }

  TraceRecords read_ranges(Trace& trace, LineReader& reader, std::uint64_t begin, std::uint64_t end,
                           const ParseLines& parse, Progress& progress) const {
    std::map<std::uint64_t, std::map<ObjectIndex, ThreadRecords>> records_by_range;
    std::vector<ByteRange> ranges = first_ranges(begin, end, ranks_.size());
    while (const std::optional<double> duration_s = plan_round(ranges)) {
      ByteRange mine = ranges[ranks_.rank()];
      ranks_.together([&] { read_for(*duration_s, reader, mine, parse); });
      ranges = gather_all(ranks_, mine);
      std::vector<RecordsOfThreads> arrived = exchange_records(trace);
      std::uint64_t bytes_left = 0;
      for (int rank = 0; rank < ranks_.size(); ++rank) {
        for (auto& [thread, records] : arrived[rank])
          records_by_range[ranges[rank].begin][thread].append(std::move(*records));
        bytes_left += ranges[rank].bytes_left();
      }
      progress.report(1 - as_real(bytes_left) / as_real(end));
    }
    TraceRecords owned(trace.layout.count(TraceLevel::thread));
    for (auto& [first_byte, by_thread] : records_by_range) {
      for (auto& [thread, records] : by_thread) owned.edit(thread).append(std::move(records));
    }
    return owned;
  }

  static void read_for(double duration_s, LineReader& reader, ByteRange& range, const ParseLines& parse) {
    if (range.bytes_left() == 0) return;
    const std::uint64_t first = range.next;
    const std::uint64_t end = std::min(range.end, first + 2 * round_bytes);
    const auto start = std::chrono::steady_clock::now();
    std::chrono::duration<double> spent{};
    reader.restrict_to(first, end);
    do {
      const Lines lines = reader.next();
      if (!lines.text.empty()) parse(lines);
      range.next = lines.text.empty() ? end : std::min(reader.offset(), end);
      spent = std::chrono::steady_clock::now() - start;
    } while (range.next < end && spent.count() < duration_s);
    range.bytes_per_s = static_cast<double>(range.next - first) / std::max(spent.count(), 1e-6);
  }

  /// Inflating takes about as long as parsing, so the root does only that, one round ahead of the others.
  TraceRecords read_inflated(Trace& trace, std::optional<LineReader>& reader, const ParseLines& parse,
                             Progress& progress) {
    TraceRecords owned(trace.layout.count(TraceLevel::thread));
    for (bool has_more = true; has_more;) {
      std::optional<InflatedPiece> mine;
      if (reader) {
        has_more = send_pieces(*reader);
        progress.report(reader->fraction_read());
      } else {
        mine.emplace(ranks_.receive(0));
      }
      ranks_.agree();
      deliver_into(trace, owned);
      broadcast(has_more);
      if (mine) parse(mine->lines());
    }
    deliver_into(trace, owned);
    return owned;
  }

  /// Every other rank gets a piece, if only an empty one. Returns whether the last had text.
  bool send_pieces(LineReader& reader) const {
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
  const TraceRequest& request_;
};

}  // namespace

Measurement read_trace(const Ranks& ranks, TraceImporter& importer, const RunInput& input,
                       const TraceRequest& request) {
  RankStreams driver(ranks, request);
  Measurement measured;
  importer.read_trace(input, driver, measured);
  return measured;
}

Trace read_trace_at(const Ranks& ranks, const std::filesystem::path& path, const TraceRequest& request) {
  const AnalysisOptions options;
  Importers importers(options);
  RunInput input;
  ranks.on_root([&] {
    input = importers.find_trace(path);
    if (request.has_thread_rows && !contains(importers.of(input).options(input), "rows"))
      refuse_thread_rows(path);
  });
  broadcast(ranks, input);
  return std::move(
      *read_trace(ranks, dynamic_cast<TraceImporter&>(importers.of(input)), input, request).trace);
}

}  // namespace headroom
