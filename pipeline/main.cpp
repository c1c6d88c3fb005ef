// The large program, which `headroom` becomes for every command but `record`.

#include "analysis/base/version.hpp"
#include "io/binary/debug_search.hpp"
#include "io/file/privacy.hpp"
#include "io/file/stop_signals.hpp"
#include "io/text/terminal.hpp"
#include "jobs/record/archive.hpp"
#include "jobs/record/launch.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/parallel/ranks.hpp"

namespace headroom {
namespace {

std::string overview() {
  std::string text =
      "headroom tells where an HPC program's time goes, how much faster it could run, and what changed.\n\n"
      "Usage: headroom COMMAND [OPTIONS]\n\n";
  for (const auto& [name, command] : commands()) text += fmt::format("  {:<9}{}\n", name, command.summary);
  return text + "\n'headroom COMMAND --help' gives a command's options and an example.\n";
}

/// Empty for another word than these.
std::string text_about_program(const std::string& word) {
  if (word == "--help" || word == "-h") return overview();
  if (word == "--version") return fmt::format("headroom {}\n", program_version());
  if (word == "--man-page") return man_page(commands());
  if (word == "--bash-completion") return bash_completion(commands());
  return {};
}

int run_command_line(const Texts& words) {
  if (words.empty()) throw InputError("expected a command; 'headroom --help' lists them");
  const std::string& first = words.front();
  if (const std::string text = text_about_program(first); !text.empty()) {
    print_result(text);
    return exit_status::success;
  }
  if (first == jobs::keep_debug_files_word && words.size() == 3) {
    for (const auto& [suffix, file] : debug_files_by_suffix(with_debug_files(ElfImage(words[1]), words[2])))
      jobs::keep_copy(file, words[1] + suffix);
    return exit_status::success;
  }
  const auto found = commands().find(first);
  if (found == commands().end())
    throw InputError("there is no command '{}'; 'headroom --help' lists them", first);
  const Command& command = found->second;
  Arguments arguments;
  try {
    arguments = parse_arguments(command, Texts(words.begin() + 1, words.end()));
  } catch (const InputError&) {
    if (!command.is_parallel) throw;
    return Ranks::run([failure = std::current_exception()](const Ranks& ranks) {
      ranks.together([&] { std::rethrow_exception(failure); });
      return exit_status::bad_input;
    });
  }
  return run_command(command, arguments);
}

}  // namespace
}  // namespace headroom

int main(int argc, char** argv) {
  try {
    headroom::stop_cleanly_on_signals(headroom::jobs::current_launch().rank == 0);
    headroom::tell_narrowing_through(headroom::print_message);
    return headroom::run_command_line({argv + 1, argv + argc});
  } catch (...) {
    return headroom::report_failure(std::current_exception());
  }
}
