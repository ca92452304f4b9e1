#include "catalogue.h"

#include <algorithm>

#include "fleet.h"

namespace roost::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLookEvery = 500ms;
constexpr Duration kWaitAfterFailure = 2s;
// Without a schema, callers can name any number of methods.
constexpr std::size_t kMostMethodsKept = 10'000;

// Asking the same server again would change nothing.
bool is_final(const Error& error) {
  return error.code() == Code::unimplemented || error.code() == Code::not_found ||
         error.code() == Code::unauthenticated || error.code() == Code::permission_denied;
}

}  // namespace

Catalogue::Catalogue(Runtime& runtime, const std::vector<std::string>& names, CallOptions for_reflection)
    : runtime_(runtime), takes_all_(names.empty()), for_reflection_(std::move(for_reflection)) {
  const auto wanted = takes_all_ ? runtime_.registry().interfaces() : Result(names);
  const std::vector<std::string> remembered =
      wanted ? std::vector<std::string>() : runtime_.registry().remembered_interfaces();
  add(remembered.empty() ? *wanted : remembered);
  refresh();
  // One that is named may start later, so it is no error.
  for (const std::string& name : names) {
    if (const auto listing = runtime_.lookup(name); listing && !listing->similar_interface.empty()) {
      runtime_.log().warn("{} has no providers; did you mean {}?", name, listing->similar_interface);
    }
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { follow(stop); });
}

std::shared_ptr<const Gateway::Interfaces> Catalogue::interfaces() const {
  const std::scoped_lock lock(mutex_);
  return interfaces_;
}

Result<UntypedMethod> Catalogue::method(Method wanted) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = methods_.find(wanted.path()); known != methods_.end()) return known->second;
  const auto interface = interfaces_->find(wanted.interface());
  if (interface == interfaces_->end()) {
    return unimplemented(fmt::format("this proxy does not provide '{}'", wanted.interface()));
  }
  if (!interface->second) return interface->second.error();
  const google::protobuf::ServiceDescriptor* service = *interface->second;
  const auto* schema = service != nullptr ? service->FindMethodByName(std::string(wanted.name())) : nullptr;
  if (service != nullptr && schema == nullptr) {
    return unimplemented(fmt::format("{} has no method '{}'", wanted.interface(), wanted.name()));
  }

  const UntypedMethod plain = runtime_.method(wanted.path());
  if (methods_.size() == kMostMethodsKept) methods_.clear();
  return methods_
      .emplace(wanted.path(), schema != nullptr && is_idempotent(*schema) ? plain.idempotent() : plain)
      .first->second;
}

void Catalogue::follow(const std::stop_token& stop) {
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, kLookEvery, [this] { return std::exchange(stale_, false); });
    lock.unlock();
    if (stop.stop_requested()) return;
    if (const auto names =
            takes_all_ ? runtime_.registry().interfaces() : Result<std::vector<std::string>>()) {
      add(*names);
    }
    refresh();
  }
}

// An interface is never dropped, so that an outage or a wipe of the registry changes nothing.
void Catalogue::add(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (entries_.contains(name)) continue;
    entries_[name].schema = unavailable(fmt::format("no server of {} has answered yet", name));
    entries_[name].watch = runtime_.watch(name, [this](const Result<Listing>& /*listing*/) {
      const std::scoped_lock lock(mutex_);
      stale_ = true;
      changed_.notify_one();
    });
  }
}

void Catalogue::refresh() {
  for (auto& [interface, entry] : entries_) {
    if (refresh(interface, entry) || !interfaces()->contains(interface)) publish();
  }
}

// The newest server that gets calls knows the most fields and methods. True if the entry has changed.
bool Catalogue::refresh(const std::string& interface, Entry& entry) {
  const Result<Listing> listing = runtime_.lookup(interface);
  const bool had_schema = entry.schema.ok();
  if (!listing || listing->providers.empty()) {
    const Error why = listing ? unavailable(fmt::format("no providers of {}", interface)) : listing.error();
    return !had_schema && std::exchange(entry.schema, why).error().message() != why.message();
  }
  const auto rank = [&listing](const Provider& provider) {
    return std::pair(is_callable(provider, *listing), provider.started);
  };
  const Provider& newest = *std::max_element(
      listing->providers.begin(), listing->providers.end(),
      [&rank](const Provider& left, const Provider& right) { return rank(left) < rank(right); });
  const std::string teller = fmt::format("{} {}", newest.address, newest.instance);
  if (teller == entry.told_by || Clock::now() < entry.next_try) return false;

  Result<Schema> told =
      ask_for_schema(runtime_, {interface, address_to_dial(newest, runtime_), for_reflection_}, interface);
  if (!told && !is_final(told.error())) {
    entry.next_try = Clock::now() + kWaitAfterFailure;
    if (had_schema) return false;
    told = ask_for_schema(runtime_, {interface, {}, for_reflection_}, interface);
  } else {
    entry.told_by = teller;
  }

  if (told) {
    const auto* service =
        pools_.try_emplace(told->bytes, told->pool).first->second->FindServiceByName(interface);
    const Result<const google::protobuf::ServiceDescriptor*> before = std::exchange(entry.schema, service);
    return !before || *before != service;
  }
  if (had_schema) return false;
  if (!is_final(told.error()) && told.error().code() != Code::internal) {
    entry.schema = unavailable(told.error().message());
  } else {
    runtime_.log().warn("{} takes only unary calls in Protobuf's binary form: {}", interface,
                        told.error().message());
    entry.schema = nullptr;
  }
  return true;
}

void Catalogue::publish() {
  auto all = std::make_shared<Gateway::Interfaces>();
  for (const auto& [interface, entry] : entries_) all->emplace(interface, entry.schema);
  const std::scoped_lock lock(mutex_);
  // Whether a method is idempotent may have changed with its schema.
  std::erase_if(methods_, [&](const auto& method) {
    const std::string_view interface = Method(method.first).interface();
    return *all->find(interface)->second != *interfaces_->find(interface)->second;
  });
  interfaces_ = std::move(all);
}

}  // namespace roost::cli
