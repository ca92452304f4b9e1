#pragma once

#include "policy/balancer.h"
#include "routing/roll.h"
#include "routing/shares.h"

namespace roost {

// Chooses a member for each call of one client on one loop, and learns from how the calls end.
// It has no timer: what depends on time is reviewed when a call comes.
class Router {
 public:
  struct Request {
    std::string_view key{};
    std::span<const Attempt> tried{};  // None of these is chosen again.
  };

  // The references must outlive it.
  Router(const Routing& routing, const Avoidance& avoidance, std::string_view zone, Random& random,
         RoutingShell& shell);

  void update(std::shared_ptr<const Listing> listing);
  const Roll& roll() const { return roll_; }

  // Null if nobody is left. The call is in flight on the member until one of the three below.
  // It throws whatever the user's selector throws.
  Member* pick(const Request& request, TimePoint now);
  // `timed_method` is empty for a call whose duration says nothing. Each may destroy the member.
  void succeeded(Member& member, std::string_view timed_method, TimePoint began, TimePoint now) {
    member.health.succeeded(began, now);
    member.sent_since_sign_of_life = 0;
    if (!timed_method.empty()) member.latencies.add(timed_method, now - began);
    ended(member);
  }
  // A oneway call, which is no sign of life.
  void written(Member& member, TimePoint began, TimePoint now) {
    member.health.succeeded(began, now);
    ended(member);
  }
  void failed(Member& member, const Error& error, TimePoint began, TimePoint now);

  // Whether any provider is left that a call has not tried.
  bool has_other(std::span<const Attempt> tried) const;
  // True if there is no registered provider to call but those that are draining.
  bool deserted() const;

 private:
  struct Group {
    Share share;
    std::unique_ptr<Balancer> balancer;
  };

  [[gnu::cold]] void review(TimePoint now);
  void redial_some(TimePoint now);
  void dial(Member& member, TimePoint now);
  void review_health(Member& member, TimePoint now);
  bool answers_probe(Member& member, TimePoint now);
  void review_latencies(TimePoint now);
  void regroup(TimePoint now);
  std::unique_ptr<Balancer> make_balancer() const;
  void avoid(Member& member, std::string_view why, TimePoint now);

  Member* balance(const Request& request, TimePoint now);
  Member* pick_in(Group& group, std::uint64_t key, const Request& request, TimePoint now);
  Member& less_loaded(const std::vector<Member*>& members, std::size_t first, const Request& request,
                      TimePoint now);
  Member* select(const Request& request, TimePoint now);
  Member* least_bad(const Request& request) const;
  bool connected_or_new(Member& member, const Request& request, TimePoint now);
  bool admits(Member& member, const Request& request, TimePoint now);

  void ended(Member& member) {
    if (--member.in_flight == 0 && member.provider == nullptr) roll_.release(member);
  }

  const Routing& routing_;
  const Avoidance& avoidance_;
  std::string_view zone_;
  Random& random_;
  RoutingShell& shell_;
  Roll roll_;
  std::vector<Group> groups_;
  std::vector<Member*> callable_;  // Those of all groups.
  std::size_t avoided_ = 0;
  std::size_t dials_left_ = 0;  // Until the next review.
  TimePoint next_review_ = TimePoint::min();
  TimePoint next_judging_ = TimePoint::min();
};

}  // namespace roost
