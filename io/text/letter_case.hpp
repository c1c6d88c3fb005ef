#pragma once

#include <string>
#include <string_view>

namespace headroom {

/// Changes the letters A to Z only.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

}  // namespace headroom
