#include "pipeline/command.hpp"
#include "pipeline/ranks.hpp"

int main(int argc, char** argv) {
  try {
    return headroom::run_command_line({argv + 1, argv + argc});
  } catch (...) {
    return headroom::report_failure(std::current_exception());
  }
}
