#include "client/sources/precedence.hpp"

#include <algorithm>
#include <map>

#include "client/config/requirements_file.hpp"
#include "client/sources/same_project.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline sources {
namespace {

using Listings = std::vector<ProjectListing>;

std::string shown_url(const Source& source) {
  return source.url().as_folder().shown();
}

std::string described(const Source& source) {
  const std::string& setting = source.location().setting;
  return setting.empty() ? shown_url(source) : fmt::format("{} ({})", shown_url(source), setting);
}

SourceList assigned_sources(const std::string& name, const SourceList& sources,
                            const Strings& assigned) {
  SourceList chosen;
  for (const std::string& wanted : assigned) {
    const std::string url = pip_location(wanted).as_folder().shown();
    const auto found = std::ranges::find_if(sources, [&](const Source* source) {
      return source->location().name == wanted || shown_url(*source) == url;
    });
    if (found == sources.end()) {
      const Strings known =
          mapped(sources, [](const Source* source) { return described(*source); });
      throw Error(ErrorKind::usage,
                  fmt::format("{} is assigned to {}, which is none of the indexes in use", name,
                              Url::has_scheme(wanted) ? url : wanted),
                  "name one of these, or add it as an extra index", known);
    }
    chosen.push_back(*found);
  }
  return chosen;
}

/// Those that are not empty.
Listings ask_indexes(const std::string& name, const SourceList& sources, const Strings& assigned) {
  Listings listings;
  for (const Source* source :
       assigned.empty() ? sources : assigned_sources(name, sources, assigned)) {
    const bool is_spared = source->kind() == Source::Kind::index &&
                           source->location().text.empty() &&
                           std::ranges::any_of(listings, [](const ProjectListing& listing) {
                             return listing.source->kind() == Source::Kind::upstream;
                           });
    if (assigned.empty() && (source->location().is_explicit || is_spared)) {
      continue;
    }
    if (ProjectListing listing = source->list(name); !listing.files.empty()) {
      listings.push_back(std::move(listing));
    }
  }
  return listings;
}

/// A file that several list is taken from the first, with what the others know of it.
std::vector<CandidatePtr> merged(const Listings& listings) {
  if (listings.size() == 1) {
    return listings.front().files;
  }
  std::vector<CandidatePtr> files;
  std::map<std::pair<std::string, Digest>, std::size_t> places;
  for (const ProjectListing& listing : listings) {
    for (const CandidatePtr& candidate : listing.files) {
      const IndexFile& file = candidate->file;
      const std::size_t place =
          file.sha256
              ? places.try_emplace({file.filename, *file.sha256}, files.size()).first->second
              : files.size();
      if (place == files.size()) {
        files.push_back(candidate);
        continue;
      }
      Candidate first = *files[place];
      first.file.yanked = first.file.yanked ? first.file.yanked : file.yanked;
      if (!first.file.uploaded) {
        first.file.uploaded = file.uploaded;
        first.file.upload_time = file.upload_time;
      }
      files[place] = shared(std::move(first));
    }
  }
  return files;
}

bool is_links(const ProjectListing& listing) {
  return listing.source->kind() == Source::Kind::links;
}

/// For each listing, the place of one that stands for its project.
std::vector<std::size_t> projects_of(const std::string& name, const Listings& listings) {
  std::vector<std::size_t> projects;
  for (std::size_t later = 0; later < listings.size(); ++later) {
    projects.push_back(later);
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (const std::size_t project = projects[earlier];
          project != later && !is_links(listings[earlier]) && !is_links(listings[later]) &&
          are_one_project(name, listings[earlier], listings[later])) {
        std::ranges::replace(projects, project, later);
      }
    }
  }
  return projects;
}

Error dispute(const std::string& name, const Source& one, const Source& other) {
  const auto choice = [&](const Source& source) {
    return "--index-for " + shell_quote(name + "=" + shown_url(source));
  };
  return Error(ErrorKind::integrity,
               fmt::format(
                   "two indexes list {}, and nothing shows that they are the same project: {} "
                   "and {}",
                   name, described(one), described(other)),
               fmt::format("one may be a stranger's (dependency confusion); add {} or {}, or both "
                           "to merge them. Set TFGET_INDEX_FOR to keep the choice",
                           choice(one), choice(other)))
      .with_code(disputed_code);
}

