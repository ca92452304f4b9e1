#include "base/log_limiter.h"
#include "base/text.h"
#include "client/client_meters.h"
#include "roost/base/log.h"
#include "roost/metrics/histogram.h"
#include "support/captured_log.h"
#include "support/eventually.h"
#include "support/matchers.h"

namespace roost::test {
namespace {

const std::string kHeader = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

TEST(Span, ReadsAndWritesTheHeader) {
  const Span span = Span::parse(kHeader).value();
  EXPECT_EQ(span.trace.to_string(), "4bf92f3577b34da6a3ce929d0e0e4736");
  EXPECT_EQ(span.id, 0xf067aa0ba902b7U);
  EXPECT_TRUE(span.sampled());
  EXPECT_EQ(span.to_header(), kHeader);
  EXPECT_EQ(Span::parse(fmt::format("cc{}fd-more", kHeader.substr(2, 51))), span);
}

TEST(Span, RefusesWhatTheStandardDoes) {
  const auto with = [](std::size_t place, const std::string& text) {
    return fmt::format("{}{}{}", kHeader.substr(0, place), text,
                       kHeader.substr(std::min(place + text.size(), kHeader.size())));
  };
  for (const std::string& header :
       {with(0, "ff"), with(3, std::string(32, '0')), with(36, std::string(16, '0')), with(4, "B"),
        with(35, "0"), with(55, "-more"), kHeader.substr(1), std::string()}) {
    EXPECT_EQ(Span::parse(header), std::nullopt) << header;
  }
}

TEST(NearestName, ForgivesSlipsCaseAndAMissingPackageAndNothingElse) {
  const std::vector<std::string> names{"shop.Orders", "shop.Offers", "web.Cart"};
  for (const char* typed : {"shop.Order", "shop.Odrers", "SHOP.ORDERS", "orders"}) {
    EXPECT_EQ(nearest_name(typed, names), "shop.Orders") << typed;
  }
  for (const char* typed : {"", "x", "billing.Ledger"}) EXPECT_EQ(nearest_name(typed, names), "") << typed;
}

TEST(LogLimiter, DropsAFloodOfOneKindAndThenSaysHowMany) {
  LogLimiter limiter(10);
  const char flood = 0;
  const char other = 0;
  int admitted = 0;
  for (int line = 0; line < 1000; ++line) admitted += limiter.admit(&flood, TimePoint()) ? 1 : 0;
  EXPECT_EQ(admitted, 100);
  EXPECT_EQ(limiter.admit(&other, TimePoint()), 0U);
  EXPECT_EQ(limiter.admit(&flood, TimePoint(100ms)), 900U);
  EXPECT_EQ(limiter.admit(&flood, TimePoint(100ms)), std::nullopt);
}

TEST(Log, IsLimitedUnlessItIsAskedNotToBe) {
  const CapturedLog captured;
  const Log log({.logger = captured.logger(), .rate = 1});
  for (int line = 0; line < 200; ++line) {
    log.warn("limited");
    log.unlimited().warn("every one");
  }
  EXPECT_EQ(captured.lines_with("limited").size() + log.lines_dropped(), 200U);
  EXPECT_GT(log.lines_dropped(), 100U);
  EXPECT_EQ(captured.lines_with("every one").size(), 200U);
}

TEST(MetricSheet, AddsEqualSeriesUpAndKeepsLabelsAsText) {
  MetricSheet sheet;
  for (int twice = 0; twice < 2; ++twice) sheet.counter("a_total", "Two\nlines.", 3, {{"l", "\"}\\\n\xff"}});
  sheet.histogram("b", "B.", {{{0.5, 1}}, 2, 7});
  EXPECT_EQ(sheet.text(),
            "# HELP a_total Two\\nlines.\n# TYPE a_total counter\na_total{l=\"\\\"}\\\\\\n\"} 6\n"
            "# HELP b B.\n# TYPE b histogram\nb_bucket{le=\"0.5\"} 1\nb_bucket{le=\"+Inf\"} 2\nb_sum "
            "7\nb_count 2\n");
  EXPECT_THROW(sheet.gauge("no spaces", "", 1), Exception);
  EXPECT_THROW(sheet.gauge("fine", "", 1, {{"1st", ""}}), Exception);
}

TEST(ClientMeters, CountsMethodsPastItsLimitTogether) {
  ClientMeters meters(1);
  for (std::size_t index = 0; index < ClientMeters::kMostMethods + 50; ++index) {
    meters.meter(Method(fmt::format("a.B/M{}", index)), 0).end(Code::ok);
  }
  MetricSheet sheet;
  meters.write(sheet);
  EXPECT_THAT(sheet.text(),
              HasSubstr("roost_client_calls_total{interface=\"*\",method=\"*\",code=\"OK\"} 50\n"));
}

TEST(Histogram, GivesEachQuantileToWithinASixtyFourth) {
  Histogram histogram;
  EXPECT_EQ(histogram.quantile(0.5), 0ns);
  for (int step = 1; step <= 1000; ++step) histogram.add(step * 1ms);
  for (const int part : {1, 500, 990, 1000}) {
    EXPECT_GE(histogram.quantile(part / 1000.0), part * 1ms);
    EXPECT_LE(histogram.quantile(part / 1000.0), part * 1000us * 65 / 64);
  }
  EXPECT_EQ(histogram.count_up_to(10500us), 10U);
}

}  // namespace
}  // namespace roost::test
