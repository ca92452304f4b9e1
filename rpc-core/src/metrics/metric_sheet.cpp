#include "roost/metrics/metric_sheet.h"

#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "roost/base/result.h"

namespace roost {
namespace {

void require_name(std::string_view name, std::string_view also) {
  if (is_word(name, also) && name.find_first_of("0123456789") != 0) return;
  throw Exception(invalid_argument(fmt::format("'{}' cannot name a metric or a label", name)));
}

std::string escaped(std::string_view text) {
  std::string result = valid_utf8(text);
  boost::algorithm::replace_all(result, "\\", "\\\\");
  boost::algorithm::replace_all(result, "\n", "\\n");
  return result;
}

}  // namespace

MetricSheet::Family& MetricSheet::family(std::string_view name, std::string_view type,
                                         std::string_view help) {
  if (const auto known = families_.find(name); known != families_.end()) return known->second;
  require_name(name, "_:");
  Family& added = families_[std::string(name)];
  added.heading = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, escaped(help), type);
  return added;
}

void MetricSheet::Family::add(std::string_view name, const Labels& labels, double value) {
  std::string series(name);
  for (const auto& [label, text] : labels) {
    require_name(label, "_");
    series += fmt::format("{}{}=\"{}\"", series.size() == name.size() ? '{' : ',', label,
                          boost::algorithm::replace_all_copy(escaped(text), "\"", "\\\""));
  }
  if (!labels.empty()) series += '}';
  const auto [entry, added] = values.try_emplace(std::move(series), 0);
  entry->second += value;
  if (added) in_order.emplace_back(entry);
}

void MetricSheet::histogram(std::string_view name, std::string_view help, const Histogram& value,
                            Labels labels) {
  Family& all = family(name, "histogram", help);
  const auto bucket = [&, series = fmt::format("{}_bucket", name)](const std::string& bound, double count) {
    labels.emplace_back("le", bound);
    all.add(series, labels, count);
    labels.pop_back();
  };
  for (const auto& [bound, count] : value.up_to) bucket(fmt::to_string(bound), count);
  bucket("+Inf", value.count);
  all.add(fmt::format("{}_sum", name), labels, value.sum);
  all.add(fmt::format("{}_count", name), labels, value.count);
}

std::string MetricSheet::text() const {
  std::string text;
  for (const auto& [name, each] : families_) {
    text += each.heading;
    for (const auto& entry : each.in_order) {
      fmt::format_to(std::back_inserter(text), "{} {}\n", entry->first, entry->second);
    }
  }
  return text;
}

}  // namespace roost
