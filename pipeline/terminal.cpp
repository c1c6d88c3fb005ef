#include "pipeline/terminal.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "analysis/model/error.hpp"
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

void print_diagnostics(const Table& diagnostics) {
  for (const Row& row : diagnostics.rows()) {
    const std::string& run = row.text("run");
    print_message(printable(fmt::format("{}: {}{}{} [{}]", row.text("severity"), run, run.empty() ? "" : ": ",
                                        row.text("message"), row.text("code"))));
  }
}

}  // namespace headroom
