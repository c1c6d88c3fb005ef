#pragma once

#include <functional>

#include "io/sqlite/database.hpp"

namespace headroom::vtune {

/// A sample of a hardware event. All but `count` and `tick` are row ids.
struct EventSample {
  std::int64_t event = 0;
  std::int64_t callsite = 0;
  std::int64_t thread = 0;
  std::int64_t count = 0;
  std::int64_t tick = 0;
};

/// From the database's view pmu_data and, since 2018, the folder of that name beside it.
void for_each_event_sample(const sqlite::Database& database,
                           const std::function<void(const EventSample&)>& take);

}  // namespace headroom::vtune
