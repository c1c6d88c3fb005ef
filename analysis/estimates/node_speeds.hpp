#pragma once

#include <optional>
#include <string>

#include "analysis/model/calibration.hpp"

namespace headroom::estimates {

/// What a thread pays for data, by the bytes that it touches before it comes back to the same ones. Data in
/// L1 costs nothing here: the pipeline model has counted that.
class NodeSpeeds {
 public:
  /// Without a calibration, those of an ordinary server core that shares its memory with the others.
  explicit NodeSpeeds(const std::optional<Calibration>& calibration);

  bool is_measured() const { return is_measured_; }
  const Calibration& calibration() const { return calibration_; }
  double cycle_ns() const { return 1 / calibration_.clock_ghz; }

  /// For one cache line of a stream.
  double read_ns(double working_set_bytes) const;
  double write_ns(double working_set_bytes) const;
  double random_ns(double working_set_bytes) const;

  /// 0 for L1; memory comes after the last cache.
  std::size_t level_of(double working_set_bytes) const;
  std::size_t memory_level() const { return calibration_.cache_bytes.size(); }
  std::string level_name(std::size_t level) const;
  /// The read bandwidth well inside a level.
  double gigabytes_per_s(std::size_t level) const;

 private:
  double interpolated(double AccessCosts::* cost, double working_set_bytes) const;
  double beyond_first_level(double working_set_bytes) const;

  Calibration calibration_;
  bool is_measured_;
};

}  // namespace headroom::estimates
