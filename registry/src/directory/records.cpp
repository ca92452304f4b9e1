#include "directory/records.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/time_util.h>

#include "base/text.h"
#include "discovery/tags.h"

namespace roost {
namespace {

namespace pb = google::protobuf;

constexpr std::uint32_t kFormatVersion = 1;
constexpr std::size_t kLargestRecord = std::size_t{64} << 10;
constexpr std::size_t kLongestClassName = 1024;

// Operators paste data from editors, which add these.
std::string_view without_padding(std::string_view data) { return trim(without_bom(data)); }

template <class Record>
std::string to_json(Record& record) {
  record.set_version(kFormatVersion);
  pb::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  if (const auto printed = pb::util::MessageToJsonString(record, &json, options); !printed.ok()) {
    throw Exception(internal(fmt::format("cannot write a {}: {}", record.GetTypeName(), printed.ToString())));
  }
  return json;
}

template <class Record>
Result<Record> from_json(std::string_view data, std::size_t limit = kLargestRecord) {
  if (data.size() > limit) {
    return invalid_argument(fmt::format("its data is {} bytes, and the limit is {}", data.size(), limit));
  }
  Record record;
  pb::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  if (const auto parsed = pb::util::JsonStringToMessage(std::string(without_padding(data)), &record, options);
      !parsed.ok()) {
    return invalid_argument(fmt::format("its data is not valid: {}", std::string(parsed.message())));
  }
  if (record.version() > kFormatVersion) {
    return invalid_argument(fmt::format("its data has format version {}, and this release reads up to {}",
                                        record.version(), kFormatVersion));
  }
  return record;
}

// As C++, Java and Python write them.
bool is_class_name(std::string_view text) {
  return text.size() <= kLongestClassName && is_word(text, "_.:$<>,() -");
}

Result<Provider> from_record(std::string_view name, const v1::ProviderRecord& record) {
  auto address = Endpoint::parse(name);
  if (!address || address->port() == 0) return invalid_argument("its name is not an ip:port address");
  Provider provider;
  provider.address = std::move(*address);
  provider.implementation = record.implementation();
  if (!record.protocols().empty()) {
    provider.protocols.assign(record.protocols().begin(), record.protocols().end());
  }
  provider.instance = record.instance();
  if (record.has_weight()) provider.weight = record.weight();
  provider.zone = record.zone();
  provider.tags.insert(record.tags().begin(), record.tags().end());
  provider.heartbeats = record.heartbeats();
  if (record.has_started_at()) provider.started = std::min(from_wall_time(record.started_at()), Clock::now());
  return provider;
}

}  // namespace

pb::Timestamp to_wall_time(TimePoint time) {
  const Duration since_epoch = std::chrono::system_clock::now().time_since_epoch() + (time - Clock::now());
  return pb::util::TimeUtil::MillisecondsToTimestamp(
      std::chrono::duration_cast<std::chrono::milliseconds>(since_epoch).count());
}

TimePoint from_wall_time(const pb::Timestamp& time) {
  using std::chrono::milliseconds;
  const milliseconds ahead =
      milliseconds(pb::util::TimeUtil::TimestampToMilliseconds(time)) -
      std::chrono::duration_cast<milliseconds>(std::chrono::system_clock::now().time_since_epoch());
  return Clock::now() + clamp_wait(ahead) - clamp_wait(-ahead);
}

v1::ProviderRecord to_record(const Provider& provider) {
  v1::ProviderRecord record;
  record.set_implementation(provider.implementation);
  record.mutable_protocols()->Add(provider.protocols.begin(), provider.protocols.end());
  record.set_instance(provider.instance);
  record.set_weight(provider.weight);
  record.set_zone(provider.zone);
  record.mutable_tags()->insert(provider.tags.begin(), provider.tags.end());
  record.set_heartbeats(provider.heartbeats);
  if (provider.started) *record.mutable_started_at() = to_wall_time(*provider.started);
  return record;
}

std::string write_provider(const Provider& provider) {
  v1::ProviderRecord record = to_record(provider);
  return to_json(record);
}

Result<Provider> read_provider(std::string_view name, std::string_view data) {
  v1::ProviderRecord bare;
  bare.set_implementation(std::string(without_padding(data).substr(0, kLongestClassName + 1)));
  if (bare.implementation().empty() || is_class_name(bare.implementation())) return from_record(name, bare);
  const auto record = from_json<v1::ProviderRecord>(data);
  return record ? from_record(name, *record) : record.error();
}

Result<Provider> provider_in(const v1::EvictionRecord& record) {
  v1::ProviderRecord data = record.provider();
  data.set_instance(record.instance());
  return from_record(record.address(), data);
}

std::string instance_in(std::string_view data) {
  const auto record = from_json<v1::ProviderRecord>(data);
  return record ? record->instance() : "";
}

std::string write_eviction(v1::EvictionRecord record) { return to_json(record); }

Result<v1::EvictionRecord> read_eviction(std::string_view data) {
  return from_json<v1::EvictionRecord>(data, data.size());
}

std::string write_ballot(v1::BallotRecord record) { return to_json(record); }

Result<v1::BallotRecord> read_ballot(std::string_view data) {
  return from_json<v1::BallotRecord>(data, data.size());
}

std::string write_history(v1::HistoryPage page) { return to_json(page); }

Result<v1::HistoryPage> read_history(std::string_view data) {
  return from_json<v1::HistoryPage>(data, data.size());
}

std::string write_cordon(const Cordon& cordon) {
  v1::CordonRecord record;
  record.set_reason(cordon.reason);
  if (cordon.until != TimePoint::max()) *record.mutable_until() = to_wall_time(cordon.until);
  record.set_by(cordon.by);
  if (cordon.since) *record.mutable_set_at() = to_wall_time(*cordon.since);
  return to_json(record);
}

Result<std::optional<Cordon>> read_cordon(std::string_view data) {
  const auto record =
      without_padding(data).empty() ? Result<v1::CordonRecord>() : from_json<v1::CordonRecord>(data);
  if (!record) return record.error();
  if (record->lifted()) return {};
  return std::optional(Cordon{
      record->reason(), record->has_until() ? from_wall_time(record->until()) : TimePoint::max(),
      record->by(), record->has_set_at() ? std::optional(from_wall_time(record->set_at())) : std::nullopt});
}

std::string write_weight(std::uint32_t weight) {
  v1::WeightRecord record;
  record.set_weight(weight);
  return to_json(record);
}

Result<std::optional<std::uint32_t>> read_weight(std::string_view data) {
  const auto record = from_json<v1::WeightRecord>(data);
  if (!record) return record.error();
  if (record->lifted()) return {};
  if (!record->has_weight()) return invalid_argument("it has no weight");
  return std::optional(record->weight());
}

std::string write_routes(const std::vector<Route>& routes) {
  v1::RoutesRecord record;
  for (const Route& route : routes) {
    v1::RoutesRecord::Route& added = *record.add_routes();
    added.set_tag(fmt::format("{}={}", route.key, route.value));
    added.set_percent(route.percent);
  }
  return to_json(record);
}

Result<std::optional<std::vector<Route>>> read_routes(std::string_view data) {
  const auto record = from_json<v1::RoutesRecord>(data);
  if (!record) return record.error();
  if (record->lifted()) return {};
  std::vector<Route> routes;
  for (const v1::RoutesRecord::Route& route : record->routes()) {
    const auto tag = parse_tags(route.tag());
    if (!tag) return tag.error();
    if (tag->size() != 1 || !route.has_percent()) {
      return invalid_argument("each route needs one tag and a percent");
    }
    routes.push_back({tag->begin()->first, tag->begin()->second, route.percent()});
  }
  if (const Status valid = routes.empty() ? invalid_argument("it has no routes") : check_routes(routes);
      !valid) {
    return valid.error();
  }
  return std::optional(std::move(routes));
}

std::string write_lifted_rule() {
  v1::CordonRecord record;  // All three kinds read it alike.
  record.set_lifted(true);
  return to_json(record);
}

std::string write_snapshot(v1::DirectorySnapshot snapshot) { return to_json(snapshot); }

Result<v1::DirectorySnapshot> read_snapshot(std::string_view data) {
  return from_json<v1::DirectorySnapshot>(data, data.size());
}

}  // namespace roost
