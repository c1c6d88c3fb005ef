#include "pipeline/cli/program_functions.hpp"

#include "analysis/base/error.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "io/binary/elf_file.hpp"
#include "io/binary/function_index.hpp"
#include "io/recording/layout.hpp"

namespace headroom {

Texts program_functions(const Tables& store, const std::filesystem::path& store_path) {
  namespace fs = std::filesystem;
  const RunRow run = store.rows<RunRow>().front();
  const std::string build_id = summary_value(store, run.run, "build_id");
  const std::string command = summary_value(store, run.run, "application");
  for (const fs::path& path : {recording::binary_path(run.path, build_id),
                               recording::binary_path(store_path.parent_path() / run.path, build_id),
                               fs::path(command.substr(0, command.find(' ')))}) {
    try {
      std::error_code ignored;
      if (!fs::is_regular_file(path, ignored)) continue;
      const ElfFile program(path);
      if (program.build_id() != build_id) continue;
      Texts names;
      for (const FunctionSymbol& function : program.functions().all()) {
        if (!function.symbol.empty()) names.push_back(demangle(function.symbol));
      }
      return names;
    } catch (const InputError&) {
      continue;
    }
  }
  return {};
}

}  // namespace headroom
