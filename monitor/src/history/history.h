#pragma once

#include <deque>

#include "directory/directory_watch.h"
#include "history/chronicle.h"

namespace roost::monitor {

// The history in ZooKeeper. Every monitor reads it, and one writes it. For the session's loop.
class History final : public zk::Reconciler {
 public:
  // Monitors see one event at times up to `skew` apart.
  History(zk::Session& session, std::string monitor, Duration skew, bool dry_run);
  void close();

  const Chronicle& chronicle() const { return chronicle_; }
  // A monitor that takes over the writing first writes what its predecessor missed. Its term fences the
  // writes; a dry
  // run has none.
  void set_role(bool writing, const std::optional<std::string>& term);
  void add(v1::Event event);
  // For a dry run's verdicts, which no other monitor would write.
  void add_own(v1::Event event);

 private:
  asio::awaitable<Status> reconcile() override;
  asio::awaitable<Status> write_page();
  void fill_page();
  void take_back_unwritten();

  const std::string monitor_;
  const Duration skew_;
  const bool dry_run_;
  Chronicle chronicle_;
  std::shared_ptr<DirectoryWatch> watch_;
  bool writing_ = false;
  std::optional<std::string> term_;
  std::deque<std::pair<TimePoint, v1::Event>> seen_;  // While another writes.
  std::deque<v1::Event> unwritten_;
  std::string page_name_;
  v1::HistoryPage page_;
  bool page_changed_ = false;
};

}  // namespace roost::monitor
