#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "analysis/base/diagnostic_codes.hpp"
#include "analysis/base/table.hpp"

namespace headroom {

/// `warning`: some figures are missing or in doubt. `note`: worth knowing; the figures stand.
enum class Severity { warning, note };

struct DiagnosticRow {
  std::string run, severity, code;
  std::uint64_t count = 0;
  std::string message;
  static const Schema schema;
};

/// Trouble that the analysis survives, counted by code and message. Merging is commutative, so the outcome
/// does not depend on which rank met what.
class Diagnostics {
 public:
  /// Equal messages sum their counts. A code keeps its first 1,000 messages, and only counts the others.
  void add(Severity severity, DiagnosticCode code, std::string message, std::uint64_t count = 1);
  void merge(const Diagnostics& other);
  bool contains(DiagnosticCode code) const { return by_code_.contains(code.text()); }

  /// A row for each message, with the warnings first.
  std::vector<DiagnosticRow> rows() const;
  Table table() const { return rows(); }

  void serialize(auto& archive) { archive(by_code_); }

 private:
  struct Tally {
    Severity severity = Severity::note;
    std::uint64_t count = 0;

    void add(const Tally& other);
    void serialize(auto& archive) { archive(severity, count); }
  };

  /// Of messages that differ only in a number, that of rank 2 comes before that of rank 10.
  struct ShorterFirst {
    bool operator()(const std::string& left, const std::string& right) const {
      return left.size() != right.size() ? left.size() < right.size() : left < right;
    }
  };

  struct Messages {
    std::map<std::string, Tally, ShorterFirst> kept;
    Tally others;

    void add(std::string message, const Tally& tally);
    void serialize(auto& archive) { archive(kept, others); }
  };

  std::map<std::string, Messages> by_code_;
};

}  // namespace headroom
