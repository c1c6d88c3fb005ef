#include "io/cube/regions.hpp"

#include <algorithm>
#include <array>

#include "analysis/base/text.hpp"

namespace headroom::cube {
namespace {

bool is_openmp_region(const Region& region) {
  return region.paradigm == "openmp" || region.name.starts_with("!$omp ");
}

/// Old files have no roles, but the name starts with the construct: "!$omp barrier @cg.c:12".
std::string openmp_role(const Region& region) {
  if (!region.role.empty() && region.role != "unknown") return region.role;
  if (region.name.starts_with("omp_")) return "wrapper";
  if (!region.name.starts_with("!$omp ")) return {};
  return std::string(trimmed(region.name.substr(0, region.name.find_first_of("@(")).substr(5)));
}

std::optional<Category> stated_category(const Region& region) {
  constexpr auto runtime_roles = std::to_array<std::string_view>(
      {"barrier", "implicit barrier", "ibarrier", "taskwait", "critical", "atomic", "ordered", "flush",
       "wrapper", "task create", "create task"});
  constexpr std::pair<std::string_view, Category> paradigms[] = {
      {"mpi", Category::mpi},     {"shmem", Category::mpi},         {"pthread", Category::pthread},
      {"cuda", Category::gpu},    {"hip", Category::gpu},           {"opencl", Category::gpu},
      {"openacc", Category::gpu}, {"openmp target", Category::gpu}, {"memory", Category::memory},
      {"io", Category::io}};
  if (region.name == "TRACE BUFFER FLUSH") return Category::system;
  if (region.role == "artificial") return std::nullopt;
  if (region.file == "MPI") return Category::mpi;
  if (is_openmp_region(region) && std::ranges::count(runtime_roles, openmp_role(region)) > 0)
    return Category::openmp;
  for (const auto& [paradigm, category] : paradigms) {
    if (region.paradigm == paradigm) return category;
  }
  return std::nullopt;
}

}  // namespace

bool is_program_region(const Region& region) {
  return region.paradigm == "measurement" && region.name != "TRACE BUFFER FLUSH";
}

CallPathProfile::Region model_region(const Region& region) {
  const bool has_file = region.first_line > 0 || region.file.find_first_of("./") != std::string::npos;
  const bool has_symbol = region.mangled_name != region.name && !is_program_region(region);
  return {.name = region.name.empty() ? "[unknown]" : region.name,
          .symbol = has_symbol ? region.mangled_name : "",
          .source = has_file ? SourceSpan{"", region.file, region.first_line,
                                          std::max(region.first_line, region.last_line)}
                             : SourceSpan{},
          .category = stated_category(region),
          .is_parallel = is_openmp_region(region) && openmp_role(region) == "parallel"};
}

}  // namespace headroom::cube
