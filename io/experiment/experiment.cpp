#include "io/experiment/experiment.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "analysis/base/error.hpp"
#include "analysis/base/spelling.hpp"
#include "analysis/base/text.hpp"
#include "analysis/tryout/rows.hpp"
#include "io/experiment/build_command.hpp"
#include "io/experiment/vtune_project.hpp"
#include "io/experiment/words.hpp"
#include "io/file/input_file.hpp"
#include "io/text/nesting.hpp"
#include "io/text/table_text.hpp"
#include "io/text/user_text.hpp"
#include "io/vtune/project.hpp"

namespace headroom::experiment {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t file_limit_bytes = 1 << 20;
constexpr std::int64_t most_resources = 100'000'000;
constexpr std::int64_t most_repetitions = 1000;
constexpr std::size_t longest_name = 200;

struct Schema {
  const char* place;
  Texts keys;
};

const Schema top_schema{
    "above the first [table]",
    {"name", "comments", "command", "launcher", "repetitions", "env", "directory", "input", "frequency",
     "all_mpi_events", "oversubscribe", "run", "analysis", "slurm", "build", "figure"}};
const Schema run_schema{"in a [[run]]",
                        {"name", "ranks", "threads", "args", "env", "repetitions", "command", "directory",
                         "input", "nodes", "time"}};
const Schema slurm_schema{"in [slurm]",
                          {"account", "partition", "time", "modules", "launcher", "options", "exclusive"}};
const Schema analysis_schema{"in [analysis]",
                             {"ranks", "launcher", "weak", "predict", "search", "target", "within", "time"}};
const Schema build_schema{"in [build]",
                          {"command", "flags", "check", "candidates", "directory", "shared", "run", "time"}};
const Schema figure_schema{"in a [[figure]]", {"name", "pattern", "higher_is_better"}};

/// One table of the file. Absent keys give the fallback; wrong values are InputErrors with their line.
class Section {
 public:
  Section(const toml::table& table, const Schema& schema) : table_(table) {
    for (const auto& [key, value] : table) {
      if (std::ranges::count(schema.keys, key.str()) == 0) refuse_key(key.str(), schema);
    }
  }

  bool has(std::string_view key) const { return table_.contains(key); }

  [[noreturn]] void fail(std::string_view key, std::string_view problem) const {
    const toml::source_region& source = has(key) ? table_.get(key)->source() : table_.source();
    throw InputError("{}:{}: '{}' {}", *source.path, source.begin.line, printable(key), problem);
  }

  Section section(std::string_view key, const Schema& schema) const { return {table(key), schema}; }

  std::vector<Section> sections(std::string_view key, const Schema& schema) const {
    const toml::array* array = table_[key].as_array();
    if (!array || !array->is_array_of_tables())
      fail(key, fmt::format("must be one or more [[{}]] tables", key));
    std::vector<Section> found;
    for (const toml::node& element : *array) found.emplace_back(*element.as_table(), schema);
    return found;
  }

  std::string text(std::string_view key, const std::string& fallback = {}) const {
    return has(key) ? text_in(*table_.get(key), key) : fallback;
  }

  /// For names that go into a line of a script or a message.
  std::string label(std::string_view key, const std::string& fallback = {}) const {
    std::string value = text(key, fallback);
    if (value != printable(value)) fail(key, "must be one line, without control characters");
    return value;
  }

  fs::path path(std::string_view key, const fs::path& base, const fs::path& fallback) const {
    return has(key) ? base / text(key) : fallback;
  }

  /// A list, or one element of it.
  Texts texts(std::string_view key) const {
    Texts values;
    for (const toml::node* element : elements(key)) values.push_back(text_in(*element, key));
    return values;
  }

  /// A list of words, or a line to split.
  std::optional<Texts> words(std::string_view key) const {
    if (!has(key)) return std::nullopt;
    if (table_[key].is_array()) return texts(key);
    const std::string line = text(key);
    try {
      return split_words(line);
    } catch (const InputError& error) {
      fail(key, error.what());
    }
  }

  /// A list of words, or a line for the shell.
  Texts shell_command(std::string_view key) const {
    if (!has(key) || table_[key].is_array()) return texts(key);
    const std::string line = text(key);
    return trimmed(line).empty() ? Texts{} : Texts{"bash", "-c", replaced(line, "\r\n", "\n")};
  }

  std::optional<std::int64_t> count(std::string_view key, std::int64_t most = most_resources) const {
    return has(key) ? std::optional(count_in(*table_.get(key), key, most)) : std::nullopt;
  }

