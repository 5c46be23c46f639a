#include "client/env/records.hpp"

#include "client/env/environment.hpp"
#include "client/env/layout.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/project_source.hpp"
#include "registry/read/registry_reader.hpp"
#include "schema/base/boot.hpp"

namespace tfget::inline env {

bool can_be_yanked(Origin origin) {
  return origin == Origin::registry || origin == Origin::index;
}

void check_signers(const Plan& plan, const TrustStore& trust) {
  for (const Step& step : plan.steps) {
    const Candidate& candidate = *step.candidate;
    if (candidate.listed && !candidate.listed->distrust.empty()) {
      fail(ErrorKind::integrity, "{} is not trusted: {}", candidate.build.title(),
           candidate.listed->distrust);
    }
    if (candidate.origin == Origin::index || candidate.origin == Origin::conda ||
        candidate.origin == Origin::vendor) {
      trust.refuse_if_pinned(candidate.build.name);
    }
  }
}

Receipt receipt_for(const Step& step, const Policy& policy, Time now) {
  const Candidate& candidate = *step.candidate;
  Receipt receipt{
      .build = candidate.build,
      .filename = candidate.file.filename,
      .sha256 = candidate.file.sha256.value(),
      .trust = candidate.trust(),
      .origin = candidate.origin,
      .location =
          (candidate.registry != nullptr ? candidate.registry->address().url : candidate.file.url)
              .recorded(),
      .from_lock = candidate.registry != nullptr && candidate.registry->address().from_lock,
      .direct_url = candidate.source ? direct_url_json(candidate) : "",
      .manifest_sha256 = Digest::of(candidate.unpacked->manifest_text),
      .borrowed = step.borrowed,
      .requested = step.requested,
      .extras = step.extras,
      .device = step.device,
      .ignored = policy.ignored,
      .installed = now,
      .boot = boot_id(),
      .yanks_checked = can_be_yanked(candidate.origin) ? std::optional(now) : std::nullopt,
      .yanked = candidate.file.yanked,
      .yank_accepted = candidate.file.yanked.has_value(),
      .gpu_untested =
          step.device == Device::gpu && is_smoke_tested(candidate.build.name, step.requested)};
  if (candidate.source) {
    receipt.location = candidate.source->recorded_url();
  }
  if (const auto& listed = candidate.listed) {
    receipt.signature = {listed->listing.publisher, listed->signed_statement.signer(),
                         listed->signed_statement.envelope(),
                         candidate.registry != nullptr ? candidate.registry->root() : Digest()};
  }
  if (const RegistryReader* registry = candidate.registry;
      registry != nullptr && registry->is_in_grace()) {
    receipt.grace = {registry->expires(), registry->address().grace_days};
  }
  return receipt;
}

CandidatePtr candidate_from(const Receipt& receipt) {
  if (!receipt.direct_url.empty()) {
    const Json json = Json::parse(receipt.direct_url, "direct_url.json");
    const ProjectSource source = ProjectSource::from_json(json.view());
    const bool is_archive = source.kind == ProjectSource::Kind::archive;
    return shared(candidate_from(source, receipt.build.name, receipt.build.version,
                                 {.filename = receipt.filename,
                                  .url = is_archive ? Url::parse(source.url) : Url(),
                                  .sha256 = receipt.sha256}));
  }
  const Url url = Url::parse(receipt.location);
  Candidate candidate{
      .origin = receipt.origin,
      .build = receipt.build,
      .knowledge = Knowledge::read,
      .file = {.filename = receipt.filename,
               .url = receipt.signature ? url.resolve(BlobId{receipt.sha256}.path()) : url,
               .sha256 = receipt.sha256},
      .is_sdist = receipt.trust == "built"};
  if (const auto& signature = receipt.signature) {
    candidate.listed = {{signature->publisher},
                        SignedStatement::verify(signature->envelope.view(), signature->key)};
  }
  return shared(std::move(candidate));
}

}  // namespace tfget::inline env
