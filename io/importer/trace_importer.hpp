#pragma once

#include <functional>
#include <optional>
#include <stdexcept>

#include "analysis/base/error.hpp"
#include "io/file/line_reader.hpp"
#include "io/file/packing.hpp"
#include "io/importer/importer.hpp"

// Several ranks read one trace together. Each calls its importer's read_trace(), which takes these steps:
//
//   the root opens the trace   ->  all learn its header  ->  select() says which records to keep
//   each rank decodes streams  ->  the records go to the ranks that own their threads (ObjectOwners)
//
// A stream is what one rank can decode alone: the files of one node, or a range of lines. The importer knows
// the format, and the driver knows the ranks.

namespace headroom {

/// All members are collective. A failure in the work that they are given is thrown on all ranks.
class StreamDriver {
 public:
  /// If false, only views are wanted, and the importer need fill only Measurement::trace.
  bool is_for_analysis = true;
  bool has_thread_rows = false;  ///< for views, in a trace whose rows can be CPUs or threads

  virtual ~StreamDriver() = default;

  virtual void on_root(const std::function<void()>& work) = 0;
  virtual void together(const std::function<void()>& work) = 0;
  /// Every rank's values become the root's.
  template <class... Values>
  void broadcast(Values&... values) {
    (share(values, [](Values&, Values&&) {}, false), ...);
  }
  /// Every rank's value becomes the merged ones of all.
  template <class Value>
  void merge(Value& value) {
    share(value, [](Value& lower, Value&& higher) { lower.merge(std::move(higher)); }, true);
  }

  /// The records that the views need.
  virtual RecordSelection select(const TraceHeader& header) = 0;
  /// Calls `decode` with the index of each stream that falls to this rank; equal sizes give equal shares.
  virtual void for_own_streams(const std::string& source, const std::vector<std::uint64_t>& stream_bytes,
                               const std::function<void(std::size_t)>& decode) = 0;
  /// Moves the records that the ranks have put into `trace` to their owners, lower ranks' first.
  virtual void deliver(Trace& trace) = 0;
  /// For a trace in one file of text. The root's `reader` is at the first record, and the others have none.
  /// `parse` puts records into `trace`, and they reach their owners in the order of the file.
  virtual void read_lines(Trace& trace, std::optional<LineReader>& reader,
                          const std::function<void(Lines)>& parse) = 0;

 protected:
  using MergeBytes = std::function<void(std::string& lower, std::string&& higher)>;

  virtual bool is_alone() const = 0;
  /// Without `merge`, the root's bytes count.
  virtual void share_bytes(std::string& bytes, const MergeBytes& merge) = 0;

 private:
  template <class Value>
  void share(Value& value, auto merge, bool merges) {
    if (is_alone()) return;
    const MergeBytes merge_bytes = [&](std::string& lower, std::string&& higher) {
      auto merged = unpack<Value>(std::move(lower));
      merge(merged, unpack<Value>(std::move(higher)));
      lower = pack(merged);
    };
    std::string bytes = pack(value);
    share_bytes(bytes, merges ? merge_bytes : nullptr);
    value = unpack<Value>(std::move(bytes));
  }
};

[[noreturn]] inline void refuse_thread_rows(const std::string& path) {
  throw InputError("--rows thread is for a raw ovni folder, and {} is none", path);
}

class TraceImporter : public Importer {
 public:
  using Importer::Importer;

  /// Names in configs/views/, without ".cfg" and with blanks between them.
  virtual std::string_view default_views() const = 0;
  /// For `view`: all that `path` holds as one trace; none if it is not of this format.
  virtual std::optional<RunInput> detect_trace(const std::filesystem::path& path) = 0;
  /// Collective. Only the root's `into` needs more than the trace, its events and its CPUs.
  virtual void read_trace(const RunInput& run, StreamDriver& driver, Measurement& into) = 0;

 private:
  void read(const RunInput&, const InputPart&, Measurement&) final {
    throw std::logic_error("a trace is read by streams");
  }
};

}  // namespace headroom
