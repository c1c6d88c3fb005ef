#include "analysis/profile/lost_names.hpp"

#include <fmt/core.h>

namespace headroom {

void judge_names(const SampledRun& run, const InspectedCode& code, Diagnostics& diagnostics) {
  constexpr double noted_pct = 1;
  constexpr double warned_pct = 5;
  struct Loss {
    double pct = 0;
    double user_code_pct = 0;
    std::uint64_t functions = 0;
  };
  std::map<ModuleId, Loss> unnamed;
  std::map<std::pair<ModuleId, std::string>, Loss> unreadable;
  const auto total = static_cast<double>(std::max<std::uint64_t>(run.total().period, 1));
  for (const auto& [key, function] : run.functions) {
    if (function.self_by_address.empty() || run.modules.at(key.module).binary.empty()) continue;
    const auto add_to = [pct = 100 * static_cast<double>(function.self().period) / total,
                         is_users = is_user_code(function.category)](Loss& loss) {
      loss = {loss.pct + pct, loss.user_code_pct + (is_users ? pct : 0), loss.functions + 1};
    };
    if (function.symbol.empty()) add_to(unnamed[key.module]);
    if (const auto found = code.find(key); found != code.end() && !found->second.code.unit.problem.empty())
      add_to(unreadable[{key.module, found->second.code.unit.problem}]);
  }
  const auto severity_of = [&](const Loss& loss) {
    return loss.user_code_pct > warned_pct ? Severity::warning : Severity::note;
  };
  for (const auto& [id, loss] : unnamed) {
    if (loss.pct < noted_pct) continue;
    const DebugFiles& files = run.modules.at(id).debug_files;
    // That message would only repeat the cause.
    unreadable.erase({id, files.problem});
    diagnostics.add(severity_of(loss), "missing_symbols",
                    fmt::format("{:.1f}% of the time is in functions of {} that have no names{}", loss.pct,
                                files.original, how_to_get_symbols(files)),
                    loss.functions);
  }
  for (const auto& [place, loss] : unreadable) {
    diagnostics.add(
        severity_of(loss), "unreadable_debug_info",
        fmt::format("{:.1f}% of the time, in {}, lacks source lines, inlined functions or flags: {}",
                    loss.pct, run.modules.at(place.first).name, place.second),
        loss.functions);
  }
}

}  // namespace headroom
