// The program `headroom`. It starts on every rank of a job, so it holds only `record` and loads only libc.

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "io/file/privacy.hpp"
#include "io/file/stop_signals.hpp"
#include "io/text/terminal.hpp"
#include "jobs/record/launch.hpp"
#include "jobs/system/installation.hpp"
#include "pipeline/cli/command.hpp"

namespace headroom {
namespace {

[[noreturn]] void become_main_program(char** words) {
  std::filesystem::path program;
  try {
    program = jobs::installed_file(jobs::main_program_name);
  } catch (const InputError& error) {
    throw InputError("{}. Without it, only 'headroom record' works; copy or install all of headroom",
                     error.what());
  }
  ::execv(program.c_str(), words);
  throw InputError("cannot start {}: {}", program.string(), std::strerror(errno));
}

}  // namespace
}  // namespace headroom

int main(int argc, char** argv) {
  try {
    const auto found = headroom::commands().find(argc > 1 ? argv[1] : "");
    if (found == headroom::commands().end()) headroom::become_main_program(argv);
    headroom::stop_cleanly_on_signals(headroom::jobs::current_launch().rank == 0);
    headroom::tell_narrowing_through(headroom::print_message);
    const headroom::Command& command = found->second;
    return headroom::run_command(command, headroom::parse_arguments(command, {argv + 2, argv + argc}));
  } catch (const std::bad_alloc&) {
    headroom::print_message("error: out of memory; give the job more memory");
  } catch (const std::exception& error) {
    headroom::print_message(std::string("error: ") + error.what());
  }
  return headroom::exit_status::bad_input;
}
