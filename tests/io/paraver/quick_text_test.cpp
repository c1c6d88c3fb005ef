// The vectorised and branch-free code against plain code that does the same.

#include <gtest/gtest.h>

#include <cstdio>
#include <random>

#include "io/paraver/record_parser.hpp"
#include "io/paraver/view_text.hpp"

namespace headroom::paraver {
namespace {

TEST(TwoDecimals, EqualPrintf) {
  std::mt19937_64 random(1);
  Reals values{0, -0.0, 0.005, 0.125, 0.375, 99999999.995, 999999.995, 1e13, -1e300, 5e-324, HUGE_VAL};
  for (int count = 0; count < 20'000; ++count) {
    values.push_back(static_cast<double>(random() >> random() % 64) / 1000);
    values.push_back(-std::ldexp(static_cast<double>(random()), -static_cast<int>(random() % 90)));
  }
  for (const double value : values) {
    std::array<char, two_decimals_room> ours{};
    std::array<char, two_decimals_room> expected{};
    std::snprintf(expected.data(), expected.size(), "%.2f", value);
    ASSERT_EQ(std::string(ours.data(), write_two_decimals(ours.data(), value)), expected.data());
  }
}

/// Each line as its kind, whether it is plain, and its fields.
std::multiset<std::string> indexed_lines(const FieldIndex& index, std::string_view text) {
  std::multiset<std::string> lines;
  for (const auto kind : {FieldIndex::other, FieldIndex::state, FieldIndex::event, FieldIndex::message}) {
    for (const FieldIndex::Line line : index.lines_of(kind)) {
      std::string described = std::to_string(kind) + (line.is_plain ? " plain " : " odd ");
      for (const auto* start = index.starts(line); start < index.starts(line) + line.field_count; ++start) {
        (described += text.substr(start[0], start[1] - start[0] - 1)) += ':';
      }
      lines.insert(described);
    }
  }
  return lines;
}

TEST(FieldIndex, EveryScannerFindsTheFieldsOfAnyText) {
  std::mt19937 random(1);
  for (const std::string_view alphabet :
       {"0123456789012345678901234567890123:::::::\n", "12:\n", ":\n", "\n", "319/;:\n-\r\xb0\xba"}) {
    std::string text(FieldIndex::largest_text - random() % 64, '\n');
    std::generate(text.begin(), text.end() - 1, [&] { return alphabet[random() % alphabet.size()]; });
    std::multiset<std::string> expected;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) {
      const bool is_plain = line.find_first_not_of("0123456789:") == std::string::npos &&
                            (":" + line + ":").find("::") == std::string::npos;
      const char kind = line[0] >= '1' && line[0] <= '3' ? line[0] : '0';
      expected.insert(kind + std::string(is_plain ? " plain " : " odd ") + line + ':');
    }
    const std::string padded = text + std::string(Lines::padding, '\n');
    for (const FieldIndex::Scanner scanner : FieldIndex::scanners()) {
      FieldIndex index(scanner);
      index.build({padded.data(), text.size()});
      EXPECT_EQ(indexed_lines(index, text), expected) << "scanner " << static_cast<int>(scanner);
    }
  }
}

/// All that parsing `text` gives, as numbers.
std::vector<std::int64_t> parsed_numbers(const TraceHeader& header, std::string text) {
  TraceRecords records(header.layout.count(TraceLevel::thread));
  RecordParser parser(header, {true, true, {{0, 500}, {1'000'000, UINT32_MAX}}}, records);
  const std::size_t size = text.size();
  parser.parse({{text.append(Lines::padding, '1').data(), size}});
  std::vector<std::int64_t> numbers{parser.tally().last_time,
                                    static_cast<std::int64_t>(parser.tally().records)};
  const auto add = [&](auto... more) { (numbers.push_back(static_cast<std::int64_t>(more)), ...); };
  for (const auto& skipped : parser.tally().skipped) add(skipped.count);
  for (const ObjectIndex thread : header.layout.objects(TraceLevel::thread)) {
    for (const auto& s : records.of(thread).states()) add(s.begin, s.end, s.state, s.cpu);
    for (const auto& e : records.of(thread).events()) add(e.time, e.type, e.value, e.cpu);
    for (const auto& [send, receive, bytes, tag] : records.of(thread).messages()) {
      for (const auto& end : {send, receive}) add(end.thread, end.cpu, end.logical, end.physical, bytes, tag);
    }
  }
  return numbers;
}

TEST(RecordParser, TheQuickWayAgreesWithTheCarefulWayThatCrlfTakes) {
  TraceHeader header;
  header.layout.add_node(2);
  header.layout.add_application(std::vector<TraceLayout::Task>{{2, 0}, {1, 0}});
  std::mt19937_64 random(1);
  std::string plain;
  std::string with_returns;
  for (int count = 0; count < 5000; ++count) {
    const std::uint64_t kind = 1 + random() % 3;
    const std::uint64_t fields = (kind == 3   ? 15
                                  : kind == 2 ? 8 + 2 * (random() % 3)
                                              : 8) -
                                 (random() % 20 == 0 ? 1 : 0);
    std::string line = std::to_string(kind);
    for (std::uint64_t field = 1; field < fields; ++field) {
      const std::uint64_t of_place = kind == 3 && field > 6 ? field - 6 : field;
      const std::uint64_t place = of_place == 1 ? random() % 4 : of_place == 2 ? 1 : 1 + random() % 2;
      line += ':' + std::to_string(of_place <= 4 ? place : random() >> random() % 64 >> random() % 32);
    }
    plain += line + "\n";
    with_returns += line + "\r\n";
  }

  const auto numbers = parsed_numbers(header, plain);

  EXPECT_GT(numbers[1], 1500);
  EXPECT_EQ(numbers, parsed_numbers(header, with_returns));
}

}  // namespace
}  // namespace headroom::paraver
