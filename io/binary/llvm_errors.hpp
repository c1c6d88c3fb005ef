#pragma once

#include <llvm/Support/Error.h>

#include <utility>

// Only for source files of this folder.

namespace headroom {

/// For the parts of a binary that analysis can do without: a damaged one reads as empty.
template <class Value>
Value value_or_empty(llvm::Expected<Value> result) {
  if (result) return std::move(*result);
  llvm::consumeError(result.takeError());
  return Value{};
}

}  // namespace headroom
