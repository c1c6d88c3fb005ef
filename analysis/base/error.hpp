#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace headroom {

namespace exit_status {
inline constexpr int success = 0;
inline constexpr int regression = 1;
inline constexpr int bad_input = 2;
inline constexpr int cannot_tell = 3;
}  // namespace exit_status

/// Bad usage or input, or an environment that refuses the work: the command ends with status 2. The message
/// names the file and place, what was expected, and what to do. Our own bugs are std::logic_error.
class InputError : public std::runtime_error {
 public:
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace headroom
