#include "load.h"
#include "output.h"
#include "target.h"

namespace roost::cli {
namespace {

class Progress {
 public:
  void show(const Load::Outcome& so_far, const Tally& tally) {
    const std::uint64_t calls = so_far.latencies.count();
    const std::string line =
        fmt::format("{}s: calls={} errors={} rate={}/s p99={}", so_far.elapsed / std::chrono::seconds(1),
                    calls, tally.errors, calls - std::exchange(calls_, calls),
                    format_milliseconds(in_milliseconds(so_far.latencies.quantile(0.99))));
    is_terminal(stderr) ? fmt::print(stderr, "\r\x1b[K{}", line) : print_line(line, stderr);
  }

 private:
  std::uint64_t calls_ = 0;
};

// In steps of 1, 2 and 5, from the first that has a call to the last.
void add_bars(const Histogram& latencies, report::Load& report) {
  std::uint64_t counted = 0;
  for (Duration decade = std::chrono::microseconds(1); counted < latencies.count(); decade *= 10) {
    for (const Duration limit : {decade, 2 * decade, 5 * decade}) {
      const std::uint64_t up_to = latencies.count_up_to(limit);
      if (up_to == 0 || counted == latencies.count()) continue;
      report::Load::Bar& bar = *report.add_histogram();
      bar.set_up_to_ms(in_milliseconds(limit));
      bar.set_calls(static_cast<double>(up_to - std::exchange(counted, up_to)));
    }
  }
}

report::Load report_of(const Load::Outcome& outcome, const Tally& tally) {
  report::Load report;
  report.set_calls(static_cast<double>(outcome.latencies.count()));
  report.set_errors(static_cast<double>(tally.errors));
  report.set_unsent(static_cast<double>(outcome.unsent));
  report.set_retries(static_cast<double>(tally.retries));
  report.set_seconds(in_milliseconds(outcome.elapsed) / 1000);
  report.set_calls_per_second(report.calls() / report.seconds());
  if (tally.first_error) report.set_first_error(tally.first_error->to_string());

  const auto quantile = [&outcome](double part) { return in_milliseconds(outcome.latencies.quantile(part)); };
  report::Load::Latency& latency = *report.mutable_latency_ms();
  latency.set_p50(quantile(0.5));
  latency.set_p90(quantile(0.9));
  latency.set_p99(quantile(0.99));
  latency.set_p999(quantile(0.999));
  latency.set_max(quantile(1));
  add_bars(outcome.latencies, report);

  for (const auto& [address, counts] : tally.by_provider) {
    report::Load::Provider& provider = *report.add_by_provider();
    provider.set_address(address);
    for (std::size_t code = 0; code < counts.size(); ++code) {
      if (counts[code] == 0) continue;
      const std::string status(to_string(static_cast<Code>(code)));
      (*report.mutable_by_status())[status] += (*provider.mutable_by_status())[status] =
          static_cast<double>(counts[code]);
    }
  }
  return report;
}

void print_report(const report::Load& report) {
  constexpr double kBarLength = 40;
  print_line(fmt::format("calls={:.0f} errors={:.0f} retries={:.0f} in {:.2f}s, {:.0f}/s", report.calls(),
                         report.errors(), report.retries(), report.seconds(), report.calls_per_second()));
  if (report.unsent() != 0) {
    print_line(fmt::format("{:.0f} more were due, and could not be made in time", report.unsent()));
  }
  const report::Load::Latency& latency = report.latency_ms();
  print_line(fmt::format("p50={} p90={} p99={} p99.9={} max={}", format_milliseconds(latency.p50()),
                         format_milliseconds(latency.p90()), format_milliseconds(latency.p99()),
                         format_milliseconds(latency.p999()), format_milliseconds(latency.max())));

  std::vector<Row> bars{{"UP TO", "CALLS"}};
  for (const report::Load::Bar& bar : report.histogram()) {
    bars.push_back(
        {format_milliseconds(bar.up_to_ms()), fmt::format("{:.0f}", bar.calls()),
         std::string(static_cast<std::size_t>(std::ceil(kBarLength * bar.calls() / report.calls())), '#')});
  }
  print_line("");
  print_table(bars);

  std::vector<Row> counts{{"PROVIDER", "STATUS", "CALLS"}};
  for (const report::Load::Provider& provider : report.by_provider()) {
    for (const auto& [status, calls] :
         std::map<std::string, double>(provider.by_status().begin(), provider.by_status().end())) {
      counts.push_back({provider.address().empty() ? "(none)" : provider.address(),
                        {status, status == "OK" ? Tone::good : Tone::bad},
                        fmt::format("{:.0f}", calls)});
    }
  }
  print_line("");
  print_table(counts);
  if (!report.first_error().empty()) print_line(fmt::format("the first error: {}", report.first_error()));
}

class BenchCommand final : public Subcommand {
  Command declare(Settings& defaults) override {
    return {"bench",
            "Puts load on a method, and reports its latency and errors",
            "  roost bench shop.Orders/Charge @request.json --rate 2000 --for 2m\n"
            "  roost bench 10.0.0.2:7000 demo.Greeter/Hello '{\"name\": \"Ada\"}' --concurrency 256\n",
            Target::kArguments,
            {Option::number("rate", plan_.rate, "Calls a second, whatever the replies do"),
             Option::number("concurrency", plan_.concurrency, "Without a rate, the calls in flight; 0 is 64",
                            0, 1'000'000)
                 .or_letter('c'),
             Option::duration("for", plan_.length, "How long", std::chrono::milliseconds(1),
                              std::chrono::hours(24 * 30)),
             Option::duration("timeout", defaults.client.call_timeout, "In place of call-timeout",
                              std::chrono::microseconds(1)),
             metadata_.option()},
            {"connections-per-provider", "metrics-listen"}};
  }

  bool run(Invocation& invocation) override {
    if (plan_.rate != 0 && plan_.concurrency != 0) {
      throw UsageError("give --rate or --concurrency, and not both");
    }
    if (plan_.concurrency == 0) plan_.concurrency = 64;
    const auto tally = std::make_shared<Tally>();
    invocation.settings.client.interceptors.push_back(tally);
    const CallOptions options = metadata_.call_options();
    Target target(invocation, options);
    if (target.schema().client_streaming() || target.schema().server_streaming()) {
      throw UsageError("bench takes only unary methods");
    }

    Progress progress;
    Load load(target.runtime(), target.method(), options, target.read_request(), plan_,
              [&](const Load::Outcome& so_far) { progress.show(so_far, *tally); });
    tally->counting = true;
    const report::Load report = report_of(load.run(), *tally);
    if (is_terminal(stderr)) fmt::print(stderr, "\r\x1b[K");
    invocation.json ? print_json(report) : print_report(report);
    return report.errors() == 0 && report.unsent() == 0;
  }

  Load::Plan plan_{.length = std::chrono::seconds(10)};
  MetadataFlag metadata_;
};

}  // namespace

std::unique_ptr<Subcommand> make_bench() { return std::make_unique<BenchCommand>(); }

}  // namespace roost::cli
