#include "analysis/loops/evolution.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace headroom {
namespace {

/// constant + the sum of coefficient x symbol, modulo 2^64.
struct Linear {
  using Terms = std::vector<std::pair<std::size_t, std::uint64_t>>;

  Terms terms;  ///< sorted by symbol; no coefficient is 0
  std::uint64_t constant = 0;

  bool operator==(const Linear&) const = default;
  bool operator<(const Linear& other) const {
    return std::tie(terms, constant) < std::tie(other.terms, other.constant);
  }

  void add(const Linear& other, std::uint64_t factor) {
    constant += other.constant * factor;
    for (const auto& [symbol, coefficient] : other.terms) {
      auto place = std::ranges::lower_bound(terms, symbol, {}, &Terms::value_type::first);
      if (place == terms.end() || place->first != symbol) place = terms.insert(place, {symbol, 0});
      place->second += coefficient * factor;
      if (place->second == 0) terms.erase(place);
    }
  }
};

Linear linear_of(std::size_t symbol) { return {{{symbol, 1}}}; }

/// A value that is not linear in earlier ones. Symbol r, for a Register r, is its value at the loop's header.
struct Symbol {
  enum class Kind { initial, loaded, product, computed, left_by_child, data };

  Kind kind = Kind::initial;
  std::vector<Linear> operands;  ///< the address, if loaded
  std::optional<Evolution> evolution;
};

class SymbolicRun {
 public:
  explicit SymbolicRun(const KnownConstant& known_constant)
      : known_constant_(known_constant), symbols_(registers::count) {
    for (std::size_t name = 0; name < registers::count; ++name) values_[name] = linear_of(name);
    if (const auto scale = known_constant(registers::vector_scale))
      values_[registers::vector_scale] = {{}, *scale};
  }

  struct Operands {
    std::vector<Linear> inputs;
    Linear address;
  };

  Operands execute(const PathStep& step) {
    for (const Register name : step.overwritten) values_[name] = new_symbol(Symbol::Kind::left_by_child);
    const Instruction& instruction = *step.instruction;
    const auto& memory = instruction.memory;
    Operands operands;
    for (const Register name : instruction.reads) operands.inputs.push_back(values_[name]);
    if (memory) operands.address = evaluate(memory->address);
    if (memory && memory->is_load)
      operands.inputs.push_back(values_[registers::memory] = load(operands.address));

    const auto& result = instruction.result;
    Linear assigned = result ? evaluate(result->value) : Linear{};
    if (memory && memory->base_update)
      values_[memory->base_update->destination] = evaluate(memory->base_update->value);
    const bool is_data = instruction.domain != Domain::general || instruction.flow == Flow::call;
    const auto value_for = [&](Register name) {
      if (result && result->destination == name) return assigned;
      return is_data ? new_symbol(Symbol::Kind::data) : new_symbol(Symbol::Kind::computed, operands.inputs);
    };
    for (const Register name : instruction.writes) values_[name] = value_for(name);
    if (memory && memory->is_store) memory_[operands.address] = value_for(registers::memory);
    return operands;
  }

  /// Only once the whole path has run.
  Evolution evolution_of(const Linear& value) {
    Change change = Change::none;
    std::uint64_t step = 0;
    for (const auto& [symbol, coefficient] : value.terms) {
      const Evolution part = evolution_of(symbol);
      change = std::max(change, part.change);
      step += coefficient * static_cast<std::uint64_t>(part.step);
    }
    if (change != Change::constant_step) return {change};
    return {step == 0 ? Change::none : change, static_cast<std::int64_t>(step)};
  }

  Evolution least_regular(const std::vector<Linear>& values) {
    Evolution least;
    for (const Linear& value : values)
      if (const Evolution next = evolution_of(value); next.change > least.change) least = next;
    return least;
  }

 private:
  Linear new_symbol(Symbol::Kind kind, std::vector<Linear> operands = {}) {
    symbols_.push_back({kind, std::move(operands)});
    return linear_of(symbols_.size() - 1);
  }

