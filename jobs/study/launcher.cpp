#include "jobs/study/launcher.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/text/letter_case.hpp"
#include "jobs/system/process.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

/// Launchers read these even after the program's name: a colon starts another program.
Texts hidden_from_launcher(const Texts& command) {
  const bool is_misread = std::ranges::any_of(command, [](const std::string& word) {
    return word == ":" || (word.starts_with('-') && word.ends_with("mca")) || word == "-am" ||
           word == "-tune";
  });
  return is_misread ? Texts{"/bin/sh", "-c", "exec " + shell_words(command)} : command;
}

/// srun's --export=NONE or --export=NAME,... passes on no other variable, so ours join the list.
void export_through_srun(Texts& command, const experiment::Environment& environment) {
  constexpr std::string_view attached = "--export=";
  for (std::size_t index = 1; index < command.size(); ++index) {
    const std::size_t start = command[index].starts_with(attached) ? attached.size() : 0;
    if ((start == 0 && command[index - 1] != "--export") || environment.empty()) continue;
    Texts names = words_of(std::string_view(command[index]).substr(start), ",");
    if (!names.empty() && lower_case(names[0]) == "all") continue;
    std::erase_if(names,
                  [](const auto& name) { return lower_case(name) == "none" || lower_case(name) == "nil"; });
    for (const auto& [name, value] : environment) names.push_back(name);
    command[index].replace(start, std::string::npos, joined(names, ","));
  }
}

}  // namespace

Launcher Launcher::identify(const Texts& words, const std::string& setup) {
  if (words.empty()) return {words, Dialect::none};
  if (contains(joined(words, " "), "{ranks}")) return {words, Dialect::custom};
  Launcher launcher(words, Dialect::other);
  if (launcher.has_option({"n", "np", "ntasks"})) {
    throw InputError(
        "the launcher '{}' fixes the number of ranks, which each run sets. Leave it out, or write {{ranks}}",
        shell_words(words));
  }
  const std::string program = std::filesystem::path(words[0]).filename();
  if (program == "srun") return {words, Dialect::srun};
  if (!program.starts_with("mpi") && !program.starts_with("orterun")) return launcher;
  const std::string version = ask({"bash", "-c", setup + shell_word(words[0]) + " --version"}).output;
  if (contains(version, "Open MPI") || contains(version, "OpenRTE")) return {words, Dialect::open_mpi};
  return contains(version, "HYDRA") ? Launcher(words, Dialect::mpich) : launcher;
}

bool Launcher::is_local() const {
  if (dialect_ == Dialect::none) return true;
  const auto allocations = {"PBS_NODEFILE", "LSB_HOSTS", "PE_HOSTFILE", "OMPI_MCA_orte_default_hostfile",
                            "HYDRA_HOST_FILE"};
  return (dialect_ == Dialect::open_mpi || dialect_ == Dialect::mpich) &&
         !has_option({"H", "host", "hosts", "hostfile", "machinefile", "f", "rankfile", "rf"}) &&
         leading_number(environment_value("SLURM_JOB_NUM_NODES")).value_or(1) == 1 &&
         std::ranges::all_of(allocations, [](const char* name) { return environment_value(name).empty(); });
}

bool Launcher::asks_to_oversubscribe() const { return has_option({"oversubscribe"}); }

/// With one dash or two, and with a value attached as in "--name=value" or "-n4".
bool Launcher::has_option(std::initializer_list<std::string_view> names) const {
  return std::ranges::any_of(words_, [&](const std::string& word) {
    const std::size_t start = word.find_first_not_of('-');
    if (start == 0 || start == std::string::npos) return false;
    return std::ranges::count(names, word.substr(start, word.find_first_of("=0123456789") - start)) > 0;
  });
}

/// Empty where the binding is not ours to choose.
Texts Launcher::binding_options(const Shape& shape) const {
  if (has_option({"bind-to", "map-by", "cpu-bind", "cpu_bind", "hint", "rankfile", "rf", "cpu-set",
                  "cpu-list", "npernode", "npersocket"}))
    return {};
  if (dialect_ == Dialect::open_mpi) {
    if (shape.shares_cores) return {"--bind-to", "none"};
    // Left alone, Open MPI binds each of up to two ranks to one core, however many threads it has.
    return {"--map-by", fmt::format("slot:PE={}", shape.threads), "--bind-to", "core"};
  }
  if (shape.shares_cores) return {};
  if (dialect_ == Dialect::mpich) return {"-bind-to", fmt::format("core:{}", shape.threads)};
  // Without one thread a core, two "CPUs" of a task may be the two halves of one core.
  if (dialect_ == Dialect::srun) return {"--threads-per-core=1", "--cpu-bind=threads"};
  return {};
}

Texts Launcher::options(const Step& each_rank, const Shape& shape) const {
  if (dialect_ == Dialect::none || dialect_ == Dialect::custom) return {};
  Texts options{"-n", std::to_string(shape.ranks)};
  // srun does not inherit --cpus-per-task from sbatch, and lets the other ranks wait for one that has failed.
  if (dialect_ == Dialect::srun)
    append(options, {fmt::format("--cpus-per-task={}", shape.threads), "--kill-on-bad-exit"});
  append(options, binding_options(shape));
  if (dialect_ == Dialect::open_mpi) {
    if (shape.shares_cores && !asks_to_oversubscribe()) options.emplace_back("--oversubscribe");
    for (const auto& [name, value] : each_rank.environment) append(options, {"-x", name});
  }
  return options;
}

Step Launcher::launch(Step each_rank, const Shape& shape) const {
  if (dialect_ == Dialect::none && shape.ranks > 1) {
    throw InputError(R"({} ranks need a launcher, such as launcher = "mpirun")", shape.ranks);
  }
  // Only where each rank has cores of its own: otherwise all ranks would pin their threads to the same ones.
  const bool has_own_cores =
      !shape.shares_cores && (dialect_ == Dialect::none || !binding_options(shape).empty());
  auto& environment = each_rank.environment;
  if (has_own_cores && !environment.contains("GOMP_CPU_AFFINITY") && !environment.contains("KMP_AFFINITY")) {
    environment.insert({{"OMP_PLACES", "cores"}, {"OMP_PROC_BIND", "close"}});
  }
  if (dialect_ == Dialect::none) return each_rank;

  Texts command;
  for (const std::string& word : words_) {
    command.push_back(replaced(replaced(word, "{ranks}", std::to_string(shape.ranks)), "{threads}",
                               std::to_string(shape.threads)));
  }
  if (base_name(words_[0]) == "srun") export_through_srun(command, environment);
  append(command, options(each_rank, shape));
  append(command, hidden_from_launcher(each_rank.command));
  each_rank.command = command;
  return each_rank;
}

}  // namespace headroom::jobs
