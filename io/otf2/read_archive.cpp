#include "io/otf2/read_archive.hpp"

#include <filesystem>
#include <set>

#include "analysis/runs/results.hpp"
#include "io/file/privacy.hpp"
#include "io/otf2/archive.hpp"
#include "io/otf2/thread_events.hpp"

namespace headroom::otf2 {
namespace {

using EventCallbacks = std::unique_ptr<OTF2_EvtReaderCallbacks, decltype(&OTF2_EvtReaderCallbacks_Delete)>;

template <class Lambda, class... Fields>
void on_event(OTF2_EvtReaderCallbacks* callbacks,
              OTF2_ErrorCode (*set)(OTF2_EvtReaderCallbacks*,
                                    OTF2_CallbackCode (*)(OTF2_LocationRef, OTF2_TimeStamp, std::uint64_t,
                                                          void*, OTF2_AttributeList*, Fields...)),
              Lambda) {
  using Timed = decltype([](ThreadEvents& thread, OTF2_TimeStamp time, Fields... fields) {
    thread.advance_to(time);
    Lambda()(thread, fields...);
  });
  set(callbacks, [](OTF2_LocationRef, OTF2_TimeStamp time, std::uint64_t, void* data, OTF2_AttributeList*,
                    Fields... fields) { return call_back<ThreadEvents, Timed>(data, time, fields...); });
}

EventCallbacks event_callbacks() {
  EventCallbacks callbacks(OTF2_EvtReaderCallbacks_New(), OTF2_EvtReaderCallbacks_Delete);
  const auto on = [&](auto set, auto lambda) { on_event(callbacks.get(), set, lambda); };
  using Thread = ThreadEvents;
  on(OTF2_EvtReaderCallbacks_SetProgramBeginCallback,
     [](Thread& thread, auto...) { thread.has_program = true; });
  on(OTF2_EvtReaderCallbacks_SetEnterCallback, [](Thread& thread, auto region) { thread.enter(region); });
  on(OTF2_EvtReaderCallbacks_SetLeaveCallback, [](Thread& thread, auto) { thread.leave(); });
  on(OTF2_EvtReaderCallbacks_SetCallingContextEnterCallback,
     [](Thread& thread, auto context, auto) { thread.enter_context(context); });
  on(OTF2_EvtReaderCallbacks_SetCallingContextLeaveCallback, [](Thread& thread, auto) { thread.leave(); });
  on(OTF2_EvtReaderCallbacks_SetCallingContextSampleCallback,
     [](Thread& thread, auto...) { thread.has_samples = true; });
  on(OTF2_EvtReaderCallbacks_SetMpiSendCallback,
     [](Thread& thread, auto... fields) { thread.send(fields..., std::nullopt); });
  on(OTF2_EvtReaderCallbacks_SetMpiIsendCallback,
     [](Thread& thread, auto... fields) { thread.send(fields...); });
  on(OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback,
     [](Thread& thread, auto request) { thread.complete_send(request); });
  on(OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback,
     [](Thread& thread, auto request) { thread.post_receive(request); });
  on(OTF2_EvtReaderCallbacks_SetMpiRecvCallback,
     [](Thread& thread, auto... fields) { thread.receive(fields..., std::nullopt); });
  on(OTF2_EvtReaderCallbacks_SetMpiIrecvCallback,
     [](Thread& thread, auto... fields) { thread.receive(fields...); });
  on(OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback,
     [](Thread& thread, auto request) { thread.cancel(request); });
  on(OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback,
     [](Thread& thread) { thread.begin_collective(); });
  on(OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback, [](Thread& thread, auto operation, auto... fields) {
    if (operation != OTF2_COLLECTIVE_OP_DESTROY_HANDLE) thread.end_collective(fields...);
  });
  on(OTF2_EvtReaderCallbacks_SetRmaPutCallback,
     [](Thread& thread, auto, auto, auto bytes, auto) { thread.add_sent_bytes(bytes); });
  on(OTF2_EvtReaderCallbacks_SetRmaAtomicCallback,
     [](Thread& thread, auto, auto, auto, auto bytes, auto...) { thread.add_sent_bytes(bytes); });
  on(OTF2_EvtReaderCallbacks_SetThreadForkCallback, [](Thread& thread, auto...) { thread.fork(); });
  on(OTF2_EvtReaderCallbacks_SetThreadTeamBeginCallback,
     [](Thread& thread, auto team) { thread.begin_team(team); });
  on(OTF2_EvtReaderCallbacks_SetThreadTeamEndCallback, [](Thread& thread, auto) { thread.end_team(); });
  on(OTF2_EvtReaderCallbacks_SetMeasurementOnOffCallback,
     [](Thread& thread, auto mode) { thread.was_switched_off |= mode == OTF2_MEASUREMENT_OFF; });
  on(OTF2_EvtReaderCallbacks_SetMetricCallback,
     [](Thread& thread, auto metric, int count, auto, const OTF2_MetricValue* values) {
       const auto counters = thread.definitions().counters.find(metric);
       if (counters == thread.definitions().counters.end()) return;
       const auto [instructions, cycles] = counters->second;
       if (instructions >= 0 && instructions < count)
         thread.read_counter(false, values[instructions].unsigned_int);
       if (cycles >= 0 && cycles < count) thread.read_counter(true, values[cycles].unsigned_int);
     });
  return callbacks;
}

std::filesystem::path events_file(const std::string& anchor, const Definitions::Thread& thread) {
  return std::filesystem::path(anchor).replace_extension() / fmt::format("{}.evt", thread.id);
}

/// 0 for one that is missing.
std::uint64_t size_of_file(const std::filesystem::path& path) {
  std::error_code missing;
  const std::uint64_t bytes = std::filesystem::file_size(path, missing);
  return missing ? 0 : bytes;
}

class ArchiveEvents : public Events {
 public:
  ArchiveEvents(const Trace& trace, Definitions definitions, std::vector<ObjectIndex> own)
      : trace_(trace), definitions_(std::move(definitions)), own_(std::move(own)), archive_(trace.source) {
    regions_.reserve(definitions_.regions.size());
    for (const Definitions::Region& region : definitions_.regions)
      regions_.push_back({region.name, region.role});
    for (const ObjectIndex thread : own_)
      OTF2_Reader_SelectLocation(archive_.reader(), definitions_.threads[thread].id);
    OTF2_Reader_OpenDefFiles(archive_.reader());
    OTF2_Reader_OpenEvtFiles(archive_.reader());
  }

