#include "io/store/store.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <random>

#include "io/file/pending_file.hpp"
#include "io/text/table_text.hpp"

namespace headroom {
namespace {

Table random_table(const std::string& name, std::mt19937_64& chance) {
  Texts words;
  Reals times;
  Integers counts;
  const Texts texts{"", "a", "größe", "line\nbreak", std::string(5000, 'x')};
  for (std::uint64_t rows = chance() % 4 == 0 ? 0 : chance() % 3000; rows > 0; --rows) {
    times.push_back(chance() % 5 == 0 ? absent : std::ldexp(static_cast<double>(chance()), -70));
    words.push_back(texts[chance() % (rows % 100 == 0 ? 5 : 4)]);
    counts.push_back(static_cast<std::int64_t>(chance()));
  }
  return {name,
          "about " + name,
          {{"text", "", "words", words}, {"real", "s", "times", times}, {"integer", "", "counts", counts}}};
}

TEST(Store, ReadsBackWhatWasWritten) {
  const std::filesystem::path path = testing::TempDir() + "store-" + std::to_string(::getpid()) + ".h5";
  std::mt19937_64 chance(3);
  for (int round = 0; round < 5; ++round) {
    Tables written;
    for (const char* name : {"runs", "metrics", "other"}) written.add(random_table(name, chance));
    write_file(path, store_bytes(written));
    const Tables read = read_store(path);
    EXPECT_EQ(store_bytes(read), store_bytes(written));
    for (const auto& [name, table] : written.by_name())
      EXPECT_EQ(format_table(read.at(name), TableFormat::json), format_table(table, TableFormat::json));
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace headroom
