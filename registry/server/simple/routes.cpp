#include "registry/server/simple/routes.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/choose/report.hpp"
#include "registry/server/simple/hiding.hpp"
#include "registry/server/simple/team_files.hpp"
#include "registry/server/simple/upstream.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline server {
namespace {

/// A change to the registry ends it sooner, but a blob that reaches a mirror does not.
constexpr int page_seconds = 60;
constexpr std::size_t most_left_out = 200;
constexpr std::size_t longest_name = 200;

[[noreturn]] void reject_project(std::string_view name) {
  throw HttpError(404, fmt::format("there is no project {} here", quoted_input(name)));
}

/// In normal form, which is safe in a path.
std::string project_in(const ServerRequest& request, std::size_t parameter) {
  const std::string& name = request.parameter(parameter);
  if (name.size() > longest_name || !is_project_name(name)) {
    reject_project(name);
  }
  return normal_name(name);
}

/// `write` takes whether JSON is wanted.
ServerResponse negotiated(const ServerRequest& request, int seconds,
                          const std::function<std::string(bool)>& write) {
  const auto type = page_type_for(request.http().header("accept"));
  if (!type) {
    throw HttpError(
        406, fmt::format("this page comes as text/html, {} or {}", html_page_type, json_page_type));
  }
  ServerResponse reply = ServerResponse::text(std::string(*type), write(type == json_page_type));
  reply.set("Vary", "Accept").reusable_seconds = seconds;
  return reply;
}

std::string explanation_of(const ProjectPage& page, bool for_host, bool hides, bool denies) {
  Strings sentences;
  if (!page.left_out.empty() || (page.files.empty() && !denies)) {
    sentences.emplace_back(
        for_host ? "This page lists only the builds that tfget would choose for the machine that "
                   "its address describes. `tfget resolve` there says what would work."
                 : "This page lists only builds that run wherever pip accepts them. `tfget "
                   "index-url` prints an address at which pip gets the best build for a machine.");
  }
  if (denies) {
    sentences.push_back(
        fmt::format("This registry's administrator has denied {}, so it comes from no other index. "
                    "{} undoes that.",
                    page.name, allow_command({page.name})));
  } else if (hides) {
    sentences.push_back(fmt::format(
        "The upstream index is not asked for {}, because this registry holds builds of it or of "
        "its family. An administrator can offer both with {}.",
        page.name, allow_command({page.name})));
  }
  return join(sentences, " ");
}

class IndexRoutes {
 public:
  explicit IndexRoutes(Service& service)
      : m_upstream(service.options().upstreams.empty() ? nullptr
                                                       : std::make_unique<Upstream>(service)) {}

  ServerResponse plain_project(ServerRequest& request) { return project(request, 0, nullptr); }

  ServerResponse host_project(ServerRequest& request) {
    const Profile profile = Profile::parse(request.parameter(0));
    return project(request, 1, &profile);
  }

  ServerResponse upstream_file(ServerRequest& request) {
    const std::string name = project_in(request, 0);
    if (!m_upstream || hides_upstream(*request.service().snapshot(), name)) {
      throw HttpError(404, fmt::format("this registry serves no upstream files of {}", name),
                      m_upstream ? "an administrator can run " + allow_command({name}) : "");
    }
    return m_upstream->serve(name, request.parameter(1), request.parameter(2));
  }

  ServerResponse upstream_listing(ServerRequest& request) {
    if (!m_upstream) {
      throw HttpError(404, "this server has no upstream index");
    }
    // A hidden name may be private, and is not shown to the upstream. That of a framework is not,
    // and tfget reads the dates of its releases.
    const std::string name = project_in(request, 0);
    const auto snapshot = request.service().snapshot();
    const bool is_asked =
        !hides_upstream(*snapshot, name) || (family_of(name) != nullptr && !snapshot->denies(name));
    ServerResponse reply = ServerResponse::json(m_upstream->signed_listing(
        name, is_asked ? m_upstream->offer_of(name) : UpstreamOffer(), request.root()));
    reply.reusable_seconds = upstream_seconds();
    return reply;
  }

 private:
  int upstream_seconds() const { return std::min(page_seconds, m_upstream->page_life() / 4); }

  ServerResponse project(ServerRequest& request, std::size_t parameter, const Profile* profile) {
    const std::string name = project_in(request, parameter);
    if (name != request.parameter(parameter)) {
      return ServerResponse::redirect("../" + name + "/");
    }
    const auto snapshot = request.service().snapshot();
    const bool asks_upstream = m_upstream && !hides_upstream(*snapshot, name);
    return negotiated(request, asks_upstream ? upstream_seconds() : page_seconds, [&](bool json) {
      const ProjectPage page = page_of(*snapshot, name, profile, request.root());
      return json ? format_json_page(page) : format_html_page(page);
    });
  }

