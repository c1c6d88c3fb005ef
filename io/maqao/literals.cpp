#include "io/maqao/literals.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "io/text/user_text.hpp"

namespace headroom::maqao {
namespace {

class LiteralParser {
 public:
  explicit LiteralParser(const std::filesystem::path& file) : file_(file), text_(read_user_text(file)) {}

  Settings parse() {
    while (next() != end_of_text) entry("", 0);
    return std::move(settings_);
  }

 private:
  static constexpr char end_of_text = '\0';

  /// The next character that is not in a blank or a comment.
  char next() {
    while (true) {
      at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
      if (text_.compare(at_, 2, "--") != 0) return text_[at_];
      const bool is_block = text_.compare(at_, 4, "--[[") == 0;
      at_ = is_block ? text_.find("]]", at_) : text_.find_first_of("\r\n", at_);
      if (is_block && at_ != std::string::npos) at_ += 2;
    }
  }

  bool take(std::string_view any_of) {
    const bool is_there = any_of.find(next()) != std::string_view::npos;
    if (is_there) ++at_;
    return is_there;
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw InputError(
        "{}, line {}: expected {}; the file is read as data and never run, so keep it as MAQAO wrote it",
        file_.string(), lines_of(std::string_view(text_).substr(0, at_ + 1)).size(), expected);
  }

  std::string quoted() {
    const char quote = text_[at_++];
    std::string value;
    for (; at_ < text_.size() && text_[at_] != quote; ++at_) {
      const bool is_escaped = text_[at_] == '\\' && at_ + 1 < text_.size();
      if (is_escaped) ++at_;
      value += is_escaped && text_[at_] == 'n' ? '\n' : text_[at_];
    }
    if (at_ == text_.size()) fail("a closing quote");
    ++at_;
    return value;
  }

  /// A string, a number or a dotted name.
  std::string term() {
    const auto is_word = [](unsigned char letter) {
      return std::isalnum(letter) != 0 ||
             std::string_view("_.+-").find(static_cast<char>(letter)) != std::string::npos;
    };
    if (next() == '"' || next() == '\'') return quoted();
    std::string word;
    while (is_word(static_cast<unsigned char>(text_[at_]))) word += text_[at_++];
    if (word.empty()) fail("a name, a number, a string or a table");
    return word;
  }

  std::string key() {
    std::string path = next() == '[' ? "" : term();
    while (take("[")) {
      path += (path.empty() ? "" : ".") + term();
      if (!take("]")) fail("']'");
    }
    return path;
  }

  /// `key = value`, `"key": value` or a bare value.
  void entry(const std::string& parent, int depth) {
    const bool is_table = next() == '{';
    if (const std::string name = is_table ? "" : key(); is_table) {
      value(parent, depth);
    } else if (take("=:")) {
      value(parent.empty() ? name : parent + "." + name, depth);
    } else if (depth == 0) {
      fail("'='");
    }
    take(",;");
  }

  void value(const std::string& path, int depth) {
    constexpr int deepest = 32;
    if (depth == deepest) fail("tables that are nested less deeply");
    if (take("{[")) {
      while (!take("}]")) entry(path, depth + 1);
    } else if (std::string text = term(); text != "nil") {
      settings_[path] = std::move(text);
    }
  }

  std::filesystem::path file_;
  std::string text_;
  std::size_t at_ = 0;
  Settings settings_;
};

}  // namespace

Settings read_literals(const std::filesystem::path& file) { return LiteralParser(file).parse(); }

}  // namespace headroom::maqao
