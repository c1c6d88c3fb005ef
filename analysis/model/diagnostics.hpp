#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "analysis/model/table.hpp"

namespace headroom {

/// `warning`: some figures are missing or in doubt. `note`: worth knowing; the figures stand.
enum class Severity { warning, note };

/// Trouble that the analysis survives, counted by code. Merging is commutative, so the outcome does not
/// depend on which rank met what.
class Diagnostics {
 public:
  /// Of several messages under one code, the first in text order is shown, and the counts are summed.
  void add(Severity severity, const std::string& code, std::string message, std::uint64_t count = 1);
  void merge(const Diagnostics& other);
  bool contains(const std::string& code) const { return by_code_.contains(code); }

  /// `severity code count message`, warnings first.
  Table table() const;

  void serialize(auto& archive) { archive(by_code_); }

 private:
  struct Entry {
    Severity severity = Severity::note;
    std::uint64_t count = 0;
    std::string message;

    void serialize(auto& archive) { archive(severity, count, message); }
  };

  std::map<std::string, Entry> by_code_;
};

}  // namespace headroom