  ProjectPage page_of(const RegistrySnapshot& snapshot, const std::string& name,
                      const Profile* profile, const std::string& root) {
    Offer offer = profile != nullptr ? host_offer(name, *profile, builds_on(snapshot))
                                     : safe_offer(name, builds_on(snapshot));
    ProjectPage page{.name = name, .left_out = std::move(offer.left_out)};
    for (const Offered& offered : offer.files) {
      page.files.push_back(m_team.describe(snapshot, offered, root));
    }
    const bool hides = hides_upstream(snapshot, name);
    if (m_upstream && !hides) {
      add_upstream(page, offer.files, profile, root);
    }
    // After a 404 uv asks other indexes, which must not stand in for a name that is held here.
    if (page.files.empty() && page.left_out.empty() && !hides) {
      reject_project(name);
    }
    if (const std::size_t count = page.left_out.size(); count > most_left_out) {
      page.left_out.resize(most_left_out);
      page.left_out.push_back(fmt::format("{} more", count - most_left_out));
    }
    page.explanation =
        explanation_of(page, profile != nullptr, hides && m_upstream, snapshot.denies(name));
    return page;
  }

  void add_upstream(ProjectPage& page, const std::vector<Offered>& own, const Profile* profile,
                    const std::string& root) {
    UpstreamOffer offer = m_upstream->offer_of(page.name);
    const auto version_of = [&](const IndexFile& file) {
      return version_in(file.filename, page.name).value_or(Version{.release = {0}});
    };
    std::map<Version, std::string> withheld;
    for (const auto& [each, why] : offer.withheld) {
      withheld[version_of(each.file)] = why;
    }
    for (const auto& [version, why] : withheld) {
      page.left_out.push_back(fmt::format("upstream files of version {}: {}", version.str(), why));
    }
    for (const Offered& offered : own) {
      if (offered.build->is_sdist &&
          is_fork_of(*offered.build, mapped(offer.files, &UpstreamFile::file))) {
        std::erase_if(offer.files, [&](const UpstreamFile& each) {
          return version_of(each.file) == offered.build->build.version;
        });
      }
    }
    std::set<Version> hopeless;
    if (profile != nullptr) {
      std::erase_if(offer.files, [&](const UpstreamFile& each) {
        const bool goes = is_hopeless(page.name, each.file, *profile);
        if (goes) {
          hopeless.insert(version_of(each.file));
        }
        return goes;
      });
      keep_best_flavours(offer.files, *profile);
    }
    for (auto& [file, upstream, is_added_flavour] : offer.files) {
      if (profile == nullptr && is_added_flavour && !file.yanked) {
        file.yanked =
            "it is one flavour of several, each for different hardware; `tfget index-url` prints "
            "an index URL that has the right one for a machine";
      }
      if (std::ranges::none_of(own, [&, &filename = file.filename](const Offered& offered) {
            return displaces(offered, filename, page.name, profile != nullptr);
          })) {
        page.files.push_back(Upstream::describe(file, page.name, root));
      }
    }
    if (!hopeless.empty()) {
      page.left_out.push_back("upstream files that do not suit this machine, of versions " +
                              first_few_of(mapped(hopeless, &Version::str)));
    }
  }

  TeamFiles m_team;
  std::unique_ptr<Upstream> m_upstream;
};

ServerResponse projects(ServerRequest& request) {
  const auto snapshot = request.service().snapshot();
  return negotiated(request, page_seconds, [&](bool json) {
    return json ? format_json_projects(snapshot->projects())
                : format_html_projects(snapshot->projects());
  });
}

ServerResponse host_projects(ServerRequest& request) {
  Profile::parse(request.parameter(0));
  return projects(request);
}

ServerResponse team_file(ServerRequest& request) {
  return TeamFiles::serve(request, project_in(request, 0), request.parameter(1),
                          request.parameter(2));
}

}  // namespace

void add_index_routes(Routes& routes, Service& service) {
  const auto index = std::make_shared<IndexRoutes>(service);
  const auto add = [&](std::string pattern, std::function<ServerResponse(ServerRequest&)> answer) {
    routes.push_back(
        {"GET", std::move(pattern), AccessLevel::reader, ErrorFormat::text, std::move(answer)});
  };
  add("/simple/", projects);
  add("/simple/{project}/", std::bind_front(&IndexRoutes::plain_project, index));
  add("/for/{profile}/simple/", host_projects);
  add("/for/{profile}/simple/{project}/", std::bind_front(&IndexRoutes::host_project, index));
  add("/files/{project}/{sha256}/{filename}", team_file);
  add("/upstream/{project}/listing", std::bind_front(&IndexRoutes::upstream_listing, index));
  add("/upstream/{project}/{key}/{filename}", std::bind_front(&IndexRoutes::upstream_file, index));
}

}  // namespace tfget::inline server
