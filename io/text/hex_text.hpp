#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace headroom {

/// Two lower-case digits for each byte, as a build-id is spelt.
inline std::string hex_text(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

}  // namespace headroom
