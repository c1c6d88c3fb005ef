#include "io/file/privacy.hpp"
#include "io/file/stop_signals.hpp"
#include "io/text/terminal.hpp"
#include "jobs/record/launch.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/parallel/ranks.hpp"

int main(int argc, char** argv) {
  try {
    headroom::stop_cleanly_on_signals(headroom::jobs::current_launch().rank == 0);
    headroom::tell_narrowing_through(headroom::print_message);
    return headroom::run_command_line({argv + 1, argv + argc});
  } catch (...) {
    return headroom::report_failure(std::current_exception());
  }
}