  Linear load(const Linear& address) {
    const auto [place, is_new] = memory_.try_emplace(address);
    if (is_new) place->second = new_symbol(Symbol::Kind::loaded, {address});
    return place->second;
  }

  Linear product(const Linear& left, const Linear& right) {
    if (!left.terms.empty() && !right.terms.empty()) return new_symbol(Symbol::Kind::product, {left, right});
    Linear scaled;
    left.terms.empty() ? scaled.add(right, left.constant) : scaled.add(left, right.constant);
    return scaled;
  }

  Linear evaluate(const Expression& expression) {
    Linear sum{{}, static_cast<std::uint64_t>(expression.constant)};
    for (const Term& term : expression.terms) {
      if (term.name == registers::none) continue;
      if (term.factor == registers::none)
        sum.add(values_[term.name], term.times(1));
      else
        sum.add(product(values_[term.name], values_[term.factor]), term.times(1));
    }
    return sum;
  }

  Evolution evolution_of(std::size_t symbol) {
    std::optional<Evolution>& known = symbols_[symbol].evolution;
    if (!known) {
      known = Evolution{Change::irregular};  // what a symbol that depends on itself finds
      known = derive(symbol);
    }
    return *known;
  }

  Evolution derive(std::size_t symbol) {
    const std::vector<Linear>& operands = symbols_[symbol].operands;
    switch (symbols_[symbol].kind) {
      case Symbol::Kind::initial:
        return carried(symbol, values_[symbol]);
      case Symbol::Kind::loaded:
        if (evolution_of(operands[0]).change != Change::none) return {Change::irregular};
        return carried(symbol, memory_.at(operands[0]));
      case Symbol::Kind::product: {
        const auto [steadier, other] =
            std::minmax({evolution_of(operands[0]).change, evolution_of(operands[1]).change});
        if (other == Change::none) return {};
        return {std::max(other, steadier == Change::none ? Change::unknown_step : Change::computed)};
      }
      case Symbol::Kind::computed: {
        const Change change = least_regular(operands).change;
        return {change == Change::none ? change : std::max(change, Change::computed)};
      }
      case Symbol::Kind::left_by_child:
        return {Change::computed};
      case Symbol::Kind::data:
        break;
    }
    return {Change::irregular};
  }

  /// For a register or a slot that holds `symbol` when the iteration begins, and `last` when it ends.
  Evolution carried(std::size_t symbol, const Linear& last) {
    Linear step = last;
    step.add(linear_of(symbol), UINT64_MAX);
    if (std::ranges::count(step.terms, symbol, &Linear::Terms::value_type::first) > 0)
      return evolution_of(last);
    if (const Change change = evolution_of(step).change; change != Change::none)
      return {std::max(change, Change::computed)};
    for (const auto& [part, coefficient] : step.terms) {
      const auto value =
          part < registers::count ? known_constant_(static_cast<Register>(part)) : std::nullopt;
      if (!value) return {Change::unknown_step};
      step.constant += coefficient * *value;
    }
    return {step.constant == 0 ? Change::none : Change::constant_step,
            static_cast<std::int64_t>(step.constant)};
  }

  const KnownConstant& known_constant_;
  std::vector<Symbol> symbols_;
  std::array<Linear, registers::count> values_;
  std::map<Linear, Linear> memory_;
};

}  // namespace

std::vector<StepEvolution> trace_evolution(const Path& path, const KnownConstant& known_constant) {
  SymbolicRun run(known_constant);
  std::vector<SymbolicRun::Operands> operands;
  operands.reserve(path.size());
  for (const PathStep& step : path) operands.push_back(run.execute(step));

  std::map<Linear::Terms, std::size_t> bases;
  std::vector<StepEvolution> evolutions;
  evolutions.reserve(path.size());
  for (const auto& [inputs, address] : operands) {
    evolutions.push_back({run.least_regular(inputs), run.evolution_of(address),
                          bases.try_emplace(address.terms, bases.size()).first->second,
                          static_cast<std::int64_t>(address.constant)});
  }
  return evolutions;
}

}  // namespace headroom
