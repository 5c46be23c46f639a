#include "client/env/owners.hpp"

#include "schema/base/files.hpp"
#include "schema/base/os.hpp"

namespace tfget::inline env {

std::size_t SamePath::operator()(std::string_view path) const {
  return on_windows ? std::hash<std::string>()(lower(path)) : std::hash<std::string_view>()(path);
}

bool SamePath::operator()(std::string_view left, std::string_view right) const {
  return on_windows ? lower(left) == lower(right) : left == right;
}

Owners::Owners(const std::vector<const Installed*>& packages) {
  for (const Installed* package : packages) {
    for (ListedFile& file : package->listed().value_or(std::vector<ListedFile>())) {
      m_holdings[std::move(file.path)].push_back({package, file.sha256});
    }
  }
}

std::span<const Holding> Owners::of(const std::string& path) const {
  const auto found = m_holdings.find(path);
  return found != m_holdings.end() ? found->second : std::span<const Holding>();
}

const Holding* Owners::present_at(const std::string& path, const Installed* except) const {
  const auto found = of(path).empty() ? std::nullopt : digest_at(path);
  for (const Holding& holding : of(path)) {
    if (found && (except == nullptr || holding.package->info != except->info) &&
        holding.vouches_for(*found)) {
      return &holding;
    }
  }
  return nullptr;
}

std::optional<Digest> digest_at(const Path& path) {
  return is_file(path) ? std::optional(digest_of(File::open(path))) : std::nullopt;
}

std::string source_at(const Path& path) {
  return path.extension() == ".py" && is_file(path) && size_of(path) < limits::text_file
             ? read_file(path, limits::text_file)
             : "";
}

std::optional<EntryPoint> script_at(const Installed& package, const std::string& path,
                                    const Layout& layout) {
  const Path list = package.info / "entry_points.txt";
  if (Path(path).parent_path() != layout.folder(Scheme::scripts) || !is_file(list)) {
    return std::nullopt;
  }
  try {
    for (EntryPoint& point : parse_entry_points(read_file(list, limits::metadata_file))) {
      if (Path(path).filename() == point.name + program_suffix) {
        return std::move(point);
      }
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) {  // Another installer let a malformed one in.
      throw;
    }
  }
  return std::nullopt;
}

Holder holder_of(const Holding& holding, const std::string& path, const Layout& layout) {
  Holder holder{.package = &holding.package->metadata,
                .declares_script = script_at(*holding.package, path, layout).has_value()};
  const Path spare = holding.package->info / spare_name(holding.sha256.value_or(Digest()));
  for (const Path& file : {Path(path), spare}) {
    if (is_file(file) && is_judged_by_text(path, size_of(file), layout)) {
      if (std::string text = read_file(file, limits::text_file);
          holding.vouches_for(Digest::of(text))) {
        holder.text = std::move(text);
      }
    }
  }
  if (holding.sha256 == Digest::of("")) {
    holder.text.emplace();
  }
  return holder;
}

}  // namespace tfget::inline env
