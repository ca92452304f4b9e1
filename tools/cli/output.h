#pragma once

#include <chrono>
#include <cstdio>

#include "subcommand.h"

// All that the commands print goes through here, which escapes it.
namespace roost::cli {

enum class Tone { plain, good, doubtful, bad };

struct Cell {
  // Implicit, so that a row is a list of texts.
  Cell(std::string_view contents, Tone in = Tone::plain) : text(printable(contents)), tone(in) {}
  Cell(const std::string& contents) : Cell(std::string_view(contents)) {}
  Cell(const char* contents) : Cell(std::string_view(contents)) {}

  std::string text;
  Tone tone;
};

using Row = std::vector<Cell>;

bool is_terminal(std::FILE* stream);

void print_line(std::string_view text, std::FILE* stream = stdout);
// In columns. One that is empty below the first `headings` rows is left out.
void print_table(const std::vector<Row>& rows, std::size_t headings = 1);
// On one line.
void print_json(const google::protobuf::Message& report);
// To standard error, or as JSON to standard output.
void print_failure(const Error& error, bool json);
void print_change(const report::Change& change, bool json);

Tone tone_of_state(std::string_view state);
double in_milliseconds(Duration time);
std::string format_milliseconds(double milliseconds);

using WallTime = std::chrono::system_clock::time_point;
WallTime on_the_wall(TimePoint time);
std::string in_rfc3339(WallTime time);
// Local, and with the date unless that is today's.
std::string for_people(WallTime time);

}  // namespace roost::cli
