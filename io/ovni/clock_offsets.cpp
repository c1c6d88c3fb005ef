#include "io/ovni/clock_offsets.hpp"

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/user_text.hpp"

namespace headroom::ovni {

void read_clock_offsets(const std::filesystem::path& path, std::vector<Loom>& looms) {
  constexpr double largest_offset_ns = 2e18;
  if (!std::filesystem::exists(path)) return;
  const std::string text = read_user_text(path);
  std::map<std::string, std::int64_t> offset_of_host;
  std::size_t number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    const Texts words = words_of(line);
    if (words.empty() || words[0].starts_with('#')) continue;
    const bool is_heading = offset_of_host.empty() && is_absent(parse_number(words[0]));
    if (is_heading) continue;
    const double median = words.size() == 5 ? parse_number(words[2]) : absent;
    if (is_absent(median) || std::abs(median) > largest_offset_ns) {
      throw InputError(
          "{}, line {}: expected a rank, a host name and the median, mean and deviation of its "
          "clock's offset in ns, separated by blanks, as ovnisync writes them",
          path.string(), number);
    }
    offset_of_host[lower_case(words[1])] = static_cast<std::int64_t>(median);
  }
  if (offset_of_host.empty()) {
    throw InputError(
        "{} has no row of a rank, a host name and three offsets, separated by blanks; restore "
        "ovnisync's file, or remove it",
        path.string());
  }
  for (Loom& loom : looms) {
    const auto found = offset_of_host.find(lower_case(loom.host()));
    loom.has_clock_offset = found != offset_of_host.end();
    if (loom.has_clock_offset) loom.clock_offset_ns = found->second;
  }
}

}  // namespace headroom::ovni
