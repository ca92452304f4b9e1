#include <boost/asio/use_future.hpp>
#include <future>

#include "fleet.h"
#include "grpc/health/v1/health.roost.h"
#include "output.h"
#include "target.h"

namespace roost::cli {
namespace {

namespace health = ::grpc::health::v1;

constexpr std::size_t kChecksAtOnce = 256;

class Checkup {
 public:
  void add(const std::string& subject, const std::string& verdict, const std::string& detail) {
    report::Checkup::Check& check = *report_.add_checks();
    check.set_subject(subject);
    check.set_verdict(verdict);
    check.set_detail(valid_utf8(detail));
    if (tone_of(verdict) == Tone::bad) report_.set_faults(report_.faults() + 1);
  }

  // A server that turns the question down has at least been reached.
  void add_failure(const std::string& subject, const Error& error) {
    // The words of Roost's TLS errors and of OpenSSL's, about either side's certificate.
    static constexpr std::array<std::pair<std::string_view, const char*>, 10> kSigns{{
        {kWrongName, "wrong name"},
        {"certificate has expired", "expired"},
        {"certificate is not yet valid", "expired"},
        {"alert certificate expired", "expired"},
        {"unsupported certificate purpose", "refused"},
        {"certificate is refused", "wrong CA"},
        {"alert unknown ca", "wrong CA"},
        {"TLS handshake", "unreachable"},
        {"TLS", "refused"},
        {"tls-ca", "refused"},
    }};
    for (const auto& [sign, verdict] : kSigns) {
      if (error.message().find(sign) != std::string::npos) return add(subject, verdict, error.message());
    }
    if (error.cause() == Cause::draining) return add(subject, "note", error.message());
    const bool reached = error.code() == Code::unauthenticated || error.code() == Code::permission_denied ||
                         error.code() == Code::unimplemented;
    if (reached) {
      return add(subject, "note",
                 fmt::format("it answers, and does not tell its health: {}", error.message()));
    }
    add(subject,
        error.code() == Code::unavailable || error.code() == Code::deadline_exceeded ? "unreachable"
                                                                                     : "not serving",
        error.message());
  }

  // False if there is a fault.
  bool print(bool json) const {
    if (json) {
      print_json(report_);
    } else {
      std::vector<Row> rows;
      for (const report::Checkup::Check& check : report_.checks()) {
        rows.push_back({{check.verdict(), tone_of(check.verdict())}, check.subject(), check.detail()});
      }
      print_table(rows, 0);
      print_line(fmt::format("faults: {}", report_.faults()));
    }
    return report_.faults() == 0;
  }

 private:
  static Tone tone_of(const std::string& verdict) {
    if (verdict == "ok") return Tone::good;
    return verdict == "note" ? Tone::doubtful : Tone::bad;
  }

