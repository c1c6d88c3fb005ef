#pragma once

#include "analysis/base/table.hpp"

// Declares the columns of a table, in their order. A column is named as its member, less the trailing
// underscore that a keyword such as `class_` needs:
//
//   const Schema PowerRow::schema = schema_of<PowerRow>(
//       "power", "The mean power of a node over time", run_column<PowerRow>,
//       column<&PowerRow::node_w>("W", "the whole node"));
//
// A member is a std::string, a double, a 64-bit integer or a std::optional<std::int64_t>. A list that leaves
// a member out, or has one twice, does not compile. Rows that share columns inherit their members from one
// struct, and list them as one ColumnGroup.

namespace headroom {

/// GCC and Clang end this text with the member's qualified name and a bracket.
template <auto Member>
constexpr const char* signature_with() {
  return __PRETTY_FUNCTION__;
}

consteval std::string_view member_name_in(std::string_view signature) {
  const std::size_t begin = signature.rfind(':') + 1;
  return signature.substr(begin, signature.find_last_not_of("_]") + 1 - begin);
}

template <class Value>
consteval Schema::Type stored_type() {
  if (std::same_as<Value, std::string>) return Schema::Type::text;
  if (std::same_as<Value, double>) return Schema::Type::real;
  if (std::same_as<Value, std::optional<std::int64_t>>) return Schema::Type::optional_integer;
  if (std::same_as<Value, std::int64_t> || std::same_as<Value, std::uint64_t>) return Schema::Type::integer;
  throw "no column can hold a member of this type";
}

template <auto Member>
struct ColumnOf;

template <class Owner, class Value, Value Owner::* Member>
struct ColumnOf<Member> {
  static constexpr std::size_t bytes = sizeof(Value);
  static constexpr std::string_view name = member_name_in(signature_with<Member>());
  const char* unit;
  const char* description;

  template <class Row>
  void add_to(Schema& schema) const {
    schema.fields.push_back({name, unit, description, stored_type<Value>(), offset_of<Row, Value>(Member)});
  }
};

template <auto Member>
constexpr ColumnOf<Member> column(const char* unit, const char* description) {
  return {unit, description};
}

template <auto Member>
constexpr ColumnOf<Member> column(const char* description) {
  return {"", description};
}

inline constexpr const char* run_column_description = "r0, r1, ...";
template <class Row>
inline constexpr auto run_column = column<&Row::run>(run_column_description);

template <class Row>
inline constexpr auto qualifier_column =
    column<&Row::qualifier>("what tells `function` from others of its name in this run, if there are any");

/// Its parts are bases so that none can occur twice.
template <class... Parts>
struct ColumnGroup : Parts... {
  static constexpr std::size_t bytes = (Parts::bytes + ...);

  constexpr explicit ColumnGroup(Parts... parts) : Parts(parts)... {}

  template <class Row>
  void add_to(Schema& schema) const {
    (Parts::template add_to<Row>(schema), ...);
  }
};

template <class Row, class... Parts>
Schema schema_of(std::string_view name, std::string_view description, Parts... parts) {
  // The types of members leave no padding between them.
  static_assert(ColumnGroup<Parts...>::bytes == sizeof(Row), "every member of a row needs a column");
  Schema schema{name, description, sizeof(Row), {}};
  ColumnGroup<Parts...>(parts...).template add_to<Row>(schema);
  return schema;
}

}  // namespace headroom
