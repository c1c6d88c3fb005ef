#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

// Values as bytes, for other ranks. A type travels if it has `void serialize(auto& archive) {
// archive(members...); }`.

namespace headroom {

template <class Value>
std::string pack(const Value& value) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(value);
  return std::move(stream).str();
}

template <class Value>
Value unpack(std::string bytes) {
  std::istringstream stream(std::move(bytes));
  Value value;
  cereal::BinaryInputArchive{stream}(value);
  return value;
}

}  // namespace headroom
