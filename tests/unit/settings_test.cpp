#include "roost/discovery/provider.h"
#include "roost/runtime/command_line.h"
#include "runtime/setting_sources.h"
#include "runtime/setting_table.h"
#include "support/eventually.h"
#include "support/matchers.h"
#include "support/scratch.h"

namespace roost::test {
namespace {

class SettingsTest : public ::testing::Test {
 protected:
  Status load(std::string_view contents) {
    return SettingSources(setting_table(settings)).apply_file(files.write("roost.toml", contents));
  }

  Scratch files;
  Settings settings;
};

TEST_F(SettingsTest, TheDefaultsAreValid) { EXPECT_THAT(validate(settings), Succeeds()); }

TEST_F(SettingsTest, AFileIsReadAsPeopleSaveIt) {
  ASSERT_THAT(
      load("\xEF\xBB\xBF# Ours\r\n\r\n  Call_Timeout = \" 2 s \"  \r\nretries=0\r\nlisten = '[::1]:80'"),
      Succeeds());
  EXPECT_EQ(settings.client.call_timeout, 2s);
  EXPECT_EQ(settings.client.retries, 0U);
  EXPECT_EQ(settings.server.listen, "[::1]:80");
}

TEST_F(SettingsTest, AMistakeInAFileNamesTheLineAndTheKey) {
  const auto fails = [](const char* text) { return Fails(Code::invalid_argument, text); };
  EXPECT_THAT(load("\ncal-timeout = '1s'"),
              fails("roost.toml:2: cal-timeout: no such setting; did you mean call-timeout?"));
  EXPECT_THAT(load("call-timeout = 3"), fails("roost.toml:1: call-timeout: '3' is not a duration"));
  EXPECT_THAT(load("retries = -1"), fails("retries: '-1' is not a whole number"));
  EXPECT_THAT(load("retries = [1]"), fails("retries: the value must be"));
  EXPECT_THAT(load("retries = 1\nRetries = 2"), fails("set twice"));
  EXPECT_THAT(load("retries = 1\nretries = 2"), fails("roost.toml:2: "));
  EXPECT_THAT(load("call-timeout = 3s"), fails("roost.toml:1: "));
  EXPECT_THAT(SettingSources({}).apply_file(files.path("absent")), fails("absent: No such file"));
}

TEST_F(SettingsTest, ValuesSetInCodeAreCheckedToo) {
  settings.zookeeper.session_timeout = 0s;
  EXPECT_THAT(validate(settings), Fails(Code::invalid_argument, "session-timeout: 0s is too small"));
  settings = {};
  settings.client.redial_first = 1h;
  EXPECT_THAT(validate(settings), Fails(Code::invalid_argument, "longer than redial-longest"));
}

TEST_F(SettingsTest, WhatCallersWouldSkipAsTooLargeIsRefused) {
  const std::string long_word(70'000, 'a');
  EXPECT_THAT(load(fmt::format("tags = 'key={}'", long_word)),
              Fails(Code::invalid_argument, "over 16384 bytes"));
  EXPECT_THAT(load(fmt::format("zone = '{}'", long_word)), Fails(Code::invalid_argument, "over 255 bytes"));
  EXPECT_THAT(check_routes(std::vector(70, Route{"key", long_word.substr(0, 1000), 1})),
              Fails(Code::invalid_argument, "over 16384 bytes"));
}

TEST_F(SettingsTest, TheEffectiveValuesArePrintedInAFormThatLoads) {
  settings.client.call_timeout = 1500ms;
  settings.client.retries = 0;
  const std::string printed = to_string(std::exchange(settings, {}));
  ASSERT_THAT(load(printed), Succeeds());
  EXPECT_EQ(settings.client.call_timeout, 1500ms);
  EXPECT_EQ(settings.client.retries, 0U);
}

TEST_F(SettingsTest, AFlagBeatsTheEnvironmentWhichBeatsTheFile) {
  const std::string file = files.write("roost.toml", "retries = 1\nworkers = 1\nbacklog = 1\nown = 1");
  setenv("ROOST_RETRIES", "2", 1);
  setenv("ROOST_WORKERS", "2", 1);
  std::size_t own = 0;
  const std::array arguments{"program", "--retries", "3", "--config", file.c_str()};
  const auto exit_code =
      parse_command_line(arguments.size(), arguments.data(), "", settings, {Option::number("own", own, "")});
  unsetenv("ROOST_RETRIES");
  unsetenv("ROOST_WORKERS");
  EXPECT_EQ(exit_code, std::nullopt);
  EXPECT_EQ(settings.client.retries, 3U);
  EXPECT_EQ(settings.server.workers, 2U);
  EXPECT_EQ(settings.server.backlog, 1U);
  EXPECT_EQ(own, 1U);
}

}  // namespace
}  // namespace roost::test
