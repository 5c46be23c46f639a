#include "registry/server/api/multipart.hpp"
#include "registry/server/api/routes.hpp"
#include "registry/server/core/limits.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t most_fields = 10'000;

/// One upload's form. All but the file and its digest is dropped: metadata comes from the wheel.
class UploadForm {
 public:
  UploadForm(const ServerRequest& request, const Uploads& uploads)
      : m_request(&request), m_uploads(&uploads) {}

  ByteSink start_part(const std::string& name, const std::optional<std::string>& filename) {
    if (++m_parts > most_fields) {
      throw HttpError(413,
                      fmt::format("the form has more than the limit of {} fields", most_fields));
    }
    if (name == "content" && filename) {
      return start_file(*filename);
    }
    return [this, kept = name == "sha256_digest"](std::string_view piece) {
      m_field_bytes += piece.size();
      if (m_field_bytes > limits::form_fields) {
        throw HttpError(413, fmt::format("the form's fields are longer than the limit of {} bytes",
                                         limits::form_fields));
      }
      m_digest += kept ? piece : "";
    };
  }

  const StagedUpload& finish() {
    if (!m_file) {
      fail(ErrorKind::usage, "the form has no file in a field named `content`");
    }
    m_file->close();
    return *m_arrival;
  }

  std::optional<Digest> digest() const {
    return m_digest.empty() ? std::nullopt : std::optional(Digest::parse(m_digest));
  }

 private:
  ByteSink start_file(const std::string& filename) {
    if (m_arrival) {
      fail(ErrorKind::usage, "the form has more than one file");
    }
    const auto wheel = WheelName::try_parse(filename);
    if (!wheel && !filename.ends_with(".tar.gz") && !filename.ends_with(".zip")) {
      throw Error(ErrorKind::usage,
                  fmt::format("{} is neither a wheel nor a source archive", quoted_input(filename)),
                  "upload dist/*.whl and dist/*.tar.gz");
    }
    if (wheel) {
      m_request->require_project(wheel->name);
    }
    m_file.emplace(File::create(m_arrival.emplace(*m_uploads, filename).path()));
    return [this](std::string_view piece) {
      if (const std::uint64_t size = m_file->size() + piece.size();
          size > m_request->service().options().largest_upload) {
        m_uploads->check_room(size, size);
      }
      m_file->write(piece);
    };
  }

  const ServerRequest* m_request;
  const Uploads* m_uploads;
  std::optional<StagedUpload> m_arrival;
  std::optional<File> m_file;
  std::string m_digest;
  std::size_t m_parts = 0;
  std::uint64_t m_field_bytes = 0;
};

ServerResponse upload(const ServerRequest& request, UploadHandler& handler) {
  const std::uint64_t length = request.http().length.value_or(0);
  handler.uploads().check_room(length - std::min(length, limits::form_fields), 0);
  UploadForm form(request, handler.uploads());
  MultipartReader reader(request.http().header("content-type"),
                         std::bind_front(&UploadForm::start_part, &form));
  request.stream_body(request.service().options().largest_upload + 2 * limits::form_fields,
                      "the upload", [&](std::string_view piece) { reader.feed(piece); });
  reader.finish();
  const Json published = handler.take_unsigned(request, form.finish(), form.digest());
  const JsonView json = published.view();
  std::string text = fmt::format("{}: {} sha256:{}\n", json["status"].str(), json["filename"].str(),
                                 json["sha256"].str());
  for (const auto& warning : json["warnings"].strings()) {
    text += fmt::format("warning: {}\n", printable(warning));
  }
  return ServerResponse::text("text/plain; charset=utf-8", text);
}

}  // namespace

void add_legacy_routes(Routes& routes, UploadHandler& handler) {
  // twine follows no redirect.
  for (const char* pattern : {"/legacy/", "/legacy"}) {
    routes.push_back({"POST", pattern, AccessLevel::publish, ErrorFormat::text,
                      [&handler](ServerRequest& request) { return upload(request, handler); }});
  }
}

}  // namespace tfget::inline server
