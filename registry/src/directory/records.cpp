#include "directory/records.h"

#include <google/protobuf/util/json_util.h>

#include "base/text.h"

namespace roost {
namespace {

namespace pb = google::protobuf;

constexpr std::uint32_t kFormatVersion = 1;
constexpr std::size_t kLargestRecord = std::size_t{64} << 10;
constexpr std::size_t kLongestClassName = 1024;

// Operators paste data from editors, which add these.
std::string_view without_padding(std::string_view data) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (data.starts_with(kByteOrderMark)) data.remove_prefix(kByteOrderMark.size());
  return trim(data);
}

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
Result<Record> from_json(std::string_view data) {
  if (data.size() > kLargestRecord) {
    return invalid_argument(
        fmt::format("its data is {} bytes, and the limit is {}", data.size(), kLargestRecord));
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

}  // namespace

std::string write_provider(const Provider& provider) {
  v1::ProviderRecord record;
  record.set_implementation(provider.implementation);
  record.mutable_protocols()->Add(provider.protocols.begin(), provider.protocols.end());
  record.set_instance(provider.instance);
  record.set_weight(provider.weight);
  record.set_zone(provider.zone);
  record.mutable_tags()->insert(provider.tags.begin(), provider.tags.end());
  record.set_heartbeats(provider.heartbeats);
  return to_json(record);
}

Result<Provider> read_provider(std::string_view name, std::string_view data) {
  auto address = Endpoint::parse(name);
  if (!address || address->port() == 0) return invalid_argument("its name is not an ip:port address");
  Provider provider;
  provider.address = std::move(*address);
  if (const std::string_view bare = without_padding(data); bare.empty() || is_class_name(bare)) {
    provider.implementation = bare;
    return provider;
  }

  const auto record = from_json<v1::ProviderRecord>(data);
  if (!record) return record.error();
  provider.implementation = record->implementation();
  if (!record->protocols().empty()) {
    provider.protocols.assign(record->protocols().begin(), record->protocols().end());
  }
  provider.instance = record->instance();
  if (record->has_weight()) provider.weight = record->weight();
  provider.zone = record->zone();
  provider.tags.insert(record->tags().begin(), record->tags().end());
  provider.heartbeats = record->heartbeats();
  return provider;
}

std::string instance_in(std::string_view data) {
  const auto record = from_json<v1::ProviderRecord>(data);
  return record ? record->instance() : "";
}

std::string write_eviction(v1::EvictionRecord record) { return to_json(record); }

Result<v1::EvictionRecord> read_eviction(std::string_view data) {
  return from_json<v1::EvictionRecord>(data);
}

}  // namespace roost
