#include "io/paraver/prv_header.hpp"

#include "analysis/base/error.hpp"
#include "io/paraver/labels.hpp"
#include "io/paraver/text_cursor.hpp"
#include "io/text/table_text.hpp"

namespace headroom::paraver {
namespace {

constexpr std::string_view trace_signature = "#Paraver";

std::string_view from_signature(std::string_view text) {
  text = without_byte_order_mark(text);
  return text.substr(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
}

bool has_trace_signature(std::string_view text) {
  return text.starts_with(trace_signature) && !text.starts_with("#ParaverCFG");
}

void refuse_lone_carriage_returns(const std::string& source, std::string_view start) {
  start = trimmed(start);
  if (start.find('\n') != start.npos || start.find('\r') == start.npos) return;
  throw InputError(
      R"({}: its lines end in CR alone, and a trace needs LF or CRLF; convert it with tr '\r' '\n')", source);
}

/// `#Paraver (DATE):END[_UNIT]:NODES[(CPUS,...)]:APPLICATIONS:TASKS(THREADS:NODE,...)...[,COMMUNICATORS]`
class FirstLineParser {
 public:
  FirstLineParser(std::string_view line, TraceHeader& header) : text_(line), header_(header) {}

  void parse() {
    text_.until(")");
    expect(":", "':' after the date in brackets");
    read_duration();
    read_nodes();
    expect(":", "':' after the nodes");
    for (ObjectIndex left = count("the number of applications"); left > 0; --left) read_application();
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    throw InputError(
        "{}: line 1: expected {}, found {}; the header is damaged, so merge or copy the trace again",
        header_.source, expected,
        text_.at_end() ? "the end of the line" : "'" + printable(text_.rest().substr(0, 30)) + "'");
  }

  void expect(std::string_view literal, std::string_view what) {
    if (!text_.skip(literal)) fail(what);
  }

  ObjectIndex count(std::string_view what, std::uint64_t fewest = 1) {
    const TextCursor before = text_;
    const auto number = text_.number<std::uint64_t>();
    if (!number || *number < fewest) {
      text_ = before;
      fail(what);
    }
    check_size(*number);
    return static_cast<ObjectIndex>(*number);
  }

  void check_size(std::uint64_t objects) const {
    if (objects <= most_trace_objects) return;
    throw InputError("{}: line 1: a trace may have {} threads and as many CPUs at most; cut it into parts",
                     header_.source, most_trace_objects);
  }

  void read_duration() {
    const auto end = text_.number<TraceTime>();
    if (!end || *end < 0) fail("the duration");
    header_.declared_end = *end;
    const std::string_view suffix = text_.until(":");
    header_.unit = suffix == "_ns"   ? TimeUnit::nanoseconds
                   : suffix == "_ms" ? TimeUnit::milliseconds
                                     : TimeUnit::microseconds;
  }

  void read_nodes() {
    const ObjectIndex nodes = count("the number of nodes", 0);
    const bool lists_cpus = text_.skip("(");
    if (lists_cpus && nodes == 0) text_.until(")");
    for (ObjectIndex node = 0; node < nodes; ++node) {
      const ObjectIndex cpus = lists_cpus ? count("a node's number of CPUs", 0) : 1;
      check_size(header_.layout.count(TraceLevel::cpu) + cpus);
      header_.layout.add_node(cpus);
      if (lists_cpus) expect(node + 1 < nodes ? "," : ")", fmt::format("the CPUs of {} nodes", nodes));
    }
  }

  void read_application() {
    if (!text_.skip(":")) expect(",", "another application");
    ObjectIndex task_count = count("an application's number of tasks", 0);
    // Some writers put a count of communicators after every application.
    if (text_.skip(":") || text_.skip(",")) task_count = count("an application's number of tasks");
    expect("(", "'(' and the tasks of an application");
    std::vector<TraceLayout::Task> tasks;
    std::uint64_t threads = header_.layout.count(TraceLevel::thread);
    do {
      tasks.push_back(read_task());
      check_size(threads += tasks.back().threads);
    } while (text_.skip(","));
    if (tasks.size() != task_count || !text_.skip(")")) fail(fmt::format("a list of {} tasks", task_count));
    header_.layout.add_application(tasks);
  }

  TraceLayout::Task read_task() {
    const ObjectIndex threads = count("a task's number of threads, at least 1");
    expect(":", "':' and the task's node");
    const ObjectIndex node = count("the task's node", 0);
    return {threads, node >= 1 && node <= header_.layout.count(TraceLevel::node) ? node - 1 : no_object};
  }

  TextCursor text_;
  TraceHeader& header_;
};

/// `c:APPLICATION:ID:COUNT:TASK...`
std::optional<Communicator> parse_communicator(std::string_view line, const TraceLayout& layout) {
  TextCursor text(line.substr(1));
  std::vector<std::int64_t> fields;
  while (text.skip(":")) fields.push_back(text.number<std::int64_t>().value_or(-1));
  if (!text.at_end() || fields.size() < 3 || fields[2] != std::ssize(fields) - 3) return std::nullopt;
  if (fields[0] < 1 || fields[0] > layout.count(TraceLevel::application)) return std::nullopt;
  Communicator communicator{static_cast<ObjectIndex>(fields[0] - 1), fields[1]};
  const ObjectRange tasks =
      layout.within(TraceLevel::application, communicator.application, TraceLevel::task);
  for (const std::int64_t task : std::span(fields).subspan(3)) {
    if (task < 1 || task > std::ssize(tasks)) return std::nullopt;
    communicator.tasks.push_back(tasks[task - 1]);
  }
  return communicator;
}

struct SkippedLines {
  std::uint64_t count = 0;
  std::string first;
};

/// Returns false at the first line that belongs to the records.
bool read_preamble_line(std::string_view line, TraceHeader& header, SkippedLines& skipped) {
  line = trimmed(line);
  if (!line.starts_with("c:") && !line.starts_with("C:")) {
    return line.empty() || line.starts_with('#') || line.starts_with("i:") || line.starts_with("I:");
  }
  if (auto communicator = parse_communicator(line, header.layout)) {
    header.communicators.push_back(std::move(*communicator));
  } else if (skipped.count++ == 0) {
    skipped.first = printable(line.substr(0, 60));
  }
  return true;
}

}  // namespace

bool is_trace(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  LineReader reader(path);
  return has_trace_signature(from_signature(reader.peek()));
}

TraceHeader read_header(const std::filesystem::path& path, LineReader& reader, Diagnostics& diagnostics) {
  TraceHeader header{.source = path.string()};
  if (!has_trace_signature(from_signature(reader.peek()))) {
    throw InputError(
        "{}: expected a Paraver trace (.prv or .prv.gz), whose first line starts with '#Paraver ('",
        header.source);
  }
  // The first block is enough for most files, but the header of many tasks is longer.
  refuse_lone_carriage_returns(header.source, reader.peek());
  std::string_view text;
  while (text.empty()) text = from_signature(reader.next().text);
  refuse_lone_carriage_returns(header.source, text);
  FirstLineParser(take_line(text), header).parse();
  SkippedLines skipped;
  while (!text.empty() || !(text = reader.next().text).empty()) {
    const std::size_t unread = text.size();
    if (!read_preamble_line(take_line(text), header, skipped)) {
      reader.put_back(unread);
      break;
    }
  }
  if (skipped.count > 0) {
    diagnostics.add(Severity::note, "communicators_skipped",
                    fmt::format("{}: skipped communicators that do not fit the header, such as '{}'",
                                header.source, skipped.first),
                    skipped.count);
  }
  header.labels = read_labels(path, diagnostics);
  return header;
}

}  // namespace headroom::paraver
