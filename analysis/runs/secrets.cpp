#include "analysis/runs/secrets.hpp"

#include <algorithm>
#include <cctype>
#include <optional>

#include "analysis/base/text.hpp"
#include "analysis/regression/rows.hpp"
#include "analysis/runs/rows.hpp"

namespace headroom {
namespace {

using namespace std::string_view_literals;

/// Stands between the words of a command, which cannot hold it.
constexpr char word_break = '\0';
constexpr std::string_view gap_letters = " \t\r\n\0"sv;
/// How far the rule looks to decide whether something is a secret. It keeps the time linear.
constexpr std::size_t lookahead_bytes = 1024;

bool is_in(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_letter(char letter) { return is_lower(letter) || is_upper(letter); }
bool is_name_letter(char letter) { return is_letter(letter) || is_digit(letter) || is_in(letter, "-_."); }

/// A list is its words with a blank between them.
bool any_listed(std::string_view list, const auto& test) {
  for (std::size_t begin = 0, end = 0; begin < list.size(); begin = end + 1) {
    end = std::min(list.find(' ', begin), list.size());
    if (test(list.substr(begin, end - begin))) return true;
  }
  return false;
}

bool is_listed(std::string_view word, std::string_view list) {
  return any_listed(list, [&](std::string_view listed) { return word == listed; });
}

bool ends_with_listed(std::string_view word, std::string_view list) {
  return any_listed(list, [&](std::string_view listed) { return word.ends_with(listed); });
}

/// In lower case and without digits: "--dbPassword2" and "DB_PASSWORD" both give "db" and "password".
Texts parts_of_name(std::string_view name) {
  if (name.starts_with("-D") && name.size() > 2 && is_lower(name[2])) name.remove_prefix(2);
  std::string spaced;
  for (char previous = 0; const char letter : name) {
    if (is_upper(letter) && is_lower(previous)) spaced += ' ';
    spaced += is_letter(letter) ? static_cast<char>(std::tolower(letter)) : ' ';
    previous = letter;
  }
  return words_of(spaced);
}

/// Which values of a name are secrets.
enum class Secrecy { none, if_random, if_long, unless_setting, always };

/// The last part of a name says what its value is, and the part before may give that another sense.
Secrecy secrecy_of(const Texts& parts) {
  constexpr std::string_view passwords = "password passwd passphrase passcode secret apikey";
  if (parts.empty()) return Secrecy::none;
  const std::string& last = parts.back();
  const std::string_view before = parts.size() > 1 ? std::string_view(parts[parts.size() - 2]) : "";
  if (ends_with_listed(last, passwords) || is_listed(last, "authorization bearer cookie jwt psk sshpass"))
    return Secrecy::always;
  if (is_listed(before, "max min num n per first last")) return Secrecy::none;
  if (last.ends_with("token")) {
    return is_listed(before, "bos eos eot pad unk sep cls mask start stop end special") ? Secrecy::none
                                                                                        : Secrecy::always;
  }
  if (last.ends_with("key")) {
    const std::string_view kind = last == "key" ? before : std::string_view(last).substr(0, last.size() - 3);
    if (ends_with_listed(kind, "api access secret auth account license licence encryption subscription"))
      return Secrecy::always;
    if (is_listed(kind, "private signing master client app session shared")) return Secrecy::unless_setting;
    if (last != "key" || is_listed(kind, "public sort primary partition group cache hash index join"))
      return Secrecy::none;
    return kind.empty() ? Secrecy::if_long : Secrecy::if_random;
  }
  if (last == "pass" &&
      is_listed(before, "low high band one two second single multi forward backward render"))
    return Secrecy::none;
  if (is_listed(last, "pass dbpass pgpass passin passout userpass pw pwd auth credential credentials creds"))
    return Secrecy::unless_setting;
  if (is_listed(last, "pat sig signature sas secrets")) return Secrecy::if_random;
  if (is_listed(last, "file path dir env var name id type mode format url command")) return Secrecy::none;
  const auto is_password = [&](const std::string& part) { return ends_with_listed(part, passwords); };
  if (std::ranges::any_of(parts, is_password)) return Secrecy::if_long;
  return is_listed(before, "token key") ? Secrecy::if_random : Secrecy::none;
}

bool is_file_path(std::string_view value) {
  return value.starts_with('/') || value.starts_with("./") || value.starts_with("../") ||
         value.starts_with("~/") || ends_with_listed(value, ".json .pem .key .txt .yaml .yml .toml");
}

/// A small number, a switch, a method or a file: "--pass 2", "--auth=none", "PWD=/scratch".
bool is_setting(std::string_view value) {
  const bool is_number = value.find_first_not_of("0123456789.") == std::string_view::npos;
  return (is_number && (value.size() < 4 || contains(value, "."))) || is_file_path(value) ||
         is_listed(value, "true false yes no on off none auto basic digest kerberos munge password token");
}

bool looks_random(std::string_view value) {
  return value.size() >= 24 || (value.size() >= 12 && std::ranges::any_of(value, is_digit) &&
                                std::ranges::any_of(value, is_letter));
}

bool is_secret_value(Secrecy secrecy, std::string_view value) {
  if (value.empty() || secrecy == Secrecy::none) return false;
  if (secrecy == Secrecy::always) return true;
  if (is_setting(value)) return false;
  return secrecy == Secrecy::unless_setting ||
         (secrecy == Secrecy::if_long ? value.size() >= 8 : looks_random(value));
}

/// Some services begin their tokens with a mark, so that they are known without a name.
bool is_marked_token(std::string_view word) {
  const auto is_mark = [&](std::string_view mark) { return word.starts_with(mark); };
  return word.size() >= 20 && std::ranges::any_of(word, is_upper) && !is_file_path(word) &&
         any_listed("ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xoxb- xoxp- hf_ sk- eyJ", is_mark) &&
         (word.starts_with("eyJ")
              ? std::ranges::count(word, '.') == 2
              : !contains(word, ".") && std::ranges::any_of(words_of(word, "-_"), looks_random));
}

bool is_option(std::string_view word) {
  if (word.size() == 2 && word[0] == '-') return true;
  return word.starts_with("--") && std::ranges::all_of(word.substr(0, word.find('=')), [](char letter) {
           return is_name_letter(letter) && !is_upper(letter);
         });
}

/// Finds the secrets of a text from left to right. A word of a command and a quoted part are both enclosures:
/// a value that is the first thing in one runs to its end, and any other to the next blank.
class SecretFinder {
 public:
  explicit SecretFinder(std::string_view text) : text_(text) {}

  /// `end` is that of the enclosure. A script, such as the word after "-c", has several words of its own.
  void search(std::size_t begin, std::size_t end, bool is_script) {
    bool is_first = !is_script;
    for (std::size_t at = std::max(begin, copied_); at < end; at = std::max(at, copied_)) {
      const std::size_t closing = at > begin && is_letter(text_[at - 1]) ? at : closing_quote(at, end);
      if (closing > at) {
        search(at + 1, content_end(closing), follows_script_option(at));
        at = closing + 1;
      } else if (is_name_letter(text_[at])) {
        const std::size_t name_end = skip(at, end, is_name_letter);
        take_value(at, name_end, end, is_first);
        if (copied_ <= at) take_address(at, name_end, end);
        at = name_end;
      } else {
        is_first = is_first && !is_in(text_[at], gap_letters);
        ++at;
      }
    }
  }

  bool follows_script_option(std::size_t at) const {
    const std::string_view before = text_.substr(0, at == 0 ? 0 : at - 1);
    return ends_with_listed(before, "-c -lc -ec -xc -ic -euc -exc -euxc");
  }

  std::string masked_text() const { return masked_ + std::string(text_.substr(copied_)); }

 private:
  char letter_at(std::size_t at) const { return at < text_.size() ? text_[at] : word_break; }
  std::string_view between(std::size_t begin, std::size_t end) const {
    return text_.substr(begin, end - begin);
  }

  std::size_t skip(std::size_t at, std::size_t end, const auto& test) const {
    while (at < end && test(text_[at])) ++at;
    return at;
  }

  std::size_t skip_any(std::size_t at, std::string_view letters) const {
    return std::min(text_.find_first_not_of(letters, at), text_.size());
  }

  std::size_t next_of(std::string_view letters, std::size_t at, std::size_t end) const {
    return skip(at, end, [&](char letter) { return !is_in(letter, letters); });
  }

  void mask(std::size_t begin, std::size_t end) {
    masked_.append(between(copied_, begin)).append(secret_mask);
    copied_ = end;
  }

  /// `at` itself, if no quote opens there that is closed before `end`. An escaped one closes an escaped one.
  std::size_t closing_quote(std::size_t at, std::size_t end) const {
    if (!is_in(letter_at(at), "'\"")) return at;
    const auto is_escaped = [&](std::size_t place) { return place > 0 && text_[place - 1] == '\\'; };
    for (std::size_t other = at + 1; other < end; ++other) {
      if (text_[other] == text_[at] && is_escaped(other) == is_escaped(at)) return other;
    }
    return at;
  }

  std::size_t content_end(std::size_t closing) const {
    return closing - (text_[closing - 1] == '\\' ? 1 : 0);
  }

  /// "scheme://user:password@host", "https://token@host" and "user:password@host".
  void take_address(std::size_t name, std::size_t name_end, std::size_t end) {
    if (letter_at(name_end) != ':') return;
    const bool has_scheme = text_.substr(name_end).starts_with("://");
    const std::size_t begin = has_scheme ? name_end + 3 : name;
    const std::string_view rest =
        between(begin, next_of(gap_letters, begin, std::min(end, begin + lookahead_bytes)));
    const std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
    const std::size_t colon = authority.find(':');
    // People do not escape their passwords, so one may hold an @, or a slash unless it could be a port.
    std::size_t at_sign = authority.rfind('@');
    if (at_sign == std::string_view::npos && has_scheme && colon != std::string_view::npos &&
        !authority.starts_with('[') && !std::ranges::all_of(authority.substr(colon + 1), is_digit))
      at_sign = rest.find('@');
    if (at_sign == std::string_view::npos) return;
    const std::string_view user = rest.substr(0, std::min(colon, at_sign));
    const std::string_view host = rest.substr(at_sign + 1);
    const bool is_host = !host.empty() && !host.starts_with("sha256:") &&
                         (is_letter(host[0]) || std::ranges::count(host, '.') >= 3);
    if (!has_scheme && !(is_letter(user[0]) && is_host)) return;
    const bool has_password = colon < at_sign && colon + 1 < at_sign;
    if (looks_random(user) || (!has_password && between(name, name_end).starts_with("http"))) {
      mask(begin, begin + at_sign);
    } else if (has_password) {
      mask(begin + colon + 1, begin + at_sign);
    }
  }

  /// Where a value lies, and what may end it.
  struct Value {
    std::size_t begin = 0;
    std::size_t limit = 0;
    bool has_blanks = false;
    bool is_in_list = false;   ///< such as "user=a;password=b;host=c"
    bool is_in_query = false;  ///< of an address
    bool keeps_quotes = false;
  };

  /// The value that starts after the gap at `at`: all of the next word, if the gap ends one.
  Value value_after_gap(std::size_t at, std::size_t end) const {
    const std::size_t begin =
        letter_at(at) == word_break ? std::min(at + 1, text_.size()) : skip_any(at, " \t\\\n");
    const bool is_word = letter_at(begin - 1) == word_break;
    return {begin, begin < end ? end : std::min(text_.find(word_break, begin), text_.size()), is_word};
  }

  /// After "name=", "name:", "--name " and "Bearer ". The name may be in quotes.
  std::optional<Value> value_of(std::size_t name, std::size_t name_end, std::size_t end, bool is_first,
                                const Texts& parts) const {
    const bool has_dash = text_[name] == '-';
    const std::size_t after = skip_any(name_end, "\\'\"]");
    const std::size_t sign = has_dash ? after : skip_any(after, " ");
    const std::size_t limit = sign < end ? end : next_of({&word_break, 1}, sign, text_.size());
    if (letter_at(sign) == '=') {
      const std::size_t begin = sign > after ? skip_any(sign + 1, " ") : sign + 1;
      return Value{std::min(begin, limit), limit, is_first && sign < end, !has_dash,
                   name > 0 && is_in(text_[name - 1], "?&") && !has_dash};
    }
    if (letter_at(after) == ':' && letter_at(after + 1) != '/') {
      Value value = value_after_gap(after + 1, limit);
      value.has_blanks = value.has_blanks || (is_first && after < end);
      value.keeps_quotes = true;
      return value;
    }
    const bool is_switch = is_listed(parts.front(), "no ask use with without prompt require show skip");
    if (!is_in(letter_at(after), gap_letters) ||
        !(has_dash ? !is_switch : between(name, name_end) == "Bearer"))
      return std::nullopt;
    const Value value = value_after_gap(after, end);
    if (is_option(between(value.begin, next_of(gap_letters, value.begin, value.limit)))) return std::nullopt;
    return value;
  }

  bool starts_list_item(std::size_t at, std::size_t limit) const {
    const std::size_t name_end = skip(at + 1, limit, is_name_letter);
    const std::size_t sign =
        skip(name_end, limit, [](char letter) { return is_letter(letter) || letter == ' '; });
    return is_in(text_[at], ";,& ") && name_end > at + 2 && is_letter(text_[at + 1]) &&
           letter_at(text_[at] == ';' ? sign : name_end) == '=';
  }

  std::size_t end_of(const Value& value, std::size_t limit) const {
    constexpr std::string_view closers = ",;)}]";
    if (text_.substr(value.begin).starts_with(secret_mask) &&
        is_in(letter_at(value.begin + secret_mask.size()), closers))
      return value.begin;
    std::size_t at = value.begin;
    for (; at < limit; ++at) {
      if (value.is_in_query && is_in(text_[at], "&# ")) break;
      if (value.is_in_list && starts_list_item(at, limit)) break;
      if (value.has_blanks) continue;
      if (is_in(text_[at], gap_letters) || (text_[at] == ';' && at + 1 < limit && text_[at + 1] == ' '))
        break;
      const std::size_t closing = is_letter(text_[at - 1]) ? at : closing_quote(at, limit);
      if (closing > at && is_in(letter_at(closing + 1), closers)) return closing + 1;
      at = text_[at] == '\\' && letter_at(at + 1) == ' ' ? at + 1 : closing;
    }
    return std::min(at, limit);
  }

  /// A header's value is a scheme and then the secret.
  Value past_scheme(const Value& value, bool is_header) const {
    const std::size_t end = skip(value.begin, value.limit, is_letter);
    const std::string_view word = between(value.begin, end);
    const bool is_scheme = is_listed(word, "Bearer Basic Token Digest Negotiate") ||
                           (is_header && is_listed(word, "bearer basic token ApiKey Key OAuth NTLM"));
    if (!is_scheme || end == text_.size() || !is_in(text_[end], gap_letters)) return value;
    if (text_[end] == word_break && !is_header) return value;
    Value rest = value_after_gap(end, value.limit);
    rest.has_blanks = rest.has_blanks || value.has_blanks;
    return rest;
  }

  void take_value(std::size_t name, std::size_t name_end, std::size_t end, bool is_first) {
    const std::string_view word = between(name, name_end);
    if (is_marked_token(word)) return mask(name, name_end);
    const Texts parts = parts_of_name(word);
    const bool is_login = is_listed(word, "-u --user --proxy-user --login");
    const Secrecy secrecy = is_login ? Secrecy::unless_setting : secrecy_of(parts);
    std::optional<Value> value =
        secrecy == Secrecy::none ? std::nullopt : value_of(name, name_end, end, is_first, parts);
    if (!value) return;
    const std::size_t opening = value->begin + (letter_at(value->begin) == '\\' ? 1 : 0);
    const std::size_t closing = closing_quote(opening, value->limit);
    if (closing > opening && (value->keeps_quotes || is_login))
      value = Value{opening + 1, content_end(closing), true};
    std::string_view shown =
        between(value->begin, end_of(*value, std::min(value->limit, value->begin + lookahead_bytes)));
    if (is_login) {  // "user:password", but neither "1000:1000" nor an address
      const std::size_t colon = shown.find(':');
      if (colon == std::string_view::npos || !is_letter(shown[0])) return;
      value->begin += colon + 1;
      shown.remove_prefix(colon + 1);
    }
    if (shown.size() > 1 && is_in(shown[0], "'\"") && shown.back() == shown[0])
      shown = shown.substr(1, shown.size() - 2);
    const Value secret = past_scheme(*value, parts.back() == "authorization");
    if (secret.begin == value->begin && !is_secret_value(secrecy, shown)) return;
    mask(value->begin, end_of(secret, secret.limit));
  }

  std::string_view text_;
  std::string masked_;
  std::size_t copied_ = 0;  ///< `masked_` stands for the text before this
};

}  // namespace

Texts masked_words(const Texts& command) {
  if (command.empty()) return {};
  const std::string text = joined(command, {&word_break, 1});
  SecretFinder finder(text);
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find(word_break, begin), text.size());
    finder.search(begin, end, finder.follows_script_option(begin));
  }
  return split(finder.masked_text(), word_break);
}

std::string masked_line(std::string_view command) {
  SecretFinder finder(command);
  finder.search(0, command.size(), /*is_script=*/true);
  return finder.masked_text();
}

std::string masked_value(const std::string& name, const std::string& value) {
  const std::string masked = masked_words({name + "=" + value})[0];
  return masked.starts_with(name + "=") ? masked.substr(name.size() + 1) : std::string(secret_mask);
}

Table masked_table(Table table) {
  if (table.name() == TimingRow::schema.name) {
    const std::string_view column = column_name(&TimingRow::arguments);
    Texts arguments = table.texts(column);
    for (std::string& line : arguments) line = masked_line(line);
    return table.with_values(column, std::move(arguments));
  }
  if (table.name() != SummaryRow::schema.name) return table;
  std::vector<SummaryRow> rows = table.rows<SummaryRow>(table.indices());
  for (SummaryRow& row : rows) {
    if (row.key == "application" || row.key == "attributes") row.value = masked_line(row.value);
  }
  return table.with_values(column_name(&SummaryRow::value), texts_of(rows, &SummaryRow::value));
}

}  // namespace headroom
