#include "jobs/doctor/doctor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/schema.hpp"
#include "io/text/screen_text.hpp"
#include "io/text/terminal.hpp"
#include "jobs/system/node.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/parallel/ranks.hpp"

namespace headroom {
namespace {

struct CheckupRow {
  std::string check, status, finding, remedy;

  static const Schema schema;
};
const Schema CheckupRow::schema =
    schema_of<CheckupRow>("doctor", "", column<&CheckupRow::check>(""), column<&CheckupRow::status>(""),
                          column<&CheckupRow::finding>(""), column<&CheckupRow::remedy>(""));

std::string checkups_as(TableFormat format, const std::vector<jobs::Checkup>& checkups) {
  std::vector<CheckupRow> rows;
  std::string text;
  for (const auto& [subject, health, finding, remedy] : checkups) {
    rows.push_back({subject, std::string(name_of(health)), finding, remedy});
    text += hanging_text(fmt::format("{:<9}{:<15}", name_of(health), subject), finding);
    if (!remedy.empty()) text += hanging_text(fmt::format("{:<24}To mend: ", ""), remedy);
  }
  return format == TableFormat::text ? text : format_table(rows, format);
}

int doctor(const Arguments& arguments) {
  if (arguments.has("count-ranks")) {
    return Ranks::run([&](const Ranks& ranks) {
      ranks.on_root([&] {
        arguments.warn_of_unused({"ranks", "format"}, "--count-ranks");
        print_result(fmt::format("MPI ranks: {}\n", ranks.size()));
      });
      return exit_status::success;
    });
  }
  const TableFormat format = arguments.table_format();
  const auto checkups = jobs::examine_node(arguments.count("ranks").value_or(jobs::usable_cores()));
  print_result(checkups_as(format, checkups));
  return std::ranges::count(checkups, jobs::Health::broken, &jobs::Checkup::health) > 0
             ? exit_status::bad_input
             : exit_status::success;
}

const CommandRegistration doctor_registration({
    .name = "doctor",
    .usage = "[--ranks N]",
    .summary =
        "Tell what this node allows (probe, perf events, MPI, Slurm), and how to mend what it does not",
    .example = "srun -n 1 headroom doctor --ranks 128",
    .options = {{"ranks", "N", "ranks that will record on one node (default: one a usable core)"},
                {"count-ranks", nullptr, "only print how many ranks the launcher joined in one MPI job"},
                format_option},
    .run = doctor,
});

}  // namespace
}  // namespace headroom
