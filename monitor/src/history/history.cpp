#include "history/history.h"

#include "directory/paths.h"
#include "directory/records.h"
#include "directory/writes.h"

namespace roost::monitor {
namespace {

constexpr std::size_t kMostWaiting = Chronicle::kMostPages * Chronicle::kEventsPerPage;
constexpr std::size_t kFullPageBytes = std::size_t{64} << 10;

}  // namespace

History::History(zk::Session& session, std::string monitor, Duration skew, bool dry_run)
    : Reconciler(session),
      monitor_(std::move(monitor)),
      skew_(skew),
      dry_run_(dry_run),
      watch_(DirectoryWatch::open(
          session, paths::kHistory, [this](const std::string& name, const std::string* data) {
            if (data == nullptr) return chronicle_.drop(name);
            auto page = read_history(*data);
            if (!page) log().warn("skipping {}/{}: {}", paths::kHistory, name, page.error().message());
            chronicle_.put(name, page ? std::move(*page) : v1::HistoryPage());
            if (writing_ && chronicle_.surplus()) wake();
          })) {}

void History::close() {
  watch_->close();
  stop();
}

void History::set_role(bool writing, const std::optional<std::string>& term) {
  // A successor takes over within a session timeout, so what is older has been written.
  const TimePoint horizon = session().loop().now() - 3 * session().settings().session_timeout;
  while (!seen_.empty() &&
         (seen_.size() > kMostWaiting || (session().connected() && seen_.front().first < horizon))) {
    seen_.pop_front();
  }
  if ((writing == writing_ && term == term_) || (writing && !watch_->current())) return;
  writing_ = writing;
  term_ = term;
  if (!dry_run_) take_back_unwritten();
  if (!writing_) return;
  std::vector<v1::Event> missed;
  for (auto& [time, event] : std::exchange(seen_, {})) missed.push_back(std::move(event));
  for (v1::Event& event : chronicle_.news_among(std::move(missed), skew_)) add_own(std::move(event));
  wake();
}

// The next writer may write them, so they are checked again.
void History::take_back_unwritten() {
  if (std::exchange(page_changed_, false)) {
    unwritten_.insert(unwritten_.begin(), page_.events().begin(), page_.events().end());
  }
  page_name_.clear();
  for (v1::Event& event : std::exchange(unwritten_, {})) {
    seen_.emplace_back(session().loop().now(), std::move(event));
  }
}

void History::add(v1::Event event) {
  writing_ ? add_own(std::move(event))
           : static_cast<void>(seen_.emplace_back(session().loop().now(), std::move(event)));
}

void History::add_own(v1::Event event) {
  event.set_monitor(monitor_);
  if (unwritten_.size() < kMostWaiting) unwritten_.push_back(std::move(event));
  // Later, so that the events of one moment share a write.
  if (unwritten_.size() == 1) session().loop().post([self = shared_from_this()] { self->wake(); });
}

void History::fill_page() {
  const auto full = [this] {
    return page_.events_size() >= Chronicle::kEventsPerPage || page_.ByteSizeLong() >= kFullPageBytes;
  };
  if (page_name_.empty() || full()) {
    const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
    page_name_ = fmt::format("{:016}-{}", since_epoch / std::chrono::microseconds(1), monitor_);
    page_.Clear();
  }
  for (; !unwritten_.empty() && !full(); unwritten_.pop_front()) {
    *page_.add_events() = std::move(unwritten_.front());
  }
  page_changed_ = true;
}

// Only a dry run has anything to write without a term.
asio::awaitable<Status> History::reconcile() {
  while (page_changed_ || !unwritten_.empty()) {
    if (!page_changed_) fill_page();
    const Status written = co_await write_page();
    if (!written) co_return written;
    page_changed_ = false;
  }
  for (auto oldest = chronicle_.surplus(); writing_ && oldest; oldest = chronicle_.surplus()) {
    zk::Transaction removal;
    removal.push_back({zk::Write::Kind::remove, paths::child(paths::kHistory, *oldest), {}});
    const zk::Response removed = co_await commit_in_term(session(), term_, std::move(removal));
    if (!removed.answered()) co_return removed.error("trim the history");
    chronicle_.drop(*oldest);
  }
  co_return Status();
}

asio::awaitable<Status> History::write_page() {
  const zk::Write change{zk::Write::Kind::set, paths::child(paths::kHistory, page_name_),
                         write_history(page_)};
  const auto written = co_await change_or_create(session(), term_, change);
  if (!written) co_return written.error();
  co_return written->ok() ? Status() : written->error("write the history");
}

}  // namespace roost::monitor
