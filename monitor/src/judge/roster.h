#pragma once

#include <unordered_map>

#include "judge/dossier.h"

namespace roost::monitor {

// Keeps a dossier on each instance that the registry lists or has evicted, and tells what happens to them.
// What it is told of any other instance is ignored.
class Roster {
 public:
  // The rules must outlive it.
  explicit Roster(const Rules& rules) : rules_(rules) {}

  // A provider's instance id, or for one without, a stand-in.
  static std::string key_of(const Provider& provider);

  // What the registry says.
  void listed(const std::string& interface, const Provider& provider, TimePoint now);
  void unlisted(const std::string& interface, const std::string& key, TimePoint now);
  void recorded(const Eviction& eviction, TimePoint now);
  void lifted(const std::string& instance, TimePoint now);
  void removed(const std::string& instance);
  void examined(const std::string& instance, bool holds_session, TimePoint now);

  // What the server says. False if the instance is not known.
  bool heard(const Beat& beat, TimePoint now);
  void disconnected(const std::string& instance, TimePoint now);
  void probed(const std::string& instance, Probe outcome, TimePoint now);

  // Counts idle events, unless everyone is `excused`, and forgets those who have long been gone.
  void advance(TimePoint now, bool excused);
  // True if its port should be probed now. It then waits for `probed`.
  bool start_probe(Dossier& server, TimePoint now) const;

  using Dossiers = std::unordered_map<std::string, Dossier>;
  Dossiers& all() { return dossiers_; }
  const Dossiers& all() const { return dossiers_; }
  Dossier* find(const std::string& key);

  Event& tell(Event::Kind kind, const Dossier& server, std::string evidence, TimePoint time);
  void tell(Event event) { events_.push_back(std::move(event)); }
  std::vector<Event> take_events() { return std::exchange(events_, {}); }

 private:
  void count_silence(Dossier& server, TimePoint now, bool excused);
  void follow_comings_and_goings(const std::string& key, Dossier& server, TimePoint now);
  Duration examination_period() const { return std::max(rules_.window / 2, rules_.idle); }

  const Rules& rules_;
  Dossiers dossiers_;
  std::unordered_map<std::string, std::string>
      newest_at_;  // The instance that was last listed on each address.
  std::vector<Event> events_;
};

}  // namespace roost::monitor