  std::vector<std::int64_t> counts(std::string_view key) const {
    std::vector<std::int64_t> values;
    for (const toml::node* element : elements(key)) values.push_back(count_in(*element, key, most_resources));
    return values;
  }

  bool flag(std::string_view key, bool fallback) const {
    if (has(key) && !table_[key].is_boolean()) fail(key, "must be true or false, without quotes");
    return table_[key].value_or(fallback);
  }

  std::string time_limit(const std::string& fallback) const {
    if (const auto time = table_["time"].value<toml::time>()) {
      return fmt::format("{:02}:{:02}:{:02}", time->hour, time->minute, time->second);
    }
    std::string value = text("time", fallback);
    if (value.find_first_not_of("0123456789:-") != std::string::npos) {
      fail("time", R"(must be minutes, "HH:MM:SS" or "DAYS-HH:MM:SS")");
    }
    return value;
  }

  Environment environment(Environment inherited) const {
    for (const auto& [key, value] : table("env")) {
      const std::string name(key.str());
      const auto is_allowed = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
      if (name.empty() || (name[0] >= '0' && name[0] <= '9') || !std::ranges::all_of(name, is_allowed)) {
        fail("env", fmt::format("has '{}', which is no name of a variable", printable(name)));
      }
      // TOML puts every key below [env] into it, which would silently turn a setting into a variable.
      const bool is_setting =
          std::ranges::count(top_schema.keys, name) + std::ranges::count(run_schema.keys, name) > 0;
      if (is_setting && !table("env").is_inline()) {
        fail("env", fmt::format("has the setting '{}' among its variables. Move that line above it", name));
      }
      inherited[name] = text_in(value, "env");
    }
    return inherited;
  }

 private:
  [[noreturn]] void refuse_key(std::string_view key, const Schema& schema) const {
    for (const Schema* other :
         {&top_schema, &run_schema, &slurm_schema, &analysis_schema, &build_schema, &figure_schema}) {
      if (std::ranges::count(other->keys, key) > 0) {
        fail(key, fmt::format("belongs {}, not {}", other->place, schema.place));
      }
    }
    fail(key,
         fmt::format("is an unknown key; did you mean '{}'? The keys {} are: {}",
                     nearest_words(key, schema.keys, 1).front(), schema.place, fmt::join(schema.keys, ", ")));
  }

  const toml::table& table(std::string_view key) const {
    static const toml::table empty;
    if (has(key) && !table_[key].is_table()) fail(key, R"(must be a table of key = "value")");
    return has(key) ? *table_[key].as_table() : empty;
  }

  std::vector<const toml::node*> elements(std::string_view key) const {
    std::vector<const toml::node*> found;
    if (const toml::array* array = table_[key].as_array()) {
      for (const toml::node& element : *array) found.push_back(&element);
    } else if (has(key)) {
      found.push_back(table_.get(key));
    }
    return found;
  }

  // Fractions are refused because their spelling would change: 1.0 would become 1.
  std::string text_in(const toml::node& node, std::string_view key) const {
    if (node.is_integer()) return std::to_string(node.as_integer()->get());
    if (!node.is_string()) fail(key, "takes text in quotes, or a whole number");
    const std::string& value = node.as_string()->get();
    if (value.find('\0') != std::string::npos)
      fail(key, "holds a NUL character, which no program can be given");
    return value;
  }

  std::int64_t count_in(const toml::node& node, std::string_view key, std::int64_t most) const {
    const std::int64_t value = node.value_exact<std::int64_t>().value_or(0);
    if (value < 1 || value > most)
      fail(key, fmt::format("takes a whole number from 1 to {}, without quotes", most));
    return value;
  }