  report::Checkup report_;
};

void check_monitors(Runtime& runtime, Checkup& checkup) {
  const Listing monitors = *runtime.lookup(kMonitorInterface);
  if (monitors.providers.empty()) {
    checkup.add("monitor", "note", "none runs, so nothing removes an unstable server");
  }
  v1::Query query;
  query.set_limit(1);
  for (const Provider& monitor : monitors.providers) {
    const std::string subject = fmt::format("monitor {}", monitor.address);
    const auto status =
        runtime.client<v1::MonitorClient>(monitor.address.to_string()).blocking().GetStatus(query);
    if (!status) {
      checkup.add_failure(subject, status.error());
      continue;
    }
    const char* role = status->leader() == status->monitor() ? "elected" : "standing by";
    checkup.add(subject, "ok",
                fmt::format("{}; servers: {}", status->dry_run() ? "a dry run" : role, status->matches()));
    for (const std::string& guard : status->guards()) {
      checkup.add(subject, guard.starts_with("holding back") ? "note" : "guarded", guard);
    }
    for (const auto state : {v1::ServerStatus::STUCK, v1::ServerStatus::SILENT, v1::ServerStatus::UNHEARD}) {
      const auto count = status->servers_by_state().find(v1::ServerStatus::State_Name(state));
      if (count != status->servers_by_state().end()) {
        checkup.add(subject, "note", fmt::format("servers that are {}: {}", count->first, count->second));
      }
    }
  }
}

void check_health(Runtime& runtime, const std::string& interface, std::span<const Provider> providers,
                  const CallOptions& options, Checkup& checkup) {
  health::HealthCheckRequest request;
  request.set_service(interface);
  std::vector<std::future<Result<health::HealthCheckResponse>>> answers;
  for (const Provider& provider : providers) {
    answers.push_back(
        runtime.client_beside<health::HealthClient>(interface, address_to_dial(provider, runtime))
            .Check(options, request, asio::use_future));
  }
  for (std::size_t index = 0; index < providers.size(); ++index) {
    const std::string subject = fmt::format("{} {}", interface, providers[index].address);
    const auto answer = answers[index].get();
    if (!answer) {
      checkup.add_failure(subject, answer.error());
    } else {
      checkup.add(subject, answer->status() == health::HealthCheckResponse::SERVING ? "ok" : "not serving",
                  health::HealthCheckResponse::ServingStatus_Name(answer->status()));
    }
  }
}

// An interface's directory outlives its servers, so an empty one is a fault only if it was asked about.
void check_providers(Runtime& runtime, const Fleet& fleet, const CallOptions& options, bool asked_about,
                     Checkup& checkup) {
  for (const auto& [interface, listing] : fleet.listings()) {
    if (listing.providers.empty()) {
      checkup.add(interface, asked_about ? "no providers" : "note", "none is registered");
    } else if (count_callable(listing) == 0) {
      checkup.add(interface, "no providers", "cordons, weights or routes keep calls from all of them");
    }
    if (listing.unreadable != 0) {
      checkup.add(interface, "unreadable", fmt::format("nodes that callers skip: {}", listing.unreadable));
    }
    for (const VanishedProvider& gone : listing.vanished) {
      if (gone.eviction) {
        checkup.add(fmt::format("{} {}", interface, gone.provider.address), "note",
                    fmt::format("evicted: {}", gone.eviction->reason));
      }
    }
    for (const Provider& provider : listing.providers) {
      if (const Cordon* cordon = listing.rules.cordon_of(provider.address.to_string(), Clock::now())) {
        checkup.add(fmt::format("{} {}", interface, provider.address), "note",
                    cordon->reason.empty() ? "cordoned" : fmt::format("cordoned: {}", cordon->reason));
      }
    }
    for (std::span rest(listing.providers); !rest.empty();) {
      const std::size_t count = std::min(rest.size(), kChecksAtOnce);
      check_health(runtime, interface, rest.first(count), options, checkup);
      rest = rest.subspan(count);
    }
  }
}

class DoctorCommand final : public Subcommand {
  Command declare(Settings& /*defaults*/) override {
    return {"doctor",
            "Checks ZooKeeper, the monitors and each provider",
            "  roost doctor\n  roost doctor shop.Orders --tls-ca ca.pem --tls-certificate me.pem --tls-key "
            "me.key\n",
            "[INTERFACE]",
            {metadata_.option()}};
  }

  bool run(Invocation& invocation) override {
    invocation.expect_arguments(0, 1);
    const CallOptions options = metadata_.call_options();
    Runtime& runtime = invocation.start();
    if (runtime.registry().servers().empty()) throw UsageError("doctor needs a zk:// registry");
    Checkup checkup;
    if (const auto interfaces = runtime.registry().interfaces()) {
      checkup.add(
          "ZooKeeper", "ok",
          fmt::format("{} answers; interfaces: {}", invocation.settings.registry, interfaces->size()));
      const Fleet fleet =
          Fleet::read(runtime, invocation.arguments.empty() ? "" : invocation.arguments.front());
      check_monitors(runtime, checkup);
      check_providers(runtime, fleet, options, !invocation.arguments.empty(), checkup);
    } else {
      checkup.add("ZooKeeper",
                  interfaces.error().cause() == Cause::registry_unreachable ? "unreachable" : "refused",
                  interfaces.error().message());
    }
    return checkup.print(invocation.json);
  }

  MetadataFlag metadata_;
};

}  // namespace

std::unique_ptr<Subcommand> make_doctor() { return std::make_unique<DoctorCommand>(); }

}  // namespace roost::cli
