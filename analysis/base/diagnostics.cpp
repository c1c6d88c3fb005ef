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

void Diagnostics::Messages::add(std::string message, const Tally& tally) {
  constexpr std::size_t most_messages = 1000;
  kept[std::move(message)].add(tally);
  if (kept.size() > most_messages) others.add(kept.extract(std::prev(kept.end())).mapped());
}

void Diagnostics::add(Severity severity, DiagnosticCode code, std::string message, std::uint64_t count) {
  by_code_[code.text()].add(std::move(message), {severity, count});
}

void Diagnostics::merge(const Diagnostics& other) {
  for (const auto& [code, messages] : other.by_code_) {
    for (const auto& [message, tally] : messages.kept) by_code_[code].add(message, tally);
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
