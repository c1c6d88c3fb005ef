#pragma once

#include <algorithm>

namespace headroom {

/// Whether every number in `json` may be read as an integer. The JSON library just casts one such as 1e300,
/// which is undefined.
template <class Json>
bool fits_integers(const Json& json) {
  if (json.is_structured()) return std::all_of(json.begin(), json.end(), fits_integers<Json>);
  return !json.is_number_float() || (json >= 0 && json < 2e9);
}

}  // namespace headroom
