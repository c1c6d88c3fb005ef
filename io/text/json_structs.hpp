#pragma once

#include <simdjson.h>

#include <concepts>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

// Structs as JSON objects, in the files of a recording. nlohmann's library writes them. simdjson, which is
// ten times as fast, reads them, because an analysis may read those of thousands of ranks.
//
//   HEADROOM_JSON_STRUCT(TimeSpan, begin_ns, end_ns)
//
// declares both directions. Every member that it lists must be in the file. A map whose keys are numbers is a
// list of pairs.

namespace headroom {

using JsonElement = simdjson::dom::element;

/// Says what is wrong with a file, which the caller names.
class JsonError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The root of a JSON text. It is valid as long as `parser`.
inline JsonElement parse_json(simdjson::dom::parser& parser, const std::string& text) {
  constexpr std::size_t deepest = 100;
  JsonElement root;
  simdjson::error_code error = parser.allocate(text.size(), deepest);
  if (error == simdjson::SUCCESS) error = parser.parse(text).get(root);
  if (error == simdjson::SUCCESS) return root;
  throw JsonError(error == simdjson::DEPTH_ERROR ? "lists and tables may be nested 100 deep at most"
                                                 : simdjson::error_message(error));
}

template <class Value>
Value json_as(JsonElement json) {
  Value value{};
  if (json.get(value) == simdjson::SUCCESS) return value;
  throw JsonError(std::integral<Value> && json.is_number() ? "a number is out of range"
                                                           : "a value is of the wrong type");
}

inline void read_json(JsonElement json, bool& value) { value = json_as<bool>(json); }
inline void read_json(JsonElement json, double& value) { value = json_as<double>(json); }
inline void read_json(JsonElement json, std::string& value) { value = json_as<std::string_view>(json); }

template <std::integral Integer>
void read_json(JsonElement json, Integer& value) {
  const auto wide = json_as<std::conditional_t<std::is_signed_v<Integer>, std::int64_t, std::uint64_t>>(json);
  if (!std::in_range<Integer>(wide)) throw JsonError("a number is out of range");
  value = static_cast<Integer>(wide);
}

template <class Value>
void read_json(JsonElement json, std::vector<Value>& values) {
  const auto list = json_as<simdjson::dom::array>(json);
  values.reserve(list.size());
  for (const JsonElement element : list) read_json(element, values.emplace_back());
}

template <class Value>
void read_json(JsonElement json, std::map<std::string, Value>& values) {
  for (const auto& field : json_as<simdjson::dom::object>(json))
    read_json(field.value, values[std::string(field.key)]);
}

template <std::integral Key, class Value>
void read_json(JsonElement json, std::map<Key, Value>& values) {
  for (const JsonElement element : json_as<simdjson::dom::array>(json)) {
    const auto pair = json_as<simdjson::dom::array>(element);
    if (pair.size() != 2) throw JsonError("a list is no pair of a key and a value");
    Key key{};
    read_json(*pair.begin(), key);
    read_json(*++pair.begin(), values[key]);
  }
}

/// Leaves `value` as it is, and returns false, if the object lacks the key.
bool read_json_key_if_there(JsonElement object, std::string_view key, auto& value) {
  JsonElement member;
  if (json_as<simdjson::dom::object>(object)[key].get(member) != simdjson::SUCCESS) return false;
  read_json(member, value);
  return true;
}

void read_json_key(JsonElement object, std::string_view key, auto& value) {
  if (!read_json_key_if_there(object, key, value))
    throw JsonError("the key '" + std::string(key) + "' is missing");
}

}  // namespace headroom

#define HEADROOM_JSON_WRITE(member) json[#member] = value.member;
#define HEADROOM_JSON_READ(member) read_json_key(json, #member, value.member);
#define HEADROOM_JSON_WRITER(Type, ...)                          \
  inline void to_json(nlohmann::json& json, const Type& value) { \
    NLOHMANN_JSON_PASTE(HEADROOM_JSON_WRITE, __VA_ARGS__)        \
  }
#define HEADROOM_JSON_STRUCT(Type, ...)                  \
  HEADROOM_JSON_WRITER(Type, __VA_ARGS__)                \
  inline void read_json(JsonElement json, Type& value) { \
    NLOHMANN_JSON_PASTE(HEADROOM_JSON_READ, __VA_ARGS__) \
  }
