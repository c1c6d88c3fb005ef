#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace headroom::jobs {

/// `limited`: headroom works, with less. `absent`: an optional part is not here. `broken`: it will fail.
enum class Health { ok, limited, absent, broken };
std::string_view name_of(Health health);

struct Checkup {
  std::string subject;
  Health health = Health::ok;
  std::string finding;
  std::string remedy;
};

/// Tries what recording and analysing need, on this node and as this user.
std::vector<Checkup> examine_node(std::int64_t ranks_on_node);

}  // namespace headroom::jobs
