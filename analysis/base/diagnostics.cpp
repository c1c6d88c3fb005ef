#include "analysis/base/diagnostics.hpp"

#include <algorithm>
#include <utility>

#include "analysis/base/schema.hpp"

namespace headroom {

const Schema DiagnosticRow::schema = schema_of<DiagnosticRow>(
    "diagnostics", "Trouble that the analysis survived", run_column<DiagnosticRow>,
    column<&DiagnosticRow::severity>("warning: figures are missing or in doubt; note: they stand"),
    column<&DiagnosticRow::code>("A stable name for the kind of trouble"),
    column<&DiagnosticRow::count>("How many files, samples, threads or records it concerns"),
    column<&DiagnosticRow::message>("What happened, and what to do"));

void Diagnostics::Tally::add(const Tally& other) {
  severity = std::min(severity, other.severity);
  count += other.count;
}

void Diagnostics::add(Severity severity, const std::string& code, std::string message, std::uint64_t count) {
  constexpr std::size_t most_messages = 1000;
  auto& [kept, others] = by_code_[code];
  kept[std::move(message)].add({severity, count});
  if (kept.size() > most_messages) others.add(kept.extract(std::prev(kept.end())).mapped());
}

void Diagnostics::merge(const Diagnostics& other) {
  for (const auto& [code, messages] : other.by_code_) {
    for (const auto& [message, tally] : messages.kept) add(tally.severity, code, message, tally.count);
    by_code_[code].others.add(messages.others);
  }
}

std::vector<DiagnosticRow> Diagnostics::rows() const {
  std::vector<DiagnosticRow> rows;
  for (const Severity severity : {Severity::warning, Severity::note}) {
    const char* severity_name = severity == Severity::warning ? "warning" : "note";
    for (const auto& [code, messages] : by_code_) {
      for (const auto& [message, tally] : messages.kept) {
        if (tally.severity == severity)
          rows.push_back({.severity = severity_name, .code = code, .count = tally.count, .message = message});
      }
      if (messages.others.count > 0 && messages.others.severity == severity)
        rows.push_back({.severity = severity_name,
                        .code = code,
                        .count = messages.others.count,
                        .message = "there are more of this kind than are listed"});
    }
  }
  return rows;
}

}  // namespace headroom
