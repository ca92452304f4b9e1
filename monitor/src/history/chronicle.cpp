#include "history/chronicle.h"

#include <google/protobuf/util/time_util.h>

namespace roost::monitor {
namespace {

using Subject = std::pair<std::string_view, std::string_view>;

Subject subject_of(const v1::Event& event) {
  const bool of_a_rule = event.kind() == v1::Event::CORDON || event.kind() == v1::Event::UNCORDON;
  return {event.address(), of_a_rule ? std::string_view("its cordon") : event.instance()};
}

std::chrono::milliseconds time_of(const v1::Event& event) {
  return std::chrono::milliseconds(google::protobuf::util::TimeUtil::TimestampToMilliseconds(event.time()));
}

// `told` is all that has been written of its subject, the latest first.
bool repeats(const v1::Event& event, const std::vector<const v1::Event*>& told, Duration skew) {
  // A monitor that missed the goodbye takes a drain for something worse.
  if (told.front()->kind() == event.kind() || told.front()->kind() == v1::Event::DRAIN) return true;
  return std::any_of(told.begin(), told.end(), [&](const v1::Event* earlier) {
    return earlier->kind() == event.kind() &&
           time_of(*earlier) + std::chrono::ceil<std::chrono::milliseconds>(skew) >= time_of(event);
  });
}

}  // namespace

std::vector<const v1::Event*> Chronicle::find(const std::function<bool(const v1::Event&)>& wanted,
                                              std::size_t limit) const {
  std::vector<const v1::Event*> found;
  for (const auto& [name, page] : pages_) {
    for (const v1::Event& event : page.events()) {
      if (wanted(event)) found.push_back(&event);
    }
  }
  std::reverse(found.begin(), found.end());
  std::stable_sort(found.begin(), found.end(), [](const v1::Event* left, const v1::Event* right) {
    return right->time() < left->time();
  });
  found.resize(std::min(found.size(), limit));
  return found;
}

std::vector<v1::Event> Chronicle::news_among(std::vector<v1::Event> events, Duration skew) const {
  const auto written =
      find([](const v1::Event& event) { return !event.dry_run(); }, std::numeric_limits<std::size_t>::max());
  std::map<Subject, std::vector<const v1::Event*>> by_subject;
  for (const v1::Event* event : written) by_subject[subject_of(*event)].push_back(event);
  const bool full = pages_.size() >= kMostPages && !written.empty();
  std::erase_if(events, [&](const v1::Event& event) {
    if (full && event.time() < written.back()->time()) return true;
    const auto told = by_subject.find(subject_of(event));
    return told != by_subject.end() && repeats(event, told->second, skew);
  });
  return events;
}

}  // namespace roost::monitor
