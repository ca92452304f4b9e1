#include "base/text.h"
#include "directory/records.h"
#include "discovery/tags.h"
#include "fuzz/fuzz.h"
#include "grpc/framing.h"
#include "lab.pb.h"
#include "roost/web/json.h"
#include "runtime/registry_url.h"
#include "support/http2_peer.h"
#include "support/sockets.h"
#include "web/headers.h"

namespace roost::fuzz {
namespace {

using namespace std::string_literals;

// All that a decoder makes of the bytes, if they come so many at a time.
std::string decode_frames(std::string_view bytes, std::size_t at_a_time) {
  wire::FrameDecoder decoder;
  decoder.allow(wire::feature::kAll, std::size_t{1} << 16);
  std::string seen;
  while (!bytes.empty() && decoder.violation().empty()) {
    const std::span<char> room = decoder.prepare();
    const std::size_t count = bytes.copy(room.data(), std::min(room.size(), at_a_time));
    bytes.remove_prefix(count);
    decoder.commit(count);
    while (const wire::Frame* frame = decoder.next()) {
      const auto request = wire::read_request(*frame);
      const auto response = wire::read_response(*frame);
      seen += fmt::format("{} {} {} {}{}{}{};", to_string(frame->type), frame->id, frame->body,
                          request && wire::read_sections(*frame, request->rest),
                          response && wire::read_sections(*frame, response->rest),
                          wire::read_hello(*frame).has_value(), wire::read_credit(*frame).has_value());
    }
    // Once in a while, since a new buffer for each few bytes is slow under a sanitizer.
    if (bytes.size() % 512 < count) decoder.release();
  }
  return seen + decoder.violation();
}

void frames(std::string_view input) {
  require(decode_frames(input, input.size()) == decode_frames(input, 1 + input.size() % 23));
}

void grpc_framing(std::string_view input) {
  grpc::Inbox inbox;
  for (std::string_view rest = input; !rest.empty();
       rest.remove_prefix(std::min<std::size_t>(rest.size(), 7))) {
    inbox.append(rest.substr(0, 7));
    while (inbox.prefix() && inbox.is_whole()) {
      const std::size_t size = inbox.prefix()->size;
      require(inbox.take().size() == size);
    }
  }
  require(input.starts_with(grpc::decode_text(grpc::encode_text(input))));
  require(grpc::decode_text(input).size() <= input.size());

  web::RequestHead head;
  for (const std::string_view line : split_list(input, '\n')) {
    const std::string_view name = line.substr(0, line.find(' '));
    head.add(lower_case(name), trim(line.substr(name.size())));
  }
  require(head.timeout >= Duration::zero() && head.timeout <= kLongestWait);
  require(web::parse_grpc_timeout(web::format_grpc_timeout(head.timeout)) >= head.timeout);
  require(!head.caller.valid() || Span::parse(head.caller.to_header()) == head.caller);
  if (const auto extras = head.metadata.take(false); extras && *extras) {
    require((*extras)->metadata.check().ok());
  }
}

void nodes(std::string_view input) {
  if (const auto provider = read_provider("10.0.0.1:80", input)) {
    const auto again = read_provider("10.0.0.1:80", write_provider(*provider));
    require(again && again->tags == provider->tags && again->weight == provider->weight);
  }
  if (const auto eviction = read_eviction(input)) static_cast<void>(provider_in(*eviction));
  static_cast<void>(read_ballot(input));
  static_cast<void>(read_history(input));
}

void rules(std::string_view input) {
  if (const auto cordon = read_cordon(input); cordon && *cordon) {
    require((*read_cordon(write_cordon(**cordon)))->reason == (*cordon)->reason);
  }
  if (const auto weight = read_weight(input); weight && *weight) {
    require(*read_weight(write_weight(**weight)) == *weight);
  }
  if (const auto routes = read_routes(input); routes && *routes) {
    require(*read_routes(write_routes(**routes)) == *routes);
  }
  const auto tags = parse_tags(input);
  const auto filter = TagFilter::parse(input);
  require(!tags || filter->matches(*tags));
}

void snapshots(std::string_view input) {
  const auto snapshot = read_snapshot(input);
  if (!snapshot) return;
  for (const auto& [name, data] : snapshot->nodes()) static_cast<void>(read_provider(name, data));
  for (const auto& [name, time] : snapshot->kept_until()) static_cast<void>(from_wall_time(time));
  require(read_snapshot(write_snapshot(*snapshot))->nodes().size() == snapshot->nodes().size());
}

void addresses(std::string_view input) {
  if (const auto address = Endpoint::parse(input, 80)) {
    require(*Endpoint::parse(address->to_string()) == *address);
  }
  if (const auto listing = parse_addresses(input)) require(!listing->providers.empty());
  static_cast<void>(parse_registry_url(input));
}

void durations(std::string_view input) {
  const auto duration = parse_duration(input);
  if (!duration) return;
  require(*duration >= Duration::zero() && *duration <= kLongestWait);
  require(std::chrono::abs(*parse_duration(format_duration(*duration)) - *duration) <=
          *duration / 1000 + Duration(1));
}

void json(std::string_view input) {
  for (const auto* type : {lab::Note::descriptor(), v1::EvictionRecord::descriptor()}) {
    if (const auto bytes = web::from_json(input, *type)) static_cast<void>(web::to_json(*bytes, *type));
  }
  const std::string shown = printable(input);
  require(shown == valid_utf8(shown) && shown.find('\x1b') == std::string::npos);
}

}  // namespace

std::vector<Target> parser_targets() {
  const std::string time = R"("2027-01-02T03:04:05.678Z")";
  const std::string provider =
      R"({"version":1,"implementation":"A","protocols":["roost"],"instance":"ab","weight":7,"zone":"z","tags":{"k":"v"},"heartbeats":true,"started_at":)" +
      time + "}";
  const std::string eviction = fmt::format(
      R"({{"instance":"ab","address":"a:1","interfaces":["a.B"],"evicted_at":{0},"idle_events":[{0}],"clean_spell":"30s","provider":{1}}})",
      time, provider);
  return {
      {"frames",
       frames,
       {test::hello_bytes(false) + test::request_bytes(1, "a.B/C", "hi") + test::reply_bytes(1, "hi"),
        test::frame_bytes({wire::FrameType::response, wire::flag::kMetadata | wire::flag::kAttachment, 1,
                           "\0\2\0\6\0\0\0\1\0k\1\0v\2\0\0\0hiat"s}),
        test::frame_bytes(
            {wire::FrameType::message, wire::flag::kMore, 1, std::string(wire::kLargestEnvelope, 'a')}) +
            test::frame_bytes({wire::FrameType::chunk, 0, 1, "b"})}},
      {"grpc",
       grpc_framing,
       {test::grpc_message("one") + test::grpc_message("", 1), "caf%C3%A9 %",
        ":path /a.B/C?x\ncontent-type application/grpc+proto; charset=utf-8\ngrpc-timeout "
        "99S\nconnect-timeout-ms 5\nk-bin q6s,AA==\n"
        "grpc-accept-encoding gzip;q=0.5\ngrpc-encoding gzip\ntraceparent "
        "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"}},
      {"nodes",
       nodes,
       {provider, eviction, "com.example.Impl",
        R"({"accused":["a"],"events":[{"kind":"JOIN","time":)" + time + "}]}"}},
      {"rules",
       rules,
       {R"({"reason":"disk","by":"a@b","until":)" + time + "}", R"({"weight":5,"lifted":false})",
        R"({"routes":[{"tag":"k=v","percent":5.5}]})", "a=b, c!=d*"}},
      {"snapshots",
       snapshots,
       {R"({"version":1,"directory":"/a","nodes":{"a:1":"{\"weight\":3}"},"birth":"4","orphans":["a"],"kept_until":{"a:1":)" +
        time + "}}"}},
      {"addresses",
       addresses,
       {"[fe80::1%eth0]:80", "grpc://a:1, roost://b.c:2", "zk://a, b:2181/root/below",
        "static://10.0.0.1:80"}},
      {"durations", durations, {"1.5s", " 250 MS", "0us", "90000h"}},
      {"json",
       json,
       {R"({"text":"aGk=","number":"-5","servedBy":"\u00e9\n","inner":{"remaining_ms":1e3}})", eviction}},
  };
}

}  // namespace roost::fuzz