/// Leaves in `listings` only those of the project that `name` means. Returns a note, or nothing.
std::string settle(const std::string& name, Listings& listings, const Precedence& rules) {
  const auto has_hash = [&](const ProjectListing& listing) {
    return !is_links(listing) &&
           std::ranges::any_of(listing.files, [&](const CandidatePtr& candidate) {
             return candidate->file.sha256 && rules.hashes.contains(*candidate->file.sha256);
           });
  };
  if (!rules.hashes.empty() && std::ranges::any_of(listings, has_hash)) {
    std::erase_if(listings, [&](const auto& each) { return !is_links(each) && !has_hash(each); });
    return {};
  }
  const std::vector<std::size_t> projects = projects_of(name, listings);
  const auto links = static_cast<std::size_t>(std::ranges::count_if(listings, is_links));
  if (std::set(projects.begin(), projects.end()).size() <= links + 1) {
    return {};
  }
  std::optional<std::size_t> winner;
  for (std::size_t i = 0; i < listings.size(); ++i) {
    if (is_links(listings[i]) || rules.is_public(*listings[i].source)) {
      continue;
    }
    if (winner && projects[*winner] != projects[i]) {
      throw dispute(name, *listings[*winner].source, *listings[i].source);
    }
    winner = winner.value_or(i);
  }
  const std::size_t chosen = winner.value_or(listings.size() - 1);
  std::string note = fmt::format(
      "{} is taken from {}, and not from the public index, since nothing shows that they are the "
      "same project",
      name, described(*listings[chosen].source));
  Listings kept;
  for (std::size_t i = 0; i < listings.size(); ++i) {
    if (is_links(listings[i]) || projects[i] == projects[chosen]) {
      kept.push_back(std::move(listings[i]));
    }
  }
  listings = std::move(kept);
  return note;
}

/// Whether the public index is in use, and no other has the name.
bool is_only_public(const Listings& indexes, const Precedence& rules) {
  const auto is_public = [&](const Source* source) { return rules.is_public(*source); };
  return indexes.empty() ? std::ranges::any_of(rules.indexes(), is_public)
                         : indexes.size() == 1 && is_public(indexes.front().source);
}

void mark_held_back(const SourceList& owners, std::vector<CandidatePtr>& files) {
  for (CandidatePtr& file : files) {
    for (const Source* owner : owners) {
      if (std::string why =
              file->origin == Origin::index && file->defect.empty() ? owner->holds_back(*file) : "";
          !why.empty()) {
        Candidate marked = *file;
        marked.defect = std::move(why);
        file = shared(std::move(marked));
      }
    }
  }
}

/// An earlier source wins a clash of file names, and its fork of a release wins over that release.
void add_later(std::vector<CandidatePtr> later, std::vector<CandidatePtr>& files) {
  for (const CandidatePtr& own : files) {
    if (own->is_sdist && own->listed && is_fork_of(*own, mapped(later, &Candidate::file))) {
      std::erase_if(later, [&](const CandidatePtr& each) {
        return each->build.version == own->build.version;
      });
    }
  }
  std::erase_if(later, [&](const CandidatePtr& candidate) {
    return std::ranges::any_of(files, [&](const CandidatePtr& earlier) {
      return earlier->file.filename == candidate->file.filename;
    });
  });
  extend(files, std::move(later));
}

}  // namespace

ProjectFiles list_project(const std::string& name, const Precedence& rules) {
  ProjectFiles found;
  bool is_held = false;
  const Source* passer = nullptr;
  for (const Source* owner : rules.owners) {
    const Source::Claim claim = owner->claim(name);
    if (claim != Source::Claim::none) {
      add_later(owner->list(name).files, found.files);
      is_held = true;
    }
    passer = passer == nullptr && claim == Source::Claim::with_upstream ? owner : passer;
    if (claim == Source::Claim::sole) {
      return found;
    }
  }
  if (is_held && rules.trust->is_pinned(name)) {
    return found;
  }
  rules.trust->refuse_if_pinned(name);
  try {
    const auto is_its_upstream = [&](const Source* source) {
      return source->kind() == Source::Kind::upstream && source->url().str() == passer->url().str();
    };
    Listings listings = passer != nullptr
                            ? ask_indexes(name, filtered(rules.indexes(), is_its_upstream), {})
                            : ask_indexes(name, rules.indexes(), rules.assigned);
    found.note = rules.assigned.empty() ? settle(name, listings, rules) : "";
    add_later(merged(listings), found.files);
    const auto indexes = filtered(listings, std::not_fn(is_links));
    if (rules.flavours && !is_held && rules.assigned.empty() && is_only_public(indexes, rules)) {
      add_later(filtered(rules.flavours(merged(indexes)),
                         [&](const CandidatePtr& file) {
                           return rules.hashes.empty() ||
                                  (file->file.sha256 && rules.hashes.contains(*file->file.sha256));
                         }),
                found.files);
    }
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::unreachable && !is_held && !rules.owners.empty()
        ? error.within(
              fmt::format("no registry or mirror has {}, so the Python index was asked", name))
        : error;
  }
  mark_held_back(rules.owners, found.files);
  return found;
}

std::vector<CandidatePtr> list_unchecked(const std::string& name, const SourceList& indexes,
                                         const Strings& assigned) {
  return merged(ask_indexes(name, indexes, assigned));
}

}  // namespace tfget::inline sources
