#include "pipeline/any_trace.hpp"

#include "analysis/model/error.hpp"
#include "pipeline/collectives.hpp"
#include "pipeline/ovni_trace.hpp"

namespace headroom {

bool wants_thread_rows(const Arguments& arguments) {
  const std::string rows = arguments.value("rows").value_or("cpu");
  if (rows != "cpu" && rows != "thread") throw InputError("--rows is cpu or thread, not '{}'", rows);
  return rows == "thread";
}

Trace read_any_trace(const Ranks& ranks, const std::filesystem::path& path, const SelectRecords& select,
                     bool has_thread_rows) {
  std::string ovni_folder;
  ranks.on_root([&] {
    for (const std::filesystem::path& folder : {path / "ovni", path}) {
      if (ovni::is_trace_folder(folder)) ovni_folder = folder.string();
    }
    if (has_thread_rows && ovni_folder.empty())
      throw InputError("--rows thread is for a raw ovni folder, and {} is none", path.string());
  });
  ranks.broadcast(ovni_folder);
  if (ovni_folder.empty()) return read_trace(ranks, path, select);
  return read_ovni_trace(ranks, ovni_folder, select,
                         has_thread_rows ? ovni::Rows::threads : ovni::Rows::cpus);
}

}  // namespace headroom
