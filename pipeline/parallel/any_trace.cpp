#include "pipeline/parallel/any_trace.hpp"

#include "analysis/base/error.hpp"
#include "io/ear/job_steps.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/ear_reader.hpp"
#include "pipeline/parallel/ovni_trace.hpp"

namespace headroom {

Trace read_any_trace(const Ranks& ranks, const std::filesystem::path& path, const SelectRecords& select,
                     bool has_thread_rows) {
  std::string ovni_folder;
  bool is_ear = false;
  ranks.on_root([&] {
    for (const std::filesystem::path& folder : {path / "ovni", path}) {
      if (ovni::is_trace_folder(folder)) ovni_folder = folder.string();
    }
    if (has_thread_rows && ovni_folder.empty())
      throw InputError("--rows thread is for a raw ovni folder, and {} is none", path.string());
    is_ear = ovni_folder.empty() && !ear::files_at(path).empty();
    if (ovni_folder.empty() && !is_ear && std::filesystem::is_directory(path)) {
      throw InputError("{} holds neither ovni's looms nor EAR's files; give a Paraver trace by its own name",
                       path.string());
    }
  });
  ranks.broadcast(ovni_folder);
  broadcast(ranks, is_ear);
  if (is_ear) return read_ear_trace(ranks, path, select);
  if (ovni_folder.empty()) return read_trace(ranks, path, select);
  return read_ovni_trace(ranks, ovni_folder, select,
                         has_thread_rows ? ovni::Rows::threads : ovni::Rows::cpus);
}

}  // namespace headroom
