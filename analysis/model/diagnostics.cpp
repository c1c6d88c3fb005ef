#include "analysis/model/diagnostics.hpp"

#include <algorithm>
#include <utility>

namespace headroom {

void Diagnostics::add(Severity severity, const std::string& code, std::string message, std::uint64_t count) {
  Entry& entry = by_code_[code];
  entry.severity = std::min(entry.severity, severity);
  entry.count += count;
  if (entry.message.empty() || message < entry.message) entry.message = std::move(message);
}

void Diagnostics::merge(const Diagnostics& other) {
  for (const auto& [code, entry] : other.by_code_) add(entry.severity, code, entry.message, entry.count);
}

Table Diagnostics::table() const {
  Table table("diagnostics", "Trouble that the analysis survived",
              {text_column("severity", "warning: figures are missing or in doubt; note: they stand"),
               text_column("code", "A stable name for the kind of trouble"),
               integer_column("count", "", "How many files, samples, threads or records it concerns"),
               text_column("message", "What happened, and what to do")});
  for (const Severity severity : {Severity::warning, Severity::note}) {
    for (const auto& [code, entry] : by_code_) {
      if (entry.severity != severity) continue;
      table.add_row({severity == Severity::warning ? "warning" : "note", code, entry.count, entry.message});
    }
  }
  return table;
}

}  // namespace headroom
