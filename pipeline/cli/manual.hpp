#pragma once

#include <map>
#include <string>

#include "pipeline/cli/command.hpp"

// The man page and bash's completion, made from the commands' own descriptions when the program is built.

namespace headroom {

inline constexpr Option help_option{"help,h", nullptr, "print this help"};

std::string man_page(const std::map<std::string, Command>& commands);
std::string bash_completion(const std::map<std::string, Command>& commands);

}  // namespace headroom
