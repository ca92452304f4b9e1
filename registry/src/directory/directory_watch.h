#pragma once

#include "directory/mirror.h"

namespace roost {

// Tells a function of each child of a directory: with its data, or with null once it has gone or cannot be
// read.
class DirectoryWatch final : public Mirror {
 public:
  using Report = std::function<void(const std::string& name, const std::string* data)>;

  static std::shared_ptr<DirectoryWatch> open(zk::Session& session, const std::string& directory,
                                              Report report) {
    auto watch = std::make_shared<DirectoryWatch>(session, directory, std::move(report));
    watch->start({directory});
    return watch;
  }
  DirectoryWatch(zk::Session& session, std::string directory, Report report)
      : Mirror(session, std::move(directory)), report_(std::move(report)) {}

  // It has told of every child, since the connection was last made.
  bool current() const { return current_; }
  // It tells of nothing after this.
  void close() {
    closed_ = true;
    stop();
  }

 private:
  void on_node(const std::string& name, const Result<std::string>& data) override {
    if (!closed_) report_(name, data ? &*data : nullptr);
  }
  void on_gone(const std::string& name) override {
    if (!closed_) report_(name, nullptr);
  }
  asio::awaitable<Status> on_current() override {
    current_ = true;
    co_return Status();
  }
  void on_refused(const Error& /*error*/) override { current_ = false; }
  void on_disconnected() override { current_ = false; }

  Report report_;
  bool current_ = false;
  bool closed_ = false;
};

}  // namespace roost