  const toml::table& table_;
};

/// The keys that a [[run]] shares with the top of the file.
Configuration with_settings_of(const Section& section, Configuration inherited, const fs::path& base) {
  inherited.command = section.words("command").value_or(inherited.command);
  inherited.repetitions = section.count("repetitions", most_repetitions).value_or(inherited.repetitions);
  inherited.environment = section.environment(inherited.environment);
  inherited.directory = section.path("directory", base, inherited.directory);
  inherited.input = section.path("input", base, inherited.input);
  return inherited;
}

Configuration read_configuration(const Section& run, const Configuration& defaults, const fs::path& base) {
  Configuration result = with_settings_of(run, defaults, base);
  if (result.command.empty() || result.command[0].empty()) {
    run.fail("command",
             R"(is missing. Name the program at the top of the file: command = ["./solver", "input"])");
  }
  if (const fs::path program = fs::path(result.command[0]).stem();
      program == "mpirun" || program == "mpiexec" || program == "srun") {
    run.fail("command", fmt::format("starts with {}. Put that in 'launcher', so that each rank is recorded",
                                    program.string()));
  }
  for (const std::string& word : run.words("args").value_or(Texts{})) result.command.push_back(word);
  result.ranks = run.count("ranks").value_or(1);
  result.threads = run.count("threads").value_or(1);
  result.nodes = run.count("nodes");
  result.time_limit = run.time_limit(defaults.time_limit);
  result.name = run.label("name", fmt::format("{}x{}", result.ranks, result.threads));
  if (result.name.empty() || result.name.size() > longest_name ||
      result.name.find('=') != std::string::npos) {
    run.fail("name", fmt::format("must have 1 to {} characters, and no '='", longest_name));
  }
  const std::string threads = std::to_string(result.threads);
  if (result.environment.try_emplace("OMP_NUM_THREADS", threads).first->second != threads) {
    run.fail("threads",
             fmt::format("is {}, but 'env' has another OMP_NUM_THREADS. Cores are reserved for 'threads', "
                         "so set only that",
                         threads));
  }
  return result;
}

Analysis read_analysis(const Section& section, const std::string& time_limit, const fs::path& base) {
  Texts options;
  if (section.flag("weak", false)) options.emplace_back("--weak");
  for (const std::int64_t count : section.counts("predict"))
    options.push_back(fmt::format("--predict={}", count));
  for (const std::string& folder : section.texts("search"))
    options.push_back("--search=" + (base / folder).string());
  if (section.has("target")) options.push_back("--target=" + section.label("target"));
  if (section.has("within")) options.push_back("--within=" + section.label("within"));
  return {section.count("ranks"), section.words("launcher"), options, section.time_limit(time_limit)};
}

std::vector<Figure> read_figures(const std::vector<Section>& sections) {
  std::vector<Figure> figures;
  for (const Section& section : sections) {
    const Figure figure{section.label("name"), section.text("pattern"),
                        section.flag("higher_is_better", false)};
    if (figure.name.empty() || figure.name.size() > longest_name || contains(figure.name, "="))
      section.fail("name",
                   fmt::format("of a [[figure]] must have 1 to {} characters, and no '='", longest_name));
    if (std::ranges::count(figures, figure.name, &Figure::name) > 0)
      section.fail("name", fmt::format("is '{}' for two figures. Give each its own", figure.name));
    if (const std::string fault = fault_of_pattern(figure.pattern); !fault.empty())
      section.fail("pattern", fault);
    figures.push_back(figure);
  }
  return figures;
}

Slurm read_slurm(const Section& section) {
  Slurm slurm{.account = section.label("account"),
              .partition = section.label("partition"),
              .modules = section.words("modules").value_or(Texts{}),
              .options = section.words("options").value_or(Texts{}),
              .launcher = section.words("launcher"),
              .is_exclusive = section.flag("exclusive", true)};
  for (const std::string& option : slurm.options) {
    if (!option.starts_with("--") || option != printable(option)) {
      section.fail("options",
                   R"(takes long options of sbatch, each with its value, such as ["--qos=debug"])");
    }
  }
  return slurm;
}

/// On one line. They must be words to a shell, which the build may hand them to.
std::string checked_flags(const Section& section, std::string_view key, const std::string& written) {
  std::string flags(trimmed(printable(with_plain_blanks(written))));
  try {
    split_words(flags);
  } catch (const InputError&) {
    section.fail(key, "takes options of the compiler, with closed quotes and without any of <>|&;");
  }
  for (const std::string& word : words_of(flags)) {
    if (word.starts_with("–") || word.starts_with("—") || word.starts_with("−"))
      section.fail(key, fmt::format("has '{}', whose dash is not the plain - that compilers take", word));
  }
  return flags;
}

/// By default the one with the most cores, and of those the last.
std::size_t run_to_try(const Section& section, const std::vector<Configuration>& runs) {
  const auto cores = [](const Configuration& run) { return run.ranks * run.threads; };
  const auto chosen = section.has("run") ? std::ranges::find(runs, section.label("run"), &Configuration::name)
                                         : std::ranges::minmax_element(runs, {}, cores).max;
  if (chosen == runs.end()) {
    section.fail("run", fmt::format("must be the name of a [[run]]: {}",
                                    joined(texts_of(runs, &Configuration::name), ", ")));
  }
  return static_cast<std::size_t>(chosen - runs.begin());
}

/// By default the file's folder; but that of the run, if a program is named there and that lies elsewhere.
fs::path source_folder(const Section& section, const fs::path& base, const Configuration& run) {
  const auto resolved = [](const fs::path& path) {
    std::error_code ignored;  // `try` names a folder that is missing
    return (fs::weakly_canonical(path, ignored) / "").parent_path();
  };
  const auto leaves = [](const fs::path& path, const fs::path& folder) {
    return (path.lexically_normal().lexically_relative(folder) / "").string().starts_with("../");
  };
  const fs::path program = run.directory / run.command[0];
  const bool is_elsewhere = contains(run.command[0], "/") && leaves(program, base) &&
                            !leaves(program, run.directory.lexically_normal());
  return resolved(section.path("directory", base, is_elsewhere ? run.directory : base));
}

Build read_build(const Section& section, const Experiment& experiment, const std::string& time_limit) {
  const std::size_t run = run_to_try(section, experiment.configurations);
  Build build{.command = section.shell_command("command"),
              .flags = checked_flags(section, "flags", joined(section.texts("flags"), " ")),
              .check = section.shell_command("check"),
              .directory = source_folder(section, experiment.base, experiment.configurations[run]),
              .run = run,
              .time_limit = section.time_limit(time_limit)};
  if (!contains(joined(build.command, " "), flags_mark) || build.command[0] == flags_mark) {
    section.fail(
        "command",
        R"(of [build] must hold {flags} where the compiler's options go, as in "make CFLAGS={flags}")");
  }
  if (!section.has("flags"))
    section.fail("flags",
                 R"(is missing in [build]. Give the options that you build with now: flags = "-O2 -g")");
  for (const std::string& flags : section.texts("candidates"))
    build.candidates.push_back(checked_flags(section, "candidates", flags));
  if (build.candidates.size() > most_flag_sets)
    section.fail("candidates", fmt::format("takes at most {} sets of options", most_flag_sets));
  for (const std::string& name : section.texts("shared")) {
    // Appending "" gives every spelling one final slash.
    const fs::path path =
        (build.directory / name / "").lexically_normal().parent_path().lexically_relative(build.directory);
    if (path.empty() || path == "." || *path.begin() == "..")
      section.fail("shared", fmt::format("has '{}', which is not inside the source folder", printable(name)));
    build.shared.push_back(path);
  }
  return build;
}

toml::table parse_toml(const std::string& text, const fs::path& file) {
  check_nesting(file.string(), text);
  try {
    return toml::parse(text, file.string());
  } catch (const toml::parse_error& error) {
    throw InputError("{}:{}: expected an experiment in TOML, saved as UTF-8. {}", file.string(),
                     error.source().begin.line, printable(error.description()));
  }
}

}  // namespace

