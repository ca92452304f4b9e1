#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace roost {

// Gathers metrics for one reading, and writes them in Prometheus's text format. Values with the same name and
// labels add up. A name that Prometheus would not take throws roost::Exception; a label's value may be any
// text.
class MetricSheet {
 public:
  using Labels = std::vector<std::pair<std::string_view, std::string_view>>;

  struct Histogram {
    std::vector<std::pair<double, double>> up_to;  // Each bound, ascending, and the count at or below it.
    double count = 0;
    double sum = 0;
  };

  static constexpr std::string_view kContentType = "text/plain; version=0.0.4; charset=utf-8";

  template <class Number>
  void counter(std::string_view name, std::string_view help, Number value, const Labels& labels = {}) {
    family(name, "counter", help).add(name, labels, static_cast<double>(value));
  }
  template <class Number>
  void gauge(std::string_view name, std::string_view help, Number value, const Labels& labels = {}) {
    family(name, "gauge", help).add(name, labels, static_cast<double>(value));
  }
  void histogram(std::string_view name, std::string_view help, const Histogram& value, Labels labels = {});

  std::string text() const;

 private:
  struct Family {
    void add(std::string_view name, const Labels& labels, double value);

    std::string heading;
    std::map<std::string, double> values;
    std::vector<std::map<std::string, double>::const_iterator> in_order;
  };

  Family& family(std::string_view name, std::string_view type, std::string_view help);

  std::map<std::string, Family, std::less<>> families_;
};

}  // namespace roost
