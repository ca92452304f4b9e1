#pragma once

#include <memory>
#include <unordered_map>

#include "discovery/tags.h"
#include "routing/member.h"

namespace roost {

// The I/O that routing needs.
class RoutingShell {
 public:
  virtual bool speaks(const Provider& provider) const = 0;
  // Connects, or asks for a sign of life, in the background. Returns when the last one came.
  virtual TimePoint probe(Member& member, TimePoint now) = 0;
  // A new process has its address.
  virtual void on_replaced(Member& member) = 0;
  // It has left the list and has no calls, and is about to be destroyed.
  virtual void on_dismissed(Member& member) = 0;
  virtual void on_avoided(Member& member, std::string_view why, Duration spell) = 0;

 protected:
  ~RoutingShell() = default;
};

// A client's members, and which of them may get calls at all. What is known of one survives each new listing.
class Roll {
 public:
  // The references must outlive it. The filter must be valid.
  Roll(const Routing& routing, const Avoidance& avoidance, RoutingShell& shell)
      : routing_(routing), avoidance_(avoidance), shell_(shell), filter_(*TagFilter::parse(routing.filter)) {}

  void update(std::shared_ptr<const Listing> listing);
  const Listing& listing() const { return *listing_; }
  // In the order of the listing.
  const std::vector<Member*>& members() const { return members_; }
  // Sets each member's exclusion and weights as of `now`, and gives those that are not excluded.
  std::vector<Member*> assess(TimePoint now);
  // For a member whose last call has ended.
  void release(Member& member);

  // As in "4 registered: 2 draining, 2 excluded by a route".
  std::string describe() const;

 private:
  // `vanished` is null for one that is listed.
  void enlist(const Provider& provider, const VanishedProvider* vanished);
  Member::Exclusion exclusion_of(const Member& member, TimePoint now) const;

  const Routing& routing_;
  const Avoidance& avoidance_;
  RoutingShell& shell_;
  TagFilter filter_;
  std::shared_ptr<const Listing> listing_ = std::make_shared<Listing>();
  std::unordered_map<std::string, Member> by_name_;
  std::vector<Member*> members_;
};

}  // namespace roost
