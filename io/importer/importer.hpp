#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/measurement.hpp"
#include "analysis/model/options.hpp"

// A format's folder holds its whole importer, which builds no table and knows no other importer. The list in
// importers.cpp has a line for each.

namespace headroom {

inline constexpr int unknown_rank = -1;

/// What one rank can read alone: a file, or a whole run.
struct InputPart {
  std::string path;
  std::uint64_t bytes = 0;
  int rank = unknown_rank;    ///< of the measured program, if the file holds one rank only
  bool is_only_part = false;  ///< if it is rank 0, that may have been a launcher with all the ranks

  void serialize(auto& archive) { archive(path, bytes, rank, is_only_part); }
};

/// One run that was found, before anything of it is read.
struct RunInput {
  std::string format;
  std::string name;
  std::string path;
  std::vector<InputPart> files;
  std::string member;                      ///< which run, if `path` holds several
  bool has_guessed_ranks = false;          ///< its files are numbered in name order
  std::vector<std::string> outer_folders;  ///< those that were given for the runs in their subfolders
  std::vector<TimeSpan> pauses;            ///< of its ranks, on the wall clock

  std::uint64_t bytes() const {
    std::uint64_t sum = 0;
    for (const InputPart& file : files) sum += file.bytes;
    return sum;
  }
  void serialize(auto& archive) {
    archive(format, name, path, files, member, has_guessed_ranks, outer_folders, pauses);
  }
};

/// What a format holds.
enum class Content {
  samples,    ///< which can be filtered
  profile,    ///< that another tool has summed up
  events,     ///< in time order
  companion,  ///< measurements that join the run in whose folder they lie, and are else a run of their own
  results,    ///< of an earlier analysis
};

struct InputFormat {
  std::string_view name;         ///< the run's `source`
  std::string_view description;  ///< for the message about an input of no known format
  Content content;
};

/// Each rank has its own importers for the length of an analysis, so they may keep what they have read.
class Importer {
 public:
  explicit Importer(InputFormat format) : format_(format) {}
  virtual ~Importer() = default;

  const InputFormat& format() const { return format_; }
  /// The runs that a file or folder itself is, judged by content; none if it is not of this format.
  virtual std::vector<RunInput> detect(const std::filesystem::path& path) = 0;
  /// The options of `analyze` that have an effect on this run, with blanks between them.
  virtual std::string_view options(const RunInput& /*run*/) const { return ""; }
  /// How ranks can share the reading of a run. By default one reads it whole.
  virtual std::vector<InputPart> parts(const RunInput& run) const { return {{run.path, 1 + run.bytes()}}; }
  /// Adds a part to `into`, which may hold other parts of the run. Throws an InputError if the run is
  /// unusable.
  virtual void read(const RunInput& run, const InputPart& part, Measurement& into) = 0;
  /// For a companion: adds what its files beside a run of another format hold. That run's `info` is complete.
  /// Trouble with these files is only a diagnostic.
  virtual void read_beside(const RunInput& /*run*/, Measurement& /*into*/) {}

 private:
  InputFormat format_;
};

}  // namespace headroom
