#include "io/binary/function_index.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

#include "io/binary/known_callees.hpp"

namespace headroom {
namespace {

/// perf's order of preference among names for one address; the greater wins.
auto preference(const CodeSymbol& symbol) {
  const auto underscores = static_cast<std::ptrdiff_t>(symbol.name.find_first_not_of('_'));
  return std::tuple(symbol.size != 0, !symbol.is_weak, symbol.is_global, -underscores, symbol.name.size());
}

std::vector<CodeSymbol> one_symbol_for_each_address(std::vector<CodeSymbol> symbols) {
  std::ranges::stable_sort(symbols, [](const CodeSymbol& left, const CodeSymbol& right) {
    return left.address != right.address ? left.address < right.address
                                         : preference(left) > preference(right);
  });
  std::vector<CodeSymbol> kept;
  std::uint64_t covered_until = 0;
  for (const CodeSymbol& symbol : symbols) {
    const bool is_alias = !kept.empty() && kept.back().address == symbol.address;
    const bool is_inner_label = symbol.size == 0 && symbol.address < covered_until;
    if (is_alias || is_inner_label || symbol.address >= symbol.section_end) continue;
    kept.push_back(symbol);
    covered_until = std::max(covered_until, symbol.address + symbol.size);
  }
  return kept;
}

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  if (offset + sizeof word <= bytes.size()) std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

/// The slot in the stub's `jmp *slot(%rip)`; 0 if it has none.
std::uint64_t x86_stub_slot(std::string_view stub, std::uint64_t address) {
  const std::size_t jump = stub.find("\xff\x25");
  if (jump == std::string_view::npos) return 0;
  return address + jump + 6 + static_cast<std::uint64_t>(static_cast<std::int32_t>(word_at(stub, jump + 2)));
}

/// The slot in the stub's `adrp x16, page; ldr x17, [x16, offset]`; 0 if it has none.
std::uint64_t arm_stub_slot(std::string_view stub, std::uint64_t address) {
  for (std::size_t offset = 0; offset < stub.size(); offset += 4) {
    const std::uint32_t adrp = word_at(stub, offset);
    if ((adrp & 0x9f00001f) != 0x90000010) continue;
    const std::uint32_t page_bits = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    const std::int64_t pages = static_cast<std::int32_t>(page_bits << 11) >> 11;
    const std::uint64_t page = ((address + offset) >> 12) + static_cast<std::uint64_t>(pages);
    return (page << 12) + std::uint64_t{word_at(stub, offset + 4) >> 10 & 0xfff} * 8;
  }
  return 0;
}

}  // namespace

FunctionIndex::FunctionIndex(const ElfImage& image, const ElfImage& debug_image)
    : image_(image), frames_(read_frame_entries(image)) {
  for (const FrameEntry& frame : frames_) frames_by_address_.push_back(&frame);
  std::ranges::stable_sort(frames_by_address_, {}, &FrameEntry::begin);

  std::vector<CodeSymbol> symbols = debug_image.code_symbols();
  if (&debug_image != &image) std::ranges::copy(image.code_symbols(), std::back_inserter(symbols));
  symbols_ = one_symbol_for_each_address(std::move(symbols));
  give_sizes_to_labels();

  for (const ElfSection& section : image.sections())
    if (section.name.starts_with(".plt") || section.name == ".iplt") stub_sections_.push_back(section);
}

/// Hand-written assembly often gives no size: such a function ends where anything else is known to begin.
void FunctionIndex::give_sizes_to_labels() {
  for (auto symbol = symbols_.begin(); symbol != symbols_.end(); ++symbol) {
    if (symbol->size != 0) continue;
    std::uint64_t end = symbol->section_end;
    if (symbol + 1 != symbols_.end()) end = std::min(end, symbol[1].address);
    const auto next = std::ranges::upper_bound(frames_by_address_, symbol->address, {}, &FrameEntry::begin);
    if (next != frames_by_address_.end()) end = std::min(end, (*next)->begin);
    if (const FrameEntry* frame = frame_at(symbol->address)) end = std::min(end, frame->end);
    symbol->size = end - symbol->address;
  }
}

const CodeSymbol* FunctionIndex::symbol_at(std::uint64_t address) const {
  // A function can have further entry points, with symbols of their own that end before it does.
  constexpr int most_inner_symbols = 4;
  auto symbol = std::ranges::upper_bound(symbols_, address, {}, &CodeSymbol::address);
  for (int passed = 0; passed <= most_inner_symbols && symbol != symbols_.begin(); ++passed) {
    --symbol;
    if (address - symbol->address < symbol->size) return &*symbol;
  }
  return nullptr;
}

const FrameEntry* FunctionIndex::frame_at(std::uint64_t address) const {
  const auto next = std::ranges::upper_bound(frames_by_address_, address, {}, &FrameEntry::begin);
  return next != frames_by_address_.begin() && address < next[-1]->end ? next[-1] : nullptr;
}

const FrameEntry* FunctionIndex::frame_near(std::uint64_t address, int distance) const {
  const FrameEntry* frame = frame_at(address);
  if (!frame) return nullptr;
  const std::ptrdiff_t index = frame - frames_.data() + distance;
  return index >= 0 && index < std::ssize(frames_) ? frame + distance : nullptr;
}

std::string_view FunctionIndex::imported_through(std::uint64_t slot) const {
  if (!got_) {
    got_.emplace();
    for (const ElfSection& section : image_.sections()) {
      if (section.name.starts_with(".got"))
        got_->merge(image_.loaded_pointers(section.address, section.address + section.size));
    }
  }
  const auto found = got_->find(slot);
  if (found == got_->end()) return {};
  if (!found->second.symbol.empty()) return found->second.symbol;
  const CodeSymbol* resolver = symbol_at(found->second.address);
  return resolver ? resolver->name : std::string_view();
}

std::optional<FunctionSymbol> FunctionIndex::stub_at(const ElfSection& section, std::uint64_t address) const {
  const bool is_x86 = image_.architecture() == "x86_64";
  if (!is_x86 && image_.architecture() != "aarch64") return std::nullopt;
  // On Arm, stubs follow a header of 32 bytes. With a branch target mark or pointer authentication they are
  // longer, so that their fourth instruction is not the jump.
  constexpr std::uint32_t jump_to_x17 = 0xd61f0220;
  const std::uint64_t header_bytes = !is_x86 && section.name == ".plt" ? 32 : 0;
  std::uint64_t stub_bytes = section.entry_size == 8 ? 8 : 16;
  if (!is_x86 && word_at(section.bytes, header_bytes + 12) != jump_to_x17) stub_bytes = 24;

  const std::uint64_t offset = address - section.address;
  if (offset < header_bytes) return std::nullopt;
  const std::uint64_t begin = address - (offset - header_bytes) % stub_bytes;
  const std::string_view stub = section.bytes.substr(begin - section.address, stub_bytes);
  const std::string_view name =
      imported_through(is_x86 ? x86_stub_slot(stub, begin) : arm_stub_slot(stub, begin));
  return FunctionSymbol{begin, begin + stub.size(), name.empty() ? "" : std::string(name) + "@plt"};
}

std::vector<AddressRange> FunctionIndex::undescribed_code() const {
  std::vector<AddressRange> code;
  const auto add_code = [&](std::uint64_t address, std::uint64_t size) {
    const std::uint64_t end = address + std::min<std::uint64_t>(size, image_.bytes_at(address).size());
    if (end > address && end <= INT64_MAX) code.push_back({address, end});
  };
  for (const ElfSection& section : image_.sections())
    if (section.is_code) add_code(section.address, section.bytes.size());
  for (const ElfSegment& segment : image_.segments())
    if (segment.is_code && image_.sections().empty()) add_code(segment.address, segment.file_size);
  std::ranges::sort(code, {}, &AddressRange::begin);

  std::vector<AddressRange> described;
  described.reserve(symbols_.size() + frames_.size() + stub_sections_.size());
  for (const CodeSymbol& symbol : symbols_)
    described.push_back({symbol.address, symbol.address + symbol.size});
  for (const FrameEntry& frame : frames_) described.push_back({frame.begin, frame.end});
  for (const ElfSection& stubs : stub_sections_)
    described.push_back({stubs.address, stubs.address + stubs.size});
  std::ranges::sort(described, {}, &AddressRange::begin);

  std::vector<AddressRange> gaps;
  std::uint64_t done = 0;
  auto next = described.begin();
  for (const AddressRange& range : code) {
    done = std::max(done, range.begin);
    for (; next != described.end() && next->begin < range.end; ++next) {
      if (next->begin > done) gaps.push_back({done, next->begin});
      done = std::max({done, next->begin, next->end});
    }
    if (done < range.end) gaps.push_back({std::exchange(done, range.end), range.end});
  }
  return gaps;
}

FunctionFinder& FunctionIndex::finder() const {
  if (finder_) return *finder_;
  return finder_.emplace(image_, undescribed_code(), [this](std::uint64_t callee) {
    const auto function = described_at(callee);
    return function && is_known_not_to_return(function->symbol);
  });
}

std::optional<FunctionSymbol> FunctionIndex::function_at(std::uint64_t address) const {
  if (auto described = described_at(address)) return described;
  const auto inferred = finder().function_at(address);
  return inferred ? std::optional(FunctionSymbol{inferred->begin, inferred->end, ""}) : std::nullopt;
}

std::optional<FunctionSymbol> FunctionIndex::described_at(std::uint64_t address) const {
  for (const ElfSection& section : stub_sections_)
    if (address - section.address < section.bytes.size()) return stub_at(section, address);
  if (const CodeSymbol* symbol = symbol_at(address))
    return FunctionSymbol{symbol->address, symbol->address + symbol->size, std::string(symbol->name)};
  if (const FrameEntry* frame = frame_at(address)) return FunctionSymbol{frame->begin, frame->end, ""};
  return std::nullopt;
}

std::vector<FunctionSymbol> FunctionIndex::named(std::string_view symbol) const {
  if (symbols_by_name_.empty()) {
    for (const CodeSymbol& one : symbols_) symbols_by_name_.push_back(&one);
    std::ranges::stable_sort(symbols_by_name_, {}, &CodeSymbol::name);
  }
  std::vector<FunctionSymbol> functions;
  for (const CodeSymbol* one : std::ranges::equal_range(symbols_by_name_, symbol, {}, &CodeSymbol::name))
    functions.push_back({one->address, one->address + one->size, std::string(symbol)});
  return functions;
}

std::vector<FunctionSymbol> FunctionIndex::all(const std::function<void(double)>& report_progress) const {
  std::vector<FunctionSymbol> functions;
  functions.reserve(symbols_.size());
  for (const CodeSymbol& symbol : symbols_)
    functions.push_back({symbol.address, symbol.address + symbol.size, std::string(symbol.name)});
  for (const FrameEntry& frame : frames_)
    if (!symbol_at(frame.begin)) functions.push_back({frame.begin, frame.end, ""});
  for (const ElfSection& section : stub_sections_) {
    std::erase_if(functions, [&](const FunctionSymbol& function) {
      return function.begin - section.address < section.size;
    });
  }
  for (const AddressRange& inferred : finder().all(report_progress))
    functions.push_back({inferred.begin, inferred.end, ""});
  std::ranges::stable_sort(functions, {}, &FunctionSymbol::begin);
  return functions;
}

}  // namespace headroom
