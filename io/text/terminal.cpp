#include "io/text/terminal.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "analysis/base/error.hpp"
#include "io/text/table_text.hpp"

namespace headroom {

void print_result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw InputError("cannot write to standard output: {}", std::strerror(errno));
  }
}

void print_message(std::string_view message) {
  std::string text = fmt::format("headroom: {}\n", message);
  // Messages quote names from users' files, which must not drive the terminal.
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' && byte != '\n'; }, ' ');
  std::fputs(text.c_str(), stderr);
}

void print_diagnostics(const std::vector<DiagnosticRow>& diagnostics) {
  constexpr std::ptrdiff_t most_of_one_code = 10;

  const auto print = [](const DiagnosticRow& row, std::string_view message) {
    const std::string& run = row.run;
    print_message(printable(
        fmt::format("{}: {}{}{} [{}]", row.severity, run, run.empty() ? "" : ": ", message, row.code)));
  };
  for (auto first = diagnostics.begin(); first != diagnostics.end();) {
    const auto end = std::find_if(first, diagnostics.end(), [&](const DiagnosticRow& row) {
      return row.code != first->code || row.run != first->run;
    });
    const auto shown_end = first + std::min(end - first, most_of_one_code);
    for (auto row = first; row != shown_end; ++row) print(*row, row->message);
    if (shown_end != end) print(*first, fmt::format("and {} more of this kind", end - shown_end));
    first = end;
  }
}

}  // namespace headroom
