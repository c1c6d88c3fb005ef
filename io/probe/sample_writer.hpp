#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "analysis/model/sampled_state.hpp"
#include "analysis/model/samples.hpp"

struct ZSTD_CCtx_s;

namespace headroom::probe {

struct SampleFormat {
  std::uint64_t period_ns = 0;  ///< at the start
  std::uint64_t register_mask = 0;
  std::uint64_t limit_bytes = 0;  ///< nothing is added once the file is this large; 0 for no limit
};

/// Who did something and when, on CLOCK_MONOTONIC.
struct Origin {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t time_ns = 0;
};

/// Writes samples as a compressed perf.data file, with an event for each SampledState. Until finish(), it
/// reads as a killed perf's file. Any thread may call it.
class SampleWriter {
 public:
  /// Overwrites the file. Failures, here and later, are InputErrors.
  SampleWriter(const std::filesystem::path& path, const SampleFormat& format);

  void add_exec(const Origin& origin, std::string_view name);
  /// Of a thread, if the parent is its own process.
  void add_start(const Origin& origin, std::uint32_t parent_pid);
  void add_exit(const Origin& origin);
  void add_mapping(const Origin& origin, std::uint64_t begin, std::uint64_t end, std::uint64_t file_offset,
                   const MappedFile& file);
  /// The chain is words: the instruction, return addresses, and 0 if it is truncated. The registers are those
  /// of the format. They and the spills, an array of Spill, are kept only for user mode.
  void add_sample(const Origin& origin, SampledState state, std::uint64_t period_ns, std::string_view chain,
                  std::string_view registers = {}, std::string_view spills = {});
  void add_lost(std::uint64_t samples);

  void flush();
  void finish();

  const std::filesystem::path& path() const { return path_; }
  /// Whether a record was left out for the limit.
  bool is_full() const;
  /// On average, once compressed.
  double bytes_per_sample() const;
  std::set<std::uint32_t> sampled_processes() const;
  /// By process: the jitdumps that it has mapped.
  std::map<std::uint32_t, std::set<std::string>> jit_dumps() const;

 private:
  void add_record(std::uint32_t type, std::uint16_t misc, const std::string& body);
  void write(std::string_view bytes);
  std::string header(std::uint64_t feature_bits) const;

  std::filesystem::path path_;
  SampleFormat format_;
  std::ofstream file_;
  std::shared_ptr<ZSTD_CCtx_s> compressor_;
  std::string pending_;
  std::string clock_feature_;
  std::uint64_t data_bytes_ = 0;
  bool is_full_ = false;
  std::uint64_t samples_ = 0;
  std::uint64_t sample_bytes_ = 0;  ///< this and the next before compression
  std::uint64_t record_bytes_ = 0;
  std::set<std::uint32_t> sampled_processes_;
  std::map<std::uint32_t, std::set<std::string>> jit_dumps_;
  mutable std::recursive_mutex mutex_;
};

}  // namespace headroom::probe
