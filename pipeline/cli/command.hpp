#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/error.hpp"
#include "io/text/table_text.hpp"

namespace headroom {

struct Option {
  const char* name;   ///< "output,o" gives --output and -o
  const char* value;  ///< the value's placeholder in the help, or nullptr for a flag
  const char* help;
  bool is_repeatable = false;
};

/// For every command that prints a table.
inline constexpr Option format_option{"format", "FORMAT", "text (the default), csv or json"};

/// A parsed command line. Options are looked up by their long name; bad values are InputErrors.
struct Arguments {
  Texts positional;
  std::map<std::string, Texts, std::less<>> options;

  bool has(std::string_view option) const { return options.contains(option); }
  Texts values(std::string_view option) const;
  std::optional<std::string> value(std::string_view option) const;
  std::string required(std::string_view option) const;
  /// Whole numbers of at least 1.
  std::vector<std::int64_t> counts(std::string_view option) const;
  std::optional<std::int64_t> count(std::string_view option) const;
  TableFormat table_format() const;
  /// Warns of each of the `unused` options that was given: "--OPTION does not apply to `subject`".
  void warn_of_unused(const Texts& unused, std::string_view subject) const;
};

inline constexpr std::size_t any_number = SIZE_MAX;

struct Command {
  const char* name;
  const char* usage;    ///< what follows the name
  const char* summary;  ///< one line
  const char* example;
  std::size_t fewest_positional = 0;
  std::size_t most_positional = 0;
  std::vector<Option> options;
  bool allows_one_dash_words = false;  ///< -npr as well as --npr
  bool is_parallel = false;            ///< its ranks share the work, so one of them reports bad usage for all
  int (*run)(const Arguments&);
};

/// Each file in pipeline/cli/commands/ defines one of these at namespace scope.
struct CommandRegistration {
  explicit CommandRegistration(Command command);
};

/// Those that are linked into this program, by name.
const std::map<std::string, Command>& commands();

std::vector<Option> options_and_help(const Command& command);
/// Of the words after the command's name. Bad usage is an InputError.
Arguments parse_arguments(const Command& command, const Texts& words);
/// Or prints its help. Returns the exit status.
int run_command(const Command& command, const Arguments& arguments);

// The man page and bash's completion, made from the commands' own descriptions when the program is built.

std::string man_page(const std::map<std::string, Command>& commands);
std::string bash_completion(const std::map<std::string, Command>& commands);

}  // namespace headroom
