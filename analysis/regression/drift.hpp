#pragma once

#include <span>

#include "analysis/base/table.hpp"

namespace headroom {

/// Notices a rise that is too slow to show from night to night, against a level that does not follow it.
/// Values are logarithms, and higher is worse. docs/reference/nightly.md gives the rule.
class Drift {
 public:
  /// Whether this night is part of a drift of more than `limit`.
  bool add(double cost, double limit);
  /// Forgets all nights, and starts from the last few of these.
  void restart(std::span<const double> costs);
  void accept_if_stopped();

  bool is_standing() const { return !is_absent(origin_); }
  /// The level from which a standing drift started.
  double origin() const { return origin_; }

 private:
  std::span<const double> last(std::size_t count) const;
  double find_origin(double limit) const;

  Reals costs_;
  double lowest_level_ = absent;  ///< the least median of a long stretch
  double origin_ = absent;
};

}  // namespace headroom
