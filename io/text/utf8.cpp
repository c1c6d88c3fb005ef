#include "io/text/utf8.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace headroom {

std::string valid_utf8(std::string text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text;
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
}

}  // namespace headroom
