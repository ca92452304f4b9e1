#include "output.h"

#include <fmt/chrono.h>
#include <fmt/color.h>
#include <google/protobuf/util/json_util.h>
#include <unistd.h>

#include <boost/algorithm/string/trim.hpp>
#include <cstdlib>

namespace roost::cli {
namespace {

std::string painted(const Cell& cell) {
  static const bool kInColour = is_terminal(stdout) && std::getenv("NO_COLOR") == nullptr;
  static constexpr std::array kColours{fmt::terminal_color::green, fmt::terminal_color::yellow,
                                       fmt::terminal_color::red};
  if (!kInColour || cell.tone == Tone::plain) return cell.text;
  return fmt::format(fmt::fg(kColours.at(static_cast<std::size_t>(cell.tone) - 1)), "{}", cell.text);
}

void write_line(std::string_view text, std::FILE* stream) {
  fmt::print(stream, "{}\n", text);
  if (std::fflush(stream) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

std::string as_word(Execution execution) {
  std::string word(to_string(execution));
  std::replace(word.begin(), word.end(), ' ', '_');
  return word;
}

}  // namespace

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) == 1; }

void print_line(std::string_view text, std::FILE* stream) { write_line(printable(text), stream); }

void print_table(const std::vector<Row>& rows, std::size_t headings) {
  std::vector<std::size_t> widths;
  std::vector<bool> used;
  for (std::size_t number = 0; number < rows.size(); ++number) {
    widths.resize(std::max(widths.size(), rows[number].size()));
    used.resize(widths.size());
    for (std::size_t column = 0; column < rows[number].size(); ++column) {
      widths[column] = std::max(widths[column], rows[number][column].text.size());
      if (number >= headings && !rows[number][column].text.empty()) used[column] = true;
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (used[column]) {
        line.append(painted(row[column])).append(widths[column] - row[column].text.size() + 2, ' ');
      }
    }
    write_line(boost::algorithm::trim_right_copy(line), stdout);
  }
}

void print_json(const google::protobuf::Message& report) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  options.always_print_fields_with_no_presence = true;
#else
  options.always_print_primitive_fields = true;
#endif
  std::string text;
  if (!google::protobuf::util::MessageToJsonString(report, &text, options).ok()) {
    throw Exception(internal("the report has no JSON form"));
  }
  print_line(text);
}

void print_failure(const Error& error, bool json) {
  if (!json) return print_line(error.method().empty() ? error.message() : error.to_string(), stderr);
  report::Failure failure;
  report::Failure::Facts& facts = *failure.mutable_error();
  facts.set_code(std::string(to_string(error.code())));
  facts.set_message(valid_utf8(error.message()));
  facts.set_method(valid_utf8(error.method()));
  if (!error.method().empty()) facts.set_execution(as_word(error.execution()));
  if (error.trace()) facts.set_trace(error.trace().to_string());
  for (const Attempt& attempt : error.attempts()) {
    report::Failure::Attempt& added = *facts.add_attempts();
    added.set_address(attempt.address);
    added.set_code(std::string(to_string(attempt.code)));
    added.set_execution(as_word(attempt.execution));
    added.set_message(valid_utf8(attempt.message));
    added.set_elapsed_ms(in_milliseconds(attempt.elapsed));
    added.set_retried(attempt.retried);
    added.set_why(attempt.why);
  }
  print_json(failure);
}

void print_change(const report::Change& change, bool json) {
  if (json) return print_json(change);
  print_line(change.done());
  for (const report::Route& route : change.routes()) {
    print_line(fmt::format("  {} gets {:g}%", route.tag(), route.percent()));
  }
}

Tone tone_of_state(std::string_view state) {
  if (state == "SERVING") return Tone::good;
  return state == "EVICTED" || state == "CRASHED" || state == "STUCK" ? Tone::bad : Tone::doubtful;
}

double in_milliseconds(Duration time) { return std::chrono::duration<double, std::milli>(time).count(); }

std::string format_milliseconds(double milliseconds) {
  if (milliseconds < 0.9995) return fmt::format("{:.3g}us", milliseconds * 1000);
  return milliseconds < 999.5 ? fmt::format("{:.3g}ms", milliseconds)
                              : fmt::format("{:.2f}s", milliseconds / 1000);
}

WallTime on_the_wall(TimePoint time) { return std::chrono::system_clock::now() + (time - Clock::now()); }

std::string in_rfc3339(WallTime time) { return fmt::format("{:%FT%TZ}", fmt::gmtime(time)); }

std::string for_people(WallTime time) {
  const auto local = [](WallTime when) { return fmt::localtime(std::chrono::system_clock::to_time_t(when)); };
  const std::string day = fmt::format("{:%F} ", local(time));
  return fmt::format("{}{:%T}",
                     day == fmt::format("{:%F} ", local(std::chrono::system_clock::now())) ? "" : day,
                     local(time));
}

}  // namespace roost::cli
