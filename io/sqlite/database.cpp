#include "io/sqlite/database.hpp"

#include <sqlite3.h>

#include "analysis/base/error.hpp"
#include "analysis/base/table.hpp"
#include "analysis/base/text.hpp"
#include "io/file/input_file.hpp"
#include "io/file/privacy.hpp"

namespace headroom::sqlite {
namespace {

// Steps of SQLite's virtual machine, for all queries together.
constexpr std::int64_t free_steps = 20'000'000;
constexpr std::int64_t steps_per_byte = 1000;
constexpr int steps_between_checks = 10'000;
constexpr int longest_value_bytes = 64 << 20;

int is_out_of_steps(void* steps_left) {
  return (*static_cast<std::int64_t*>(steps_left) -= steps_between_checks) < 0 ? 1 : 0;
}

std::string immutable_uri(const std::filesystem::path& path) {
  std::string uri = "file://";
  for (const char letter : std::filesystem::absolute(path).string()) {
    const bool is_reserved = letter == '%' || letter == '?' || letter == '#';
    uri += is_reserved ? fmt::format("%{:02x}", static_cast<int>(letter)) : std::string(1, letter);
  }
  return uri + "?immutable=1";
}

}  // namespace

bool is_database_file(const std::filesystem::path& path) {
  constexpr std::string_view magic = "SQLite format 3";
  return std::filesystem::is_regular_file(path) && InputFile(path).read(0, magic.size()) == magic;
}

std::int64_t ResultRow::integer(int column, std::int64_t if_null) const {
  const bool is_null = sqlite3_column_type(statement_, column) == SQLITE_NULL;
  return is_null ? if_null : sqlite3_column_int64(statement_, column);
}

double ResultRow::real(int column) const {
  const bool is_null = sqlite3_column_type(statement_, column) == SQLITE_NULL;
  return is_null ? absent : sqlite3_column_double(statement_, column);
}

std::string ResultRow::text(int column) const {
  const unsigned char* text = sqlite3_column_text(statement_, column);
  return text ? reinterpret_cast<const char*>(text) : "";
}

Database::Database(std::filesystem::path path) : path_(std::move(path)), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(immutable_uri(path_).c_str(), &connection,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  if (status != SQLITE_OK) fail();
  // A view can be endless, or join a table with itself.
  steps_left_ = free_steps + steps_per_byte * static_cast<std::int64_t>(InputFile(path_).size());
  sqlite3_progress_handler(connection, steps_between_checks, is_out_of_steps, &steps_left_);
  sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, longest_value_bytes);
  for_each_row("PRAGMA temp_store = MEMORY", {});
  for_each_row("PRAGMA trusted_schema = OFF", {});
}

bool Database::has_table(const std::string& table) const {
  bool is_found = false;
  for_each_row("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')",
               [&](const ResultRow& row) { is_found = is_found || row.text(0) == table; });
  return is_found;
}

bool Database::has_column(const std::string& table, const std::string& column) const {
  bool is_found = false;
  for_each_row(fmt::format("PRAGMA table_info({})", table),
               [&](const ResultRow& row) { is_found = is_found || row.text(1) == column; });
  return is_found;
}

void Database::for_each_row(const std::string& query,
                            const std::function<void(const ResultRow&)>& take) const {
  // A look at the schema, to tell the format, copies nothing.
  if (!query.starts_with("PRAGMA") && !contains(query, "sqlite_master")) privacy_of_inputs().add(path_);
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), query.c_str(), -1, &prepared, nullptr) != SQLITE_OK) fail();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
  int status = SQLITE_OK;
  while ((status = sqlite3_step(prepared)) == SQLITE_ROW) take(ResultRow(prepared));
  if (status != SQLITE_DONE) fail();
}

void Database::fail() const {
  throw InputError("{}: {}; expected an intact database as its tool wrote it, so copy or make it again",
                   path_.string(),
                   steps_left_ < 0 ? "reading it takes more work than the limit for a file of its size"
                                   : sqlite3_errmsg(connection_.get()));
}

}  // namespace headroom::sqlite
