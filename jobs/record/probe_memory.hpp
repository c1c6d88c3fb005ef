#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jobs/probe/shared_memory.hpp"
#include "jobs/system/process.hpp"

namespace headroom::jobs {

struct ProbeMessage {
  probe::MessageHeader header;
  std::string body;

  /// The front of the body, filled up with zeros.
  template <class Plain>
  Plain front() const {
    Plain value{};
    body.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  template <class Plain>
  std::string_view after() const {
    return std::string_view(body).substr(std::min(sizeof(Plain), body.size()));
  }
};

/// The probe's library, and our side of the memory that we share with it. A faulty program can write
/// anything there, so no size or index is taken on trust.
class ProbeMemory {
 public:
  /// Throws an InputError that says why the probe cannot be used.
  ProbeMemory();
  ~ProbeMemory();
  ProbeMemory(const ProbeMemory&) = delete;
  ProbeMemory& operator=(const ProbeMemory&) = delete;

  /// The variables that the program needs; they keep what the user has set.
  std::map<std::string, std::string> environment() const;

  probe::Control& control() const { return *control_; }
  std::span<probe::Channel> used_channels() const;
  std::uint64_t resident_bytes() const;
  /// Empties all queues. In time order.
  std::vector<ProbeMessage> take_messages() const;

 private:
  std::filesystem::path library_;
  Descriptor library_file_;
  Descriptor file_;
  std::size_t channel_count_;
  probe::Control* control_ = nullptr;
};

}  // namespace headroom::jobs
