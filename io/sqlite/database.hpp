#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

struct sqlite3;
struct sqlite3_stmt;

namespace headroom::sqlite {

bool is_database_file(const std::filesystem::path& path);

/// One row of a query's result. Columns are numbered from 0.
class ResultRow {
 public:
  explicit ResultRow(sqlite3_stmt* statement) : statement_(statement) {}

  std::int64_t integer(int column, std::int64_t if_null = -1) const;
  /// Absent for null.
  double real(int column) const;
  /// Empty for null.
  std::string text(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// Another tool's database. It is only read: no lock is taken, and no file appears beside it. Failures are
/// InputErrors that name it.
class Database {
 public:
  explicit Database(std::filesystem::path path);
  Database(Database&&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// Views count as tables.
  bool has_table(const std::string& table) const;
  bool has_column(const std::string& table, const std::string& column) const;
  void for_each_row(const std::string& query, const std::function<void(const ResultRow&)>& take) const;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  mutable std::int64_t steps_left_ = 0;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace headroom::sqlite