  EventTraits traits() const override {
    return {.has_functions = true, .has_span = false, .follows_all_waits = false};
  }
  std::optional<std::vector<ObjectIndex>> own_locations() const override { return own_; }
  const std::vector<EventRegion>& regions() const override { return regions_; }
  MpiSite call_site(CallSiteId site) const override {
    return {.function = site == 0 ? "" : regions_[site - 1].name};
  }
  EventNotes notes() const override { return notes_; }

  LocationEvents read(ObjectIndex location, TraceTime) override {
    const ObjectIndex task = trace_.layout.containing(TraceLevel::thread, location, TraceLevel::task);
    ThreadEvents thread(definitions_,
                        trace_.layout.within(TraceLevel::task, task, TraceLevel::thread).front());
    std::uint64_t records = 0;
    try {
      read_records(location, thread, records);
    } catch (const InputError& error) {
      notes_.merge({.times_gap = "The events of a thread are damaged or missing."});
      notes_.diagnostics.add(
          Severity::warning, "damaged_location",
          fmt::format(
              "{}: reading stopped after {} events. {}. The times of functions and calls lack the rest",
              events_file(trace_.source, definitions_.threads[location]).string(), records, error.what()));
    }
    notes_.records += records;
    add_notes(thread);
    return std::move(thread).finish();
  }

 private:
  /// A thread's own definitions give its ids and the offsets of its clock, which the library then applies.
  void read_own_definitions(const Definitions::Thread& thread) {
    OTF2_Reader* const reader = archive_.reader();
    const std::filesystem::path path = events_file(trace_.source, thread).replace_extension(".def");
    if (!std::filesystem::exists(path)) {
      if (definitions_.has_own_definitions) throw InputError("The .def file beside it is missing");
      return;
    }
    if (is_cut_off(path)) throw InputError("The .def file beside it is cut off");
    std::uint64_t count = 0;
    OTF2_DefReader* const own = OTF2_Reader_GetDefReader(reader, thread.id);
    const bool is_read = own && OTF2_Reader_ReadAllLocalDefinitions(reader, own, &count) == OTF2_SUCCESS;
    if (own) OTF2_Reader_CloseDefReader(reader, own);
    if (!is_read) throw InputError("The .def file beside it cannot be read: {}", Archive::take_complaint());
  }