Experiment read_experiment(const fs::path& file, const fs::path& base) {
  Experiment result{.file = file, .text = read_file(file, file_limit_bytes)};
  result.base = fs::canonical(base.empty() ? fs::absolute(file).parent_path() : base);
  if (vtune::is_project_text(result.text)) {
    read_vtune_project(result);
    return result;
  }
  const toml::table document = parse_toml(result.text, file);
  const Section top(document, top_schema);
  const Section slurm = top.section("slurm", slurm_schema);

  const Configuration defaults =
      with_settings_of(top, {.directory = result.base, .time_limit = slurm.time_limit("")}, result.base);
  std::set<std::string> names;
  for (const Section& run : top.sections("run", run_schema)) {
    const Configuration& added =
        result.configurations.emplace_back(read_configuration(run, defaults, result.base));
    if (!names.insert(added.name).second) {
      run.fail("name",
               fmt::format("is '{}' for two runs. Give each its own, or use 'repetitions'", added.name));
    }
  }
  const bool needs_mpi =
      std::ranges::any_of(result.configurations, [](const auto& run) { return run.ranks > 1; });
  result.launcher = top.words("launcher").value_or(needs_mpi ? Texts{"mpirun"} : Texts{});
  result.name = top.label("name");
  result.comments = top.text("comments");
  result.environment = defaults.environment;
  result.frequency_hz = top.count("frequency");
  if (top.flag("all_mpi_events", false)) result.record_options.emplace_back("--all-mpi-events");
  result.may_oversubscribe = top.flag("oversubscribe", false);
  result.analysis = read_analysis(top.section("analysis", analysis_schema), defaults.time_limit, result.base);
  result.slurm = read_slurm(slurm);
  if (top.has("figure")) result.figures = read_figures(top.sections("figure", figure_schema));
  if (top.has("build"))
    result.build = read_build(top.section("build", build_schema), result, defaults.time_limit);
  return result;
}

}  // namespace headroom::experiment
