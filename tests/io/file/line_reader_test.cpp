#include "io/file/line_reader.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "io/file/pending_file.hpp"

namespace headroom {
namespace {

TEST(LineReader, ByteRangesOfAnySizeGiveEachLineOnce) {
  const std::string body = "1:2\n\n" + std::string(300'000, '7') + "\n2:3:4\r\n5\nunfinished";
  const std::string path = testing::TempDir() + "line_reader_" + std::to_string(::getpid());
  write_file(path, "header\n" + body);
  LineReader reader(path);

  for (const std::uint64_t piece : {1, 2, 3, 5, 1000, 131'072, 200'000, 400'000}) {
    std::string read;
    for (std::uint64_t begin = 7, end = 0; begin < reader.file_size(); begin = end) {
      // The long line is crossed in one stride, to keep the test short.
      end = std::min(begin + (begin > 50 && begin < 1000 ? 299'000 : piece), reader.file_size());
      reader.restrict_to(begin, end);
      for (Lines lines; !(lines = reader.next()).text.empty(); read += lines.text) {
        ASSERT_EQ(lines.offset, 7 + read.size());
      }
    }
    EXPECT_TRUE(read == body) << "pieces of " << piece;
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace headroom
