// Takes libFuzzer's place in an ordinary build: runs the target once on each input that is named.

#include <span>
#include <string>

#include "io/file/input_file.hpp"
#include "tests/fuzz/targets.hpp"

int main(int argc, char** argv) {
  LLVMFuzzerInitialize(&argc, &argv);
  for (const std::string word : std::span(argv + 1, argv + argc)) {
    if (word.starts_with('-')) continue;
    const std::string input = headroom::read_file(word, UINT64_MAX);
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  }
}
