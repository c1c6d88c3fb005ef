// libFuzzer's own changes mostly break a file's syntax, and end in the parser. These keep it, and so reach
// the arithmetic behind.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <string_view>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most_bytes);

namespace {

using Random = std::minstd_rand;

auto one_of(const auto& choices, Random& random) { return choices[random() % choices.size()]; }

void replace_number(std::string& text, std::size_t at, Random& random) {
  // clang-format off
  constexpr std::array numbers{
      "0", "1", "2", "-1", "0.5", "", "nan", "NULL", "255", "1e-9", "1e9", "1e15", "1e19", "1e308", "-1e308", "5e-324",
      "2147483647", "-2147483648", "4294967295", "4294967296", "9007199254740993", "4611686018427387903",
      "9223372036854775807", "-9223372036854775808", "18446744073709551615"};
  // clang-format on
  const std::size_t digit = text.find_first_of("0123456789", at);
  if (digit == std::string::npos) return;
  const std::size_t begin = text.find_last_not_of("0123456789.", digit) + 1;
  text.replace(begin, text.find_first_not_of("0123456789.", digit) - begin, one_of(numbers, random));
}

void copy_or_remove_line(std::string& text, std::size_t at, Random& random) {
  const std::size_t begin = text.rfind('\n', at) + 1;
  const std::string line = text.substr(begin, std::min(text.find('\n', begin), text.size()) + 1 - begin);
  if (random() % 2 == 0) {
    text.erase(begin, line.size());
  } else {
    text.insert(text.rfind('\n', random() % text.size()) + 1, line);
  }
}

void overwrite_field(std::string& bytes, std::size_t at, Random& random) {
  const std::size_t width = std::size_t{1} << random() % 4;
  const std::uint64_t sign = std::uint64_t{1} << (8 * width - 1);
  const auto value =
      one_of(std::array<std::uint64_t, 7>{0, 1, sign / 2 - 1, sign - 1, sign, UINT64_MAX, random()}, random);
  if (random() % 2 == 0) at -= at % width;
  std::memcpy(&bytes[at], &value, std::min(width, bytes.size() - at));
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most_bytes,
                                               unsigned seed) {
  Random random(seed);
  std::string input(data, data + size);
  // Its offsets break when a byte is inserted.
  const bool is_rigid = input.starts_with("\177ELF");
  if (size == 0 || random() % (is_rigid ? 32 : 3) == 0) return LLVMFuzzerMutate(data, size, most_bytes);

  const std::size_t at = random() % size;
  if (random() % 4 == 0) {
    const std::size_t count = std::min<std::size_t>(16, size - at);
    LLVMFuzzerMutate(data + at, count, count);
    return size;
  }
  if (input.find('\0') != std::string::npos && (is_rigid || random() % 4 != 0)) {
    overwrite_field(input, at, random);
  } else if (random() % 4 == 0) {
    copy_or_remove_line(input, at, random);
  } else {
    replace_number(input, at, random);
  }
  return input.copy(reinterpret_cast<char*>(data), most_bytes);
}
