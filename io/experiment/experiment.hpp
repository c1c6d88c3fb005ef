#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/table.hpp"
#include "io/experiment/figures.hpp"

// An experiment file, with its defaults filled in and its paths absolute. docs/experiments.md describes the
// keys.

namespace headroom::experiment {

using Environment = std::map<std::string, std::string>;

/// One [[run]].
struct Configuration {
  std::string name;
  std::int64_t ranks = 1;
  std::int64_t threads = 1;
  std::int64_t repetitions = 1;
  Texts command;            ///< with the run's arguments; empty to record what runs already
  Environment environment;  ///< with the experiment's
  std::filesystem::path directory;
  std::filesystem::path input;  ///< standard input; empty for none
  std::optional<std::int64_t> nodes;
  std::string time_limit;
  bool is_earlier_result = false;  ///< of a VTune project: analysed as it is, and never recorded again
};

struct Analysis {
  std::optional<std::int64_t> ranks;
  std::optional<Texts> launcher;
  Texts options;  ///< of `headroom analyze`
  std::string time_limit;
};

struct Slurm {
  std::string account;
  std::string partition;
  Texts modules;
  Texts options;  ///< of sbatch
  std::optional<Texts> launcher;
  bool is_exclusive = true;
};

/// How `headroom try` builds the program.
struct Build {
  Texts command;                    ///< holds {flags}. A line for the shell is the script of `bash -c`.
  std::string flags;                ///< the present ones
  Texts check;                      ///< empty for none
  Texts candidates;                 ///< options to add, in place of those that the analysis suggests
  std::filesystem::path directory;  ///< the source folder, canonical if it exists
  std::vector<std::filesystem::path> shared;  ///< relative to it; linked, and not copied
  std::size_t run = 0;                        ///< the configuration that is measured
  std::string time_limit;
};

struct Experiment {
  std::filesystem::path file;
  std::filesystem::path base;  ///< where its relative paths start
  std::string text;
  std::string name;
  std::string comments;
  Texts launcher;  ///< empty for none
  Environment environment;
  std::optional<std::int64_t> frequency_hz;
  bool may_oversubscribe = false;
  std::vector<Configuration> configurations;
  std::vector<Figure> figures;
  Analysis analysis;
  Slurm slurm;
  std::optional<Build> build;

  // Only a VTune project has these. It has one configuration, and each launch of that is a new result.
  std::string result_pattern;  ///< names the results; a run of @ stands for their number
  Texts record_options;        ///< of `headroom record`
  Texts notes;                 ///< on what is not done as the project says

  bool is_project() const { return !result_pattern.empty(); }
};

/// From TOML or a VTune project. An empty `base` means the file's folder. An InputError names the line of the
/// first fault.
Experiment read_experiment(const std::filesystem::path& file, const std::filesystem::path& base = {});

}  // namespace headroom::experiment
