#pragma once

#include <fstream>
#include <sstream>

#include "reflection.h"

namespace roost::cli {

// In the error of a call whose server has a certificate for another name.
inline constexpr std::string_view kWrongName = "certificate is not for the";

// The --metadata flag.
class MetadataFlag {
 public:
  Option option(const char* help = "'key: value', or @FILE with one on each line; may be repeated") {
    return Option::list("metadata", entries_, help).or_letter('H');
  }
  CallOptions call_options() const;

 private:
  std::vector<std::string> entries_;
};

// Takes the first argument if it is an address, which no name looks like.
std::string take_address(std::vector<std::string>& arguments);

// What "[ADDRESS] INTERFACE/METHOD [JSON]" names. Making one starts the runtime and asks a server for the
// schema.
class Target {
 public:
  static constexpr const char* kArguments = "[ADDRESS] INTERFACE/METHOD [JSON | @FILE | -]";

  Target(Invocation& invocation, const CallOptions& options);

  Runtime& runtime() const { return *runtime_; }
  const google::protobuf::MethodDescriptor& schema() const { return *method_; }
  UntypedMethod method() const;

  // Each gives a request's bytes: that of all the input, or that of its next line that is not empty.
  std::string read_request();
  std::optional<std::string> read_line();

 private:
  void open_input(const std::string& argument);
  std::string encode(const std::string& json, std::string_view place) const;

  std::string addresses_;
  std::string path_;
  std::string input_name_;
  std::shared_ptr<std::istream> input_;
  std::size_t lines_read_ = 0;
  Runtime* runtime_ = nullptr;
  Schema known_;
  const google::protobuf::MethodDescriptor* method_ = nullptr;
};

}  // namespace roost::cli
