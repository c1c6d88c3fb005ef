#pragma once

#include <string>

#include "analysis/model/profile.hpp"

namespace headroom {

/// Turns a profile's times into what its tables show.
class ProfileScale {
 public:
  explicit ProfileScale(const Profile& profile)
      : total_(profile.total()),
        seconds_per_unit_(profile.gaps.seconds.empty() ? profile.seconds_per_unit : absent) {}

  double seconds(double time) const { return time * seconds_per_unit_; }
  double percent(double time) const { return 100 * time / total_; }
  double elapsed_percent(double time, double elapsed_s) const {
    return std::min(100 * seconds(time) / elapsed_s, 100.0);
  }

 private:
  double total_;
  double seconds_per_unit_;
};

/// "file.c:10-14", with the file's base name; empty if unknown.
std::string source_text(const SourceSpan& source);

/// These two have no `run` column yet, and keep the order of the profile's loops.
Table loops_table(const Profile& profile, double elapsed_s);
/// The instructions of the first 20 loops that have a listing.
Table listings_table(const Profile& profile);

}  // namespace headroom
