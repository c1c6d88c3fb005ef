#include "pipeline/cli/command.hpp"

#include <boost/program_options.hpp>
#include <charconv>
#include <sstream>

#include "analysis/base/error.hpp"
#include "analysis/base/version.hpp"
#include "io/text/terminal.hpp"
#include "pipeline/parallel/ranks.hpp"

namespace headroom {
namespace {

namespace po = boost::program_options;

std::map<std::string, Command>& commands() {
  static std::map<std::string, Command> by_name;
  return by_name;
}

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

po::options_description describe(const Command& command) {
  po::options_description description("Options", 100);
  for (const Option& option : command.options) {
    if (!option.value) {
      description.add_options()(option.name, option.help);
    } else if (option.is_repeatable) {
      description.add_options()(option.name, po::value<Texts>()->value_name(option.value), option.help);
    } else {
      description.add_options()(option.name, po::value<std::string>()->value_name(option.value), option.help);
    }
  }
  description.add_options()(help_option.name, help_option.help);
  return description;
}

std::string help(const Command& command) {
  std::ostringstream options;
  options << describe(command);
  return fmt::format("Usage: headroom {} {}\n\n{}.\n\n{}\nExample:\n  {}\n", command.name, command.usage,
                     command.summary, options.str(), command.example);
}

Arguments parse(const Command& command, const Texts& words) {
  // Without abbreviations, a new option can never break a user's script.
  int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  if (command.allows_one_dash_words) style |= po::command_line_style::allow_long_disguise;
  const po::options_description description = describe(command);
  Arguments arguments;
  try {
    const po::parsed_options parsed = po::command_line_parser(words).options(description).style(style).run();
    po::variables_map checked_for_repeats;
    po::store(parsed, checked_for_repeats);
    for (const po::option& option : parsed.options) {
      Texts& values = option.position_key >= 0 ? arguments.positional : arguments.options[option.string_key];
      values.insert(values.end(), option.value.begin(), option.value.end());
    }
  } catch (const po::error& error) {
    throw InputError("{}; see 'headroom {} --help'", error.what(), command.name);
  }
  const std::size_t positional = arguments.positional.size();
  if (!arguments.has("help") &&
      (positional < command.fewest_positional || positional > command.most_positional))
    throw InputError("usage: headroom {} {}", command.name, command.usage);
  return arguments;
}

}  // namespace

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
      print_message(printable(fmt::format("warning: --{} does not apply to {}", option, subject)));
  }
}

CommandRegistration::CommandRegistration(Command command) {
  const std::string name = command.name;
  commands().emplace(name, std::move(command));
}

int run_command_line(const Texts& words) {
  if (words.empty()) throw InputError("expected a command; 'headroom --help' lists them");
  const std::string& first = words.front();
  if (const std::string text = text_about_program(first); !text.empty()) {
    print_result(text);
    return exit_status::success;
  }
  const auto found = commands().find(first);
  if (found == commands().end())
    throw InputError("there is no command '{}'; 'headroom --help' lists them", first);
  const Command& command = found->second;
  Arguments arguments;
  try {
    arguments = parse(command, Texts(words.begin() + 1, words.end()));
  } catch (const InputError&) {
    if (!command.is_parallel) throw;
    return Ranks::run([failure = std::current_exception()](const Ranks& ranks) {
      ranks.together([&] { std::rethrow_exception(failure); });
      return exit_status::bad_input;
    });
  }
  if (arguments.has("help")) {
    print_result(help(command));
    return exit_status::success;
  }
  return command.run(arguments);
}

}  // namespace headroom
