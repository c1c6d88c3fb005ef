#include "pipeline/cli/command.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/text/terminal.hpp"

namespace headroom {
namespace {

std::map<std::string, Command>& registered_commands() {
  static std::map<std::string, Command> by_name;
  return by_name;
}

std::string long_name_of(const Option& option) { return split(option.name, ',').front(); }

/// Such as "  -o [ --output ] DIR".
std::string heading_of(const Option& option) {
  const Texts names = split(option.name, ',');
  return (names.size() > 1 ? fmt::format("  -{} [ --{} ]", names[1], names[0]) : "  --" + names[0]) +
         (option.value ? fmt::format(" {}", option.value) : "");
}

std::string help(const Command& command) {
  constexpr std::size_t line_width = 100;
  const std::vector<Option> options = options_and_help(command);
  std::size_t indent = 0;
  for (const Option& option : options) indent = std::max(indent, heading_of(option).size() + 1);
  std::string lines;
  for (const Option& option : options) {
    std::string line = fmt::format("{:<{}}", heading_of(option), indent);
    for (const std::string& word : words_of(option.help)) {
      if (line.size() + word.size() >= line_width)
        lines += std::exchange(line, std::string(indent, ' ')) + '\n';
      line += ' ' + word;
    }
    lines += line + '\n';
  }
  return fmt::format("Usage: headroom {} {}\n\n{}.\n\nOptions:\n{}\nExample:\n  {}\n", command.name,
                     command.usage, command.summary, lines, command.example);
}

struct GivenOption {
  Option option;
  std::optional<std::string> value;  ///< as in --output=DIR and -oDIR
};

/// There are no abbreviations, so a new option can never break a user's script.
std::optional<GivenOption> option_in(const Command& command, const std::string& word) {
  if (word.size() < 2 || word[0] != '-') return std::nullopt;
  const bool has_two_dashes = word[1] == '-';
  const std::size_t equals = word.find('=');
  const std::string name = word.substr(0, equals).substr(has_two_dashes ? 2 : 1);
  const auto rest_from = [&](std::size_t start) { return std::optional(word.substr(start)); };
  std::optional<GivenOption> by_letter;
  for (const Option& option : options_and_help(command)) {
    const Texts names = split(option.name, ',');
    if (names[0] == name && (has_two_dashes || command.allows_one_dash_words))
      return GivenOption{option, equals == std::string::npos ? std::nullopt : rest_from(equals + 1)};
    if (names.size() > 1 && names[1][0] == word[1])
      by_letter = {option, word.size() > 2 ? rest_from(2) : std::nullopt};
  }
  return by_letter;
}

}  // namespace

std::vector<Option> options_and_help(const Command& command) {
  std::vector<Option> options = command.options;
  options.push_back({"help,h", nullptr, "print this help"});
  return options;
}

Arguments parse_arguments(const Command& command, const Texts& words) {
  const auto fault = [&](const std::string& text) {
    return InputError("{}; see 'headroom {} --help'", text, command.name);
  };
  Arguments arguments;
  auto word = words.begin();
  for (; word != words.end() && *word != "--"; ++word) {
    std::optional<GivenOption> given = option_in(command, *word);
    if (!given) {
      if (word->size() > 1 && word->starts_with('-'))
        throw fault(fmt::format("unrecognised option '{}'", *word));
      arguments.positional.push_back(*word);
      continue;
    }
    const std::string name = long_name_of(given->option);
    if (arguments.has(name) && !given->option.is_repeatable)
      throw fault(fmt::format("option '--{}' cannot be specified more than once", name));
    Texts& values = arguments.options[name];
    if (!given->option.value) {
      if (given->value) throw fault(fmt::format("option '--{}' does not take any arguments", name));
      continue;
    }
    const bool is_missing = given->value
                                ? given->value->empty()
                                : word + 1 == words.end() || word[1] == "--" || option_in(command, word[1]);
    if (is_missing) throw fault(fmt::format("the required argument for option '--{}' is missing", name));
    values.push_back(given->value ? *given->value : *++word);
  }
  if (word != words.end()) arguments.positional.insert(arguments.positional.end(), word + 1, words.end());
  const std::size_t positional = arguments.positional.size();
  if (!arguments.has("help") &&
      (positional < command.fewest_positional || positional > command.most_positional))
    throw InputError("usage: headroom {} {}", command.name, command.usage);
  return arguments;
}

Texts Arguments::values(std::string_view option) const {
  const auto found = options.find(option);
  return found == options.end() ? Texts{} : found->second;
}

std::optional<std::string> Arguments::value(std::string_view option) const {
  const Texts all = values(option);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

std::string Arguments::required(std::string_view option) const {
  const auto text = value(option);
  if (!text || text->empty()) throw InputError("the option --{} is required", option);
  return *text;
}

std::vector<std::int64_t> Arguments::counts(std::string_view option) const {
  std::vector<std::int64_t> numbers;
  for (const std::string& text : values(option)) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, numbers.emplace_back());
    if (error != std::errc{} || stop != end || numbers.back() < 1) {
      throw InputError("--{} takes a whole number of at least 1, not '{}'", option, text);
    }
  }
  return numbers;
}

std::optional<std::int64_t> Arguments::count(std::string_view option) const {
  const auto all = counts(option);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

TableFormat Arguments::table_format() const {
  const std::string name = value("format").value_or("text");
  if (name == "text") return TableFormat::text;
  if (name == "csv") return TableFormat::csv;
  if (name == "json") return TableFormat::json;
  throw InputError("--format takes text, csv or json, not '{}'", name);
}

void Arguments::warn_of_unused(const Texts& unused, std::string_view subject) const {
  for (const std::string& option : unused) {
    if (has(option))
      print_message(replaced(fmt::format("warning: --{} does not apply to {}", option, subject), "\n", " "));
  }
}

CommandRegistration::CommandRegistration(Command command) {
  const std::string name = command.name;
  registered_commands().emplace(name, std::move(command));
}

const std::map<std::string, Command>& commands() { return registered_commands(); }

int run_command(const Command& command, const Arguments& arguments) {
  if (!arguments.has("help")) return command.run(arguments);
  print_result(help(command));
  return exit_status::success;
}

}  // namespace headroom
