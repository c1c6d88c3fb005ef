#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <string_view>

#include "analysis/model/samples.hpp"

struct ZSTD_CCtx_s;

namespace headroom::probe {

/// The name of the event that weighs a profile made of the probe's samples.
inline constexpr std::string_view timer_event_name = "cpu-timer:u";

struct SampleFormat {
  std::uint64_t period_ns = 0;
  std::uint64_t stack_period_ns = 0;
  std::uint64_t register_mask = 0;
};

/// Who did something and when, on CLOCK_MONOTONIC.
struct Origin {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t time_ns = 0;
};

/// Writes the probe's samples as a compressed perf.data file with the two events that `record` gives perf: a
/// sparse one with stacks, and a dense one with registers. Until finish(), it reads as a killed perf's file.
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
  void add_sample(const Origin& origin, std::uint64_t pc, std::uint64_t period_ns,
                  std::string_view registers);
  void add_stack(const Origin& origin, std::uint64_t pc, std::uint64_t period_ns, std::string_view registers,
                 std::string_view stack);
  void add_lost(std::uint64_t samples);

  void flush();
  void finish();

 private:
  void add_record(std::uint32_t type, std::uint16_t misc, const std::string& body);
  void write(std::string_view bytes);
  std::string header(std::uint64_t feature_bits) const;

  std::filesystem::path path_;
  SampleFormat format_;
  std::ofstream file_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
  std::string pending_;
  std::string clock_feature_;
  std::uint64_t data_bytes_ = 0;
};

}  // namespace headroom::probe
