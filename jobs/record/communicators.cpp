#include "jobs/record/communicators.hpp"

#include <algorithm>
#include <numeric>

namespace headroom::jobs {
namespace {

std::uint64_t hash_after(std::uint64_t hash, std::uint64_t number) {
  hash += number + 1;
  for (int round = 0; round < 2; ++round) hash = (hash ^ hash >> 31) * perf::hash_factor;
  return hash ^ hash >> 29;
}

/// The hash is the same from either side of an intercommunicator.
std::shared_ptr<const Communicator::Groups> groups_of(const Communicators::Members& members) {
  Communicator::Groups groups{
      .peers = members.remote.empty() ? members.local : members.remote,
      .members = static_cast<std::uint32_t>(members.local.size() + members.remote.size()),
      .are_two = !members.remote.empty()};
  for (const std::vector<std::int32_t>* group : {&members.local, &members.remote}) {
    std::uint64_t hash = 0;
    for (const std::int32_t rank : *group) {
      hash = hash_after(hash, static_cast<std::uint32_t>(rank));
      groups.are_in_world = groups.are_in_world && rank >= 0;
    }
    groups.hash += hash;
  }
  return std::make_shared<const Communicator::Groups>(std::move(groups));
}

}  // namespace

void Communicators::Members::add(const probe::MpiRecord& run) {
  std::vector<std::int32_t>& group = run.has(probe::mpi_flags::is_remote) ? remote : local;
  for (std::int64_t index = 0; std::cmp_less(index, run.size()) && group.size() < most_members; ++index)
    group.push_back(static_cast<std::int32_t>(run.rank() + index * run.tag()));
}

Communicators::Communicators(const probe::MpiRecord& world) {
  Members all{std::vector<std::int32_t>(std::min(world.size(), most_members))};
  std::iota(all.local.begin(), all.local.end(), 0);
  add(world.communicator, &root_, groups_of(all), 0);
  add(world.request, &root_, groups_of({{world.rank()}}), 0);
}

void Communicators::make(const probe::MpiRecord& record, const Members& members, std::uint64_t time_ns) {
  add(record.request, record.has(probe::mpi_flags::has_parent) ? find(record.communicator) : &root_,
      groups_of(members), time_ns);
}

void Communicators::duplicate(const probe::MpiRecord& record, std::uint64_t time_ns) {
  Communicator* parent = find(record.communicator);
  add(record.request, parent, parent ? parent->groups : nullptr, time_ns);
}

void Communicators::add(std::uint64_t handle, Communicator* parent,
                        std::shared_ptr<const Communicator::Groups> groups, std::uint64_t time_ns) {
  if (!groups) return bind(handle, nullptr);
  // The members of one with strangers may not have the same id for it.
  if (!parent || (parent->groups && !parent->groups->are_in_world)) parent = &root_;
  const std::uint64_t id = hash_after(hash_after(parent->id, groups->hash), parent->children[groups->hash]++);
  auto made = std::make_unique<Communicator>(Communicator{id, std::move(groups), time_ns});
  bind(handle, made.get());
  living_[made.get()] = std::move(made);
}

void Communicators::free(std::uint64_t handle, std::uint64_t enter_ns) {
  if (const Communicator* known = find(handle); known && known->made_ns <= enter_ns) bind(handle, nullptr);
}

void Communicators::bind(std::uint64_t handle, Communicator* communicator) {
  last_handle_ = handle;
  last_ = communicator;
  if (Communicator* before = std::exchange(by_handle_[handle], communicator)) release(*before);
}

void Communicators::erase(Communicator& communicator) {
  envelopes_ -= communicator.messages.size();
  living_.erase(&communicator);
}

}  // namespace headroom::jobs