  void read_records(ObjectIndex location, ThreadEvents& events, std::uint64_t& records) {
    const Definitions::Thread& thread = definitions_.threads[location];
    OTF2_Reader* const reader = archive_.reader();
    const std::uint64_t bytes = size_of_file(events_file(trace_.source, thread));
    if (bytes == 0 && thread.declared_events == 0) return;
    if (is_cut_off(events_file(trace_.source, thread))) throw InputError("The file is cut off");
    Archive::take_complaint();
    const auto close = [&](OTF2_EvtReader* open) { OTF2_Reader_CloseEvtReader(reader, open); };
    const std::unique_ptr<OTF2_EvtReader, decltype(close)> own(OTF2_Reader_GetEvtReader(reader, thread.id),
                                                               close);
    if (!own) throw InputError("{}", Archive::take_complaint());
    if (have_definitions_.insert(location).second) read_own_definitions(thread);
    OTF2_Reader_RegisterEvtCallbacks(reader, own.get(), callbacks_.get(), &events);
    const auto read = [&](std::uint64_t most) {
      std::uint64_t count = 0;
      const OTF2_ErrorCode status = OTF2_Reader_ReadLocalEvents(reader, own.get(), most, &count);
      records += count;
      if (events.failure) std::rethrow_exception(events.failure);
      if (status != OTF2_SUCCESS) throw InputError("{}", Archive::take_complaint());
      return count == most;
    };
    // The first events show how long the lists will be, which saves copying them as they grow. No writer
    // needs fewer than two bytes for an event, so reading ends even if the library loses its place.
    constexpr std::uint64_t parts = 16;
    if (read(std::min(thread.declared_events, bytes) / parts + 1)) {
      events.expect(1.1 * parts);
      if (read(bytes > 0 ? bytes : OTF2_UNDEFINED_UINT64))
        throw InputError("It has more events than its size allows");
    }
  }

  void add_notes(const ThreadEvents& thread) {
    const auto note = [&](Severity severity, DiagnosticCode code, std::string_view message) {
      notes_.diagnostics.add(severity, code, fmt::format("{}: {}", trace_.source, message));
    };
    if (thread.was_switched_off) {
      notes_.merge({.times_gap = "The measurement was switched off for a part of the run."});
      note(Severity::warning, "measurement_off",
           "the measurement was switched off for a part of the run, so the trace has no efficiency factors "
           "and no waits");
    }
    if (thread.open_regions() > 0)
      note(Severity::warning, "open_regions",
           "a thread does not leave all the regions that it enters; they end with its last event");
    if (thread.has_samples)
      note(Severity::warning, "unread_events",
           "its samples are not read, so functions that were not instrumented have no time of their own");
  }

  const Trace& trace_;
  Definitions definitions_;
  std::vector<ObjectIndex> own_;
  Archive archive_;
  EventCallbacks callbacks_ = event_callbacks();
  std::vector<EventRegion> regions_;
  std::set<ObjectIndex> have_definitions_;
  EventNotes notes_;
};

}  // namespace

bool has_library() { return true; }

void read_archive(const std::string& anchor, StreamDriver& driver, Measurement& into) {
  Trace& trace = *(into.trace = std::make_shared<Trace>());
  TraceHeader& header = trace;
  header.source = anchor;
  Definitions definitions;
  std::vector<std::uint64_t> bytes_of_task;
  driver.on_root([&] {
    definitions = read_definitions(header, into.info.diagnostics);
    privacy_of_inputs().add(anchor);
    std::uint64_t all_bytes = 0;
    for (const ObjectIndex task : header.layout.objects(TraceLevel::task)) {
      std::uint64_t& bytes = bytes_of_task.emplace_back();
      for (const ObjectIndex thread : header.layout.within(TraceLevel::task, task, TraceLevel::thread))
        bytes += size_of_file(events_file(anchor, definitions.threads[thread]));
      all_bytes += bytes;
    }
    definitions.has_own_definitions =
        std::ranges::any_of(definitions.threads, [&](const Definitions::Thread& thread) {
          return std::filesystem::exists(events_file(anchor, thread).replace_extension(".def"));
        });
    if (all_bytes == 0)
      throw InputError("{}: its events are missing; they belong in the folder {}", anchor,
                       std::filesystem::path(anchor).replace_extension().string());
  });
  driver.broadcast(header, definitions, bytes_of_task);
  driver.select(header);
  trace.records = TraceRecords(trace.layout.count(TraceLevel::thread));
  std::vector<ObjectIndex> own;
  driver.for_own_streams(anchor, bytes_of_task, [&](std::size_t task) {
    std::ranges::copy(
        header.layout.within(TraceLevel::task, static_cast<ObjectIndex>(task), TraceLevel::thread),
        std::back_inserter(own));
  });
  driver.together(
      [&] { into.events = std::make_shared<ArchiveEvents>(trace, std::move(definitions), std::move(own)); });
  if (const Texts& nodes = header.labels.objects[TraceLevel::node]; !nodes.empty())
    into.info.summary["machine"] = node_range_text(std::ssize(nodes), nodes.front(), nodes.back());
}

}  // namespace headroom::otf2
