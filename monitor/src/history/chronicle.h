#pragma once

#include <functional>
#include <map>
#include <optional>

#include "roost/base/time.h"
#include "roost/v1/records.pb.h"

namespace roost::monitor {

// A copy of the history's pages.
class Chronicle {
 public:
  static constexpr std::size_t kMostPages = 200;
  static constexpr int kEventsPerPage = 100;

  // Names sort by age.
  void put(const std::string& name, v1::HistoryPage page) { pages_[name] = std::move(page); }
  void drop(const std::string& name) { pages_.erase(name); }
  // The oldest page, if there are too many.
  std::optional<std::string> surplus() const {
    return pages_.size() > kMostPages ? std::optional(pages_.begin()->first) : std::nullopt;
  }

  // The latest first.
  std::vector<const v1::Event*> find(const std::function<bool(const v1::Event&)>& wanted,
                                     std::size_t limit) const;

  // Leaves out the events that another monitor has written, at a time up to `skew` earlier, or that are older
  // than all that is still kept.
  std::vector<v1::Event> news_among(std::vector<v1::Event> events, Duration skew) const;

 private:
  std::map<std::string, v1::HistoryPage> pages_;
};

}  // namespace roost::monitor
