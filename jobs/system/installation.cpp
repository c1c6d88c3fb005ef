#include "jobs/system/installation.hpp"

#include <unistd.h>

#include "analysis/base/error.hpp"

namespace headroom::jobs {
namespace {

const std::filesystem::path& running_program() {
  static const auto path =
      std::filesystem::read_symlink("/proc/self/exe");  // once: a rebuild adds " (deleted)"
  return path;
}

}  // namespace

std::filesystem::path installed_file(std::string_view name) {
  const std::filesystem::path folder = running_program().parent_path();
  for (const char* place : {".", "../lib/headroom", "../lib64/headroom"}) {
    std::filesystem::path file = (folder / place / name).lexically_normal();
    if (::access(file.c_str(), F_OK) == 0) return file;
  }
  throw InputError("{} is neither in {} nor in ../lib/headroom from there", name, folder.string());
}

std::filesystem::path own_program() {
  for (const char* place : {"headroom", "../../bin/headroom"}) {
    std::filesystem::path program = (running_program().parent_path() / place).lexically_normal();
    if (::access(program.c_str(), X_OK) == 0) return program;
  }
  return running_program();  // which has every command too
}

}  // namespace headroom::jobs
