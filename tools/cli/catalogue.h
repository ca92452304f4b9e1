#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "reflection.h"

namespace roost::cli {

// The interfaces that a proxy passes on, with their schemas, kept current by a thread of its own.
// Thread-safe.
class Catalogue {
 public:
  // With no names, it has every interface of the registry. It has looked once by the time this returns, and
  // throws if it could not learn the names.
  Catalogue(Runtime& runtime, const std::vector<std::string>& names, CallOptions for_reflection);

  std::shared_ptr<const Gateway::Interfaces> interfaces() const;
  Result<UntypedMethod> method(Method wanted);

 private:
  struct Entry {
    Subscription watch;
    std::string told_by;  // The instance whose schema it has.
    TimePoint next_try;
    Result<const google::protobuf::ServiceDescriptor*> schema;
  };

  void follow(const std::stop_token& stop);
  void add(const std::vector<std::string>& names);
  void refresh();
  bool refresh(const std::string& interface, Entry& entry);
  void publish();

  Runtime& runtime_;
  const bool takes_all_;
  const CallOptions for_reflection_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  bool stale_ = false;
  std::shared_ptr<const Gateway::Interfaces> interfaces_ = std::make_shared<Gateway::Interfaces>();
  std::map<std::string, UntypedMethod, std::less<>> methods_;

  // For the thread. Every schema is kept, by its bytes, since calls may still be using one that has been
  // replaced.
  std::map<std::string, std::shared_ptr<const google::protobuf::DescriptorPool>> pools_;
  std::map<std::string, Entry> entries_;
  std::jthread thread_;
};

}  // namespace roost::cli
