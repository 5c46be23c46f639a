#include "client/mirror/parts.hpp"

#include <algorithm>

#include "schema/base/system.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline mirror {
namespace {

constexpr std::uint64_t smallest_part = 1000;
/// With three digits, a shell lists the parts in order.
constexpr std::size_t most_parts = 999;

Path part_path(const Path& path, std::size_t number) {
  return fmt::format("{}.{:03}", path.string(), number);
}

/// Among the drafts, the list of the parts that are being given their names.
constexpr const char* moving_name = "moving.json";

/// What shows a file to be the one that was written. FAT32 keeps times to two seconds.
std::string likeness_of(const Path& path) {
  const FileStamp stamp = stamp_of(path).value_or(FileStamp());
  return fmt::format("{} {}", stamp.size, stamp.mtime_ns / 2'000'000'000);
}

void expect_no_export(const Path& path) {
  for (const Path& taken : {path, part_path(path, 1)}) {
    if (stamp_of(taken)) {
      throw Error(ErrorKind::usage,
                  fmt::format("{} exists, and is not overwritten", taken.string()),
                  "remove it, or choose another name");
    }
  }
}

}  // namespace

std::uint64_t parse_part_size(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view unit = lowered;
  const auto number = parse_uint(take_while(unit, is_digit));
  unit = trim(unit);
  const std::size_t power = unit.empty() ? 0 : std::string_view("kmg").find(unit.front()) + 1;
  unit.remove_prefix(power > 0 ? 1 : 0);
  const std::uint64_t base = power > 0 && consume(unit, "i") ? 1024 : 1000;
  std::uint64_t scale = 1;
  for (std::size_t step = 0; step < power; ++step) {
    scale *= base;
  }
  if (!number || (!unit.empty() && unit != "b") || *number > UINT64_MAX / scale ||
      *number * scale < smallest_part) {
    fail(ErrorKind::usage, "a part's size is at least 1k, written as 700M or 2GiB, not {}",
         quoted_input(text));
  }
  return *number * scale;
}

PartWriter::PartWriter(const Path& path, std::optional<std::uint64_t> part_size)
    : m_path(normal_path(path)),
      m_part_size(part_size),
      m_drafts(m_path.parent_path() /
               ("tfget-tmp-" + Digest::of(m_path.filename().string()).hex().substr(0, 16))) {
  if (!stamp_of(m_drafts / moving_name)) {
    expect_no_export(m_path);
  }
  if (is_link(m_drafts)) {
    fail(ErrorKind::failure, "{} is in the way of the export", m_drafts.string());
  }
  m_lock.emplace(m_drafts / "lock");
  take_back();
}

PartWriter::~PartWriter() {
  m_file.reset();
  try {
    take_back();
  } catch (const std::exception&) {
    return;  // The next writer tries again.
  }
  m_lock.reset();
  remove_if_empty(m_drafts);
}

Path PartWriter::draft_of(std::size_t index) const {
  return m_drafts / std::to_string(index);
}

void PartWriter::take_back() const {
  if (is_file(m_drafts / moving_name)) {
    const Json moving = read_json(m_drafts / moving_name);
    for (std::size_t number = 0; number <= most_parts; ++number) {
      const Path part = number == 0 ? m_path : part_path(m_path, number);
      if (const JsonView likeness = moving.view()[part.filename().string()];
          !likeness.is_null() && likeness.str() == likeness_of(part)) {
        discard(part);
      }
    }
  }
  for (const Path& draft : list_folder(m_drafts)) {
    if (draft.filename() != "lock") {
      discard(draft);
    }
  }
}

void PartWriter::finish_part() {
  if (m_file) {
    m_file->sync();
    m_file->close();
    m_file.reset();
  }
}

void PartWriter::write(std::string_view bytes) {
  const std::uint64_t limit = m_part_size.value_or(UINT64_MAX);
  while (!bytes.empty()) {
    if (!m_file || m_file->size() == limit) {
      finish_part();
      if (m_parts.size() == most_parts) {
        fail(ErrorKind::usage, "that would be more than {} parts; choose larger ones", most_parts);
      }
      m_parts.push_back(m_part_size ? part_path(m_path, m_parts.size() + 1) : m_path);
      m_file.emplace(File::create(draft_of(m_parts.size() - 1)));
    }
    const std::string_view piece = bytes.substr(0, limit - m_file->size());
    m_file->write(piece);
    bytes.remove_prefix(piece.size());
  }
}

std::vector<Path> PartWriter::commit() {
  finish_part();
  std::ranges::for_each(m_parts, expect_no_export);
  Json moving = Json::object();
  for (std::size_t index = 0; index < m_parts.size(); ++index) {
    moving.set(m_parts[index].filename().string(), likeness_of(draft_of(index)));
  }
  write_file(m_drafts / moving_name, moving.dump());
  // The first part last, so that a set which has it is whole.
  for (std::size_t index = m_parts.size(); index-- > 0;) {
    move_path(draft_of(index), m_parts[index]);
  }
  sync_directory(m_path.parent_path());
  discard(m_drafts / moving_name);
  return m_parts;
}

PartReader::PartReader(const Path& path) {
  const std::string ending = path.extension().string();
  const bool numbered = ending.size() == 4 && parse_uint(ending.substr(1));
  const Path stem = numbered ? path.parent_path() / path.stem() : path;
  if ((is_file(path) && !numbered) || !is_file(part_path(stem, 1))) {
    m_parts = {numbered ? part_path(stem, 1) : path};
  } else {
    for (m_next_part = part_path(stem, 1); is_file(m_next_part);
         m_next_part = part_path(stem, m_parts.size() + 1)) {
      m_parts.push_back(m_next_part);
    }
  }
  for (const Path& part : m_parts) {
    m_size += File::open(part).size();
  }
}

std::string_view PartReader::read() {
  throw_if_interrupted();
  while (!m_file || m_offset == m_file->size()) {
    if (m_opened == m_parts.size()) {
      return {};
    }
    m_file.emplace(File::open(m_parts[m_opened++]));
    m_offset = 0;
  }
  m_piece.resize(std::min(limits::mib, m_file->size() - m_offset));
  m_file->read_into(m_offset, m_piece);
  m_offset += m_piece.size();
  return m_piece;
}

}  // namespace tfget::inline mirror
