#include "target.h"

#include <boost/algorithm/string/trim.hpp>
#include <filesystem>
#include <iostream>

#include "output.h"
#include "roost/web/json.h"

namespace roost::cli {
namespace {

std::shared_ptr<std::istream> open_file(const std::string& path) {
  auto file = std::make_shared<std::ifstream>(path, std::ios::binary);
  if (!*file || std::filesystem::is_directory(path)) {
    throw Exception(invalid_argument(
        fmt::format("{}: {}", path, std::system_category().message(*file ? EISDIR : errno))));
  }
  return file;
}

std::string cleaned(std::string line) {
  if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
  return boost::algorithm::trim_copy(line);
}

// Its errors show no value, which may be a secret.
void add_entry(const std::string& entry, Metadata& metadata) {
  const std::size_t end = entry.find_first_of(":=");
  const std::string key = cleaned(entry.substr(0, end));
  if (end == std::string::npos || !Metadata::can_hold(key, {})) {
    throw UsageError("metadata is written as 'key: value', with a key of letters, digits and -_.");
  }
  metadata.add(key, cleaned(entry.substr(end + 1)));
}

}  // namespace

CallOptions MetadataFlag::call_options() const {
  Metadata metadata;
  for (const std::string& entry : entries_) {
    if (entry.ends_with(':') && entry.find_first_of(":=") == entry.size() - 1) {
      throw UsageError("put quotes around 'key: value', or write key= for an empty value");
    }
    if (!entry.starts_with('@')) {
      add_entry(entry, metadata);
      continue;
    }
    const auto file = open_file(entry.substr(1));
    for (std::string line; std::getline(*file, line);) {
      if (!cleaned(line).empty()) add_entry(line, metadata);
    }
  }
  if (const Status valid = metadata.check(); !valid) throw UsageError(valid.error().message());
  return metadata.empty() ? CallOptions() : CallOptions().metadata(metadata);
}

std::string take_address(std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments.front().find(':') == std::string::npos) return {};
  std::string addresses = arguments.front();
  if (const auto listing = parse_addresses(addresses); !listing) throw UsageError(listing.error().message());
  arguments.erase(arguments.begin());
  return addresses;
}

Target::Target(Invocation& invocation, const CallOptions& options)
    : addresses_(take_address(invocation.arguments)) {
  if (const auto& words = invocation.arguments;
      words.size() > 1 && words[0].find('/') == std::string::npos && addresses_.empty()) {
    throw UsageError(fmt::format("'{}' is neither INTERFACE/METHOD nor an address with its port", words[0]));
  }
  invocation.expect_arguments(1, 2);
  path_ = invocation.arguments.front();
  if (path_.starts_with('/')) path_.erase(0, 1);
  if (path_.find('/') == std::string::npos) {
    throw UsageError(fmt::format("'{}' is not a method: write INTERFACE/METHOD", path_));
  }
  const char* const unstated = is_terminal(stdin) ? "" : "-";
  open_input(invocation.arguments.size() > 1 ? invocation.arguments[1] : unstated);

  runtime_ =
      &invocation.start(addresses_.empty() ? Invocation::Needs::registry : Invocation::Needs::no_registry);
  const std::string interface(Method(path_).interface());
  const Result<Schema> schema = ask_for_schema(*runtime_, {interface, addresses_, options}, interface);
  if (!schema) throw Exception(schema.error().with_call({path_, schema.error().attempts()}));
  known_ = *schema;
  method_ = &find_method(known_, Method(path_));
}

void Target::open_input(const std::string& argument) {
  if (argument == "-" || argument == "@-") {
    input_name_ = "standard input";
    input_ = {std::shared_ptr<void>(), &std::cin};
  } else if (argument.starts_with('@')) {
    input_ = open_file(input_name_ = argument.substr(1));
  } else {
    input_name_ = "the request";
    input_ = std::make_shared<std::istringstream>(argument);
  }
}

UntypedMethod Target::method() const {
  const UntypedMethod method = runtime_->method(path_, addresses_);
  return is_idempotent(*method_) ? method.idempotent() : method;
}

std::string Target::read_request() {
  return encode({std::istreambuf_iterator<char>(*input_), {}}, input_name_);
}

std::optional<std::string> Target::read_line() {
  for (std::string line; std::getline(*input_, line);) {
    ++lines_read_;
    if (!cleaned(line).empty()) return encode(line, fmt::format("{}, line {}", input_name_, lines_read_));
  }
  return std::nullopt;
}

std::string Target::encode(const std::string& json, std::string_view place) const {
  Result<std::string> bytes = web::from_json(json, *method_->input_type());
  if (!bytes) throw Exception(invalid_argument(fmt::format("{}: {}", place, bytes.error().message())));
  return std::move(*bytes);
}

}  // namespace roost::cli
