#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "analysis/model/measurement.hpp"
#include "io/binary/binaries.hpp"
#include "io/perf/survey.hpp"

namespace headroom::perf {

/// Turns the samples of all events into CodeSamples.
class RegisterReader {
 public:
  /// Whether any event has all general registers, or counts instructions.
  static bool finds_any_in(const Survey& survey);

  RegisterReader(const Survey& survey, std::function<Binary&(const MappedFile&)> binary_of,
                 CodeSampleSink sink);

  /// `mapping` holds the sample's address.
  void operator()(const Sample& sample, const Mapping& mapping);

 private:
  bool read_registers(const Sample& sample, std::uint64_t address, bool is_aarch64);
  /// Valid until the next call.
  std::string_view stack_of(const Sample& sample);

  const Survey& survey_;
  std::function<Binary&(const MappedFile&)> binary_of_;
  CodeSampleSink sink_;
  std::vector<bool> is_main_event_;
  std::vector<const Binary*> binaries_;  ///< by file
  bool has_spills_;
  RegisterSample registers_;
  std::vector<std::uint32_t> stack_;
};

}  // namespace headroom::perf
