#pragma once

#include <cstdint>
#include <filesystem>

#include "io/experiment/experiment.hpp"

namespace headroom::jobs {

/// A command with its surroundings: `run` starts it, and `submit` writes it into a script.
struct Step {
  Texts command;
  experiment::Environment environment;  ///< added to the caller's
  std::filesystem::path directory;
  std::filesystem::path input;  ///< empty for none
};

struct Shape {
  std::int64_t ranks = 1;
  std::int64_t threads = 1;
  bool shares_cores = false;  ///< no thread can be bound: there are too few cores, or its number is unknown
};

/// Starts ranks, and gives each thread a core of its own, in the dialect of the user's launcher.
class Launcher {
 public:
  /// `custom` has {ranks} among its words, and gets no options from us. `other` is only told "-n RANKS".
  enum class Dialect { none, open_mpi, mpich, srun, custom, other };

  Launcher(Texts words, Dialect dialect) : words_(std::move(words)), dialect_(dialect) {}
  /// Asks the launcher what it is, after the shell commands of `setup`.
  static Launcher identify(const Texts& words, const std::string& setup = {});

  const Texts& words() const { return words_; }
  Dialect dialect() const { return dialect_; }
  /// Whether all ranks will be on this machine.
  bool is_local() const;
  bool asks_to_oversubscribe() const;

  Step launch(Step each_rank, const Shape& shape) const;

 private:
  bool has_option(std::initializer_list<std::string_view> names) const;
  Texts binding_options(const Shape& shape) const;
  Texts options(const Step& each_rank, const Shape& shape) const;

  Texts words_;
  Dialect dialect_;
};

}  // namespace headroom::jobs
