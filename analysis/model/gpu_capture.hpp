#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/table.hpp"

namespace headroom {

/// Copies include memsets.
enum class GpuWork { kernel, copy };

struct GpuDevice {
  std::string number;  ///< as the tool counts them
  std::string model;
  std::string uuid;  ///< where the tool gives it, a GPU is known again in other captures

  auto operator<=>(const GpuDevice&) const = default;
};

/// A kernel's name, or the direction of a copy.
struct GpuName {
  GpuWork work = GpuWork::kernel;
  std::string text;

  auto operator<=>(const GpuName&) const = default;
};

struct GpuOperation {
  std::int64_t begin_ns = 0;
  std::int64_t end_ns = 0;
  std::uint32_t device = 0;
  std::uint32_t name = 0;
  double bytes = absent;
};

/// Numbers distinct values in the order in which they come.
template <class Value>
class Numbered {
 public:
  std::uint32_t number_of(const Value& value) {
    const auto [entry, is_new] = numbers_.try_emplace(value, static_cast<std::uint32_t>(values_.size()));
    if (is_new) values_.push_back(value);
    return entry->second;
  }
  const std::vector<Value>& values() const { return values_; }

 private:
  std::map<Value, std::uint32_t> numbers_;
  std::vector<Value> values_;
};

/// What one session of a GPU profiler saw, on one clock.
struct GpuCapture {
  /// No time is above this, 146 years, so that sums of two cannot overflow.
  static constexpr std::int64_t latest_ns = std::int64_t{1} << 62;

  std::string name;
  std::string host;  ///< the node from whose boot its clock counts, where the file tells
  Numbered<GpuDevice> devices;
  Numbered<GpuName> names;
  std::vector<GpuOperation> operations;
  bool traces_kernels = false;  ///< so that none means none, and not unknown
  bool traces_copies = false;
  double bytes_step = 0;                     ///< what sizes were rounded to
  std::optional<std::int64_t> zero_unix_ns;  ///< the wall-clock time of the clock's zero
};

}  // namespace headroom
