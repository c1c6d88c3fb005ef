#pragma once

#include <memory>
#include <string>

#include "jobs/record/mapped_code.hpp"

namespace headroom::jobs {

/// Unwinds a blocked thread of the program by reading its memory. A chain is as the probe would send it. If
/// the memory cannot be read, it is truncated after what was given.
class OutsideUnwinder {
 public:
  explicit OutsideUnwinder(const MappedCode& code);
  ~OutsideUnwinder();

  /// Quickly, before the thread can move on.
  void copy_stack(std::uint32_t tid, std::uint64_t stack_pointer);
  /// Of the stack that was just copied. The kernel tells no registers but these two.
  std::string chain_at(std::uint32_t image, std::uint32_t tid, std::uint64_t pc);
  std::string chain_of_call(std::uint32_t image, std::uint32_t tid, const probe::WaitPlace& place);
  static std::string truncated_at(std::uint64_t pc);

 private:
  struct Space;
  std::unique_ptr<Space> space_;
};

}  // namespace headroom::jobs
