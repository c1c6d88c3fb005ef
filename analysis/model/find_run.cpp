#include "analysis/model/find_run.hpp"

#include <algorithm>

#include "analysis/model/error.hpp"

namespace headroom {

std::string find_run(const Tables& tables, const std::string& wanted) {
  const std::vector<Row> runs = tables.rows("runs");
  for (const char* column : {"run", "name"}) {
    const auto found = std::ranges::find(runs, wanted, [&](const Row& run) { return run.text(column); });
    if (found != runs.end()) return found->text("run");
  }
  throw InputError("the store has no run '{}'; 'headroom show STORE runs' lists its {}", wanted, runs.size());
}

}  // namespace headroom
