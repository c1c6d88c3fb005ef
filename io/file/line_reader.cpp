#include "io/file/line_reader.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "analysis/base/error.hpp"

namespace headroom {
namespace {

constexpr std::size_t block_bytes = 128 << 10;
constexpr std::string_view gzip_magic = "\x1f\x8b";

}  // namespace

/// Inflates the members of a gzip file, one after another.
class LineReader::Inflater {
 public:
  explicit Inflater(const InputFile& file) : file_(file), input_(block_bytes, '\0') { start_member(0); }

  std::uint64_t offset() const { return read_ - state_.avail_in; }
  bool is_cut_off() const { return is_cut_off_; }

  /// 0 at the end.
  std::size_t read_into(std::span<char> output) {
    while (state_.block_state != ISAL_BLOCK_FINISH || start_next_member()) {
      if (state_.avail_in == 0) {
        state_.avail_in = static_cast<std::uint32_t>(file_.read_into(read_, input_));
        state_.next_in = reinterpret_cast<std::uint8_t*>(input_.data());
        read_ += state_.avail_in;
      }
      const bool had_input = state_.avail_in > 0;
      state_.next_out = reinterpret_cast<std::uint8_t*>(output.data());
      state_.avail_out = static_cast<std::uint32_t>(output.size());
      if (isal_inflate(&state_) < 0) {
        throw InputError("{}: the gzip data is damaged before byte {}; copy or compress the trace again",
                         file_.path().string(), read_);
      }
      check_ratio(output.size() - state_.avail_out);
      if (state_.avail_out < output.size()) return output.size() - state_.avail_out;
      is_cut_off_ = !had_input && state_.block_state != ISAL_BLOCK_FINISH;
      if (is_cut_off_) break;
    }
    return 0;
  }

 private:
  /// Real traces shrink by about 10 times, and gzip can reach 1,000.
  void check_ratio(std::size_t more_bytes) {
    constexpr std::uint64_t free_bytes = 256 << 20;
    constexpr std::uint64_t highest_ratio = 200;
    inflated_ += more_bytes;
    if (inflated_ <= free_bytes + highest_ratio * offset()) return;
    throw InputError(
        "{} inflates to more than {} times its size, the limit; if it is a real trace, gunzip it first",
        file_.path().string(), highest_ratio);
  }

  void start_member(std::uint64_t offset) {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
    state_.avail_in = 0;
    read_ = offset;
  }

  bool start_next_member() {
    if (file_.read(offset(), gzip_magic.size()) != gzip_magic) return false;
    start_member(offset());
    return true;
  }

  const InputFile& file_;
  std::string input_;
  inflate_state state_{};
  std::uint64_t read_ = 0;
  std::uint64_t inflated_ = 0;
  bool is_cut_off_ = false;
};

LineReader::LineReader(const std::filesystem::path& path) : file_(path) {
  if (file_.read(0, gzip_magic.size()) == gzip_magic) inflater_ = std::make_unique<Inflater>(file_);
}

LineReader::~LineReader() = default;

double LineReader::fraction_read() const {
  return static_cast<double>(inflater_ ? inflater_->offset() : offset()) / static_cast<double>(file_.size());
}

bool LineReader::is_cut_off() const { return inflater_ && inflater_->is_cut_off(); }

std::string_view LineReader::peek() {
  if (filled_ == 0) read_more();
  return {buffer_.data(), filled_};
}

Lines LineReader::next() {
  drop_consumed();
  if (buffer_offset_ >= end_) return {};
  for (std::size_t searched = 0; consumed_ == 0;) {
    const std::size_t found = std::string_view(buffer_.data() + searched, filled_ - searched).rfind('\n');
    if (found != std::string_view::npos) {
      consumed_ = searched + found + 1;
    } else if (filled_ == longest_line) {
      return replace_long_line();
    } else if (searched = filled_; !read_more()) {
      consumed_ = filled_;
      break;
    }
  }
  std::string_view text(buffer_.data(), consumed_);
  if (end_ - buffer_offset_ < consumed_) {
    text = text.substr(0, std::min(text.find('\n', end_ - buffer_offset_ - 1), consumed_) + 1);
  }
  return {text, buffer_offset_};
}

void LineReader::restrict_to(std::uint64_t begin, std::uint64_t end) {
  buffer_offset_ = begin - 1;
  consumed_ = filled_ = 0;
  end_ = end;
  skip_line();
}

void LineReader::drop_consumed() {
  std::memmove(buffer_.data(), buffer_.data() + consumed_, filled_ - consumed_);
  buffer_offset_ += consumed_;
  filled_ -= consumed_;
  consumed_ = 0;
}

bool LineReader::read_more() {
  const std::size_t wanted = std::min(block_bytes, longest_line - filled_);
  buffer_.resize(std::max(buffer_.size(), filled_ + wanted + Lines::padding));
  const std::span<char> room(buffer_.data() + filled_, wanted);
  const std::size_t count =
      inflater_ ? inflater_->read_into(room) : file_.read_into(buffer_offset_ + filled_, room);
  filled_ += count;
  return count > 0;
}

/// Leaves `consumed_` at 0 if no line starts in what is left to read.
void LineReader::skip_line() {
  do {
    consumed_ = std::string_view(buffer_.data(), filled_).find('\n') + 1;
    if (consumed_ > 0) return;
    buffer_offset_ += filled_;
    filled_ = 0;
  } while (buffer_offset_ < end_ && read_more());
}

Lines LineReader::replace_long_line() {
  const std::uint64_t start = buffer_offset_;
  skip_line();
  replacement_ = fmt::format("(a line of more than {} MiB)\n", longest_line >> 20);
  const std::size_t size = replacement_.size();
  replacement_.resize(size + Lines::padding);
  return {{replacement_.data(), size}, start};
}

}  // namespace headroom
