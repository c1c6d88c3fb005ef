#include "analysis/model/diagnostics.hpp"

#include <algorithm>
#include <utility>

namespace headroom {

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

Table Diagnostics::table() const {
  Table table("diagnostics", "Trouble that the analysis survived",
              {text_column("severity", "warning: figures are missing or in doubt; note: they stand"),
               text_column("code", "A stable name for the kind of trouble"),
               integer_column("count", "", "How many files, samples, threads or records it concerns"),
               text_column("message", "What happened, and what to do")});
  for (const Severity severity : {Severity::warning, Severity::note}) {
    const char* severity_name = severity == Severity::warning ? "warning" : "note";
    for (const auto& [code, messages] : by_code_) {
      for (const auto& [message, tally] : messages.kept) {
        if (tally.severity == severity) table.add_row({severity_name, code, tally.count, message});
      }
      if (messages.others.count > 0 && messages.others.severity == severity)
        table.add_row(
            {severity_name, code, messages.others.count, "there are more of this kind than are listed"});
    }
  }
  return table;
}

}  // namespace headroom
