#include "analysis/runs/secrets.hpp"

#include <gtest/gtest.h>

#include <random>

#include "analysis/base/text.hpp"

namespace headroom {
namespace {

/// Each # stands for a secret, and blanks part the words.
const Texts commands_with_secrets{"--password=# --mesh=fine",
                                  "--password # input",
                                  "-password # -n 3",
                                  "--db-password=#",
                                  "--dbPassword #",
                                  "--PASSWD=#",
                                  "--passphrase #",
                                  "--pass #",
                                  "--pwd=#",
                                  "--token # --steps 3",
                                  "--hf_token=#",
                                  "--authtoken #",
                                  "--api-key #",
                                  "--apikey=#",
                                  "--secret #",
                                  "--client-secret=#",
                                  "--aws-secret-access-key #",
                                  "--key #",
                                  "--license-key=#",
                                  "--credentials #",
                                  "--auth=#",
                                  "--password2=#",
                                  "--password-db=#",
                                  "/password:#",
                                  "env PGPASSWORD=# GITHUB_TOKEN=# DB_PASS=# SECRET_KEY_BASE=# ./solver",
                                  "-Ddb.password=# -Dpass=#",
                                  "--set db.password=#",
                                  "--env=API_TOKEN=#",
                                  "--login-token=# --token=#",
                                  "-u alice:# host",
                                  "--user=alice:#",
                                  "postgres://alice:#@db:5432/runs",
                                  "--db=redis://:#@cache",
                                  "https://host/data?user=a&token=#&step=2",
                                  "https://host/x?api_key=#",
                                  "alice:#@tcp(db)/runs",
                                  "Server=db;Password=#;Database=runs",
                                  "Pwd=#;Uid=a",
                                  "-o user=a,password=#,vers=3",
                                  "Authorization: # url",
                                  "X-Api-Key: # url"};

TEST(Secrets, AreMaskedAlikeInWordsAndLines) {
  for (const std::string& command : commands_with_secrets) {
    const std::string masked = replaced(command, "#", secret_mask);
    for (const char* secret : {"opensesame", "0123456789", "Zx9-_.+%41==", "p@ss:w0rd!$", "it's(mine)"}) {
      const std::string clear = replaced(command, "#", secret);
      EXPECT_EQ(masked_line(clear), masked) << clear;
      EXPECT_EQ(joined(masked_words(split(clear, ' ')), " "), masked) << clear;
      EXPECT_EQ(masked_words({"sh", "-c", clear}).back(), masked) << clear;
    }
    EXPECT_EQ(masked_line(masked), masked);
  }
}

TEST(Secrets, LeaveOtherArgumentsAlone) {
  for (const char* command :
       {"--max-tokens=512 --max-token 512 --tokens 9 --tokenizer=bpe --eos-token=</s> --token-budget=4096",
        "--passes 3 --pass 2 --pass=1 --low-pass=butterworth --two-pass input.dat --bypass cache --passive "
        "yes",
        "--keyframes 10 --key=3 --sort-key=temperature --key-size 2048 --monkey=business --keys a,b",
        "--password-file=secret.txt --token-file /run/token --secret-name database --key ./tls/server.key",
        "--no-password input.dat --password --mesh=fine --token -v --password= --use-token input --password",
        "password.txt token input --author=alice --auth=none --pw 400 PWD=/scratch --credentials=gcp.json",
        "https://host:8080/a@b?step=2&tokens=5 ssh://git@host/x alice@host:/data s3://bucket/key "
        "http://[::1]:80/a@b",
        "-u 1000:1000 --user alice image:tag@sha256:0123 hdf5@1.12:1.14 12:30@x "
        "sk-learn_Results_of_the_night",
        "", "'", "\"a b\" 'c' \\"}) {
    EXPECT_EQ(masked_line(command), command);
    EXPECT_EQ(masked_words(split(command, ' ')), split(command, ' '));
  }
}

TEST(Secrets, MayHoldBlanks) {
  const std::vector<std::pair<Texts, Texts>> cases{
      {{"--password", "open sesame; 'x'", "in"}, {"--password", "***", "in"}},
      {{"--password=open sesame", "in"}, {"--password=***", "in"}},
      {{"env", "TOKEN=open sesame", "in"}, {"env", "TOKEN=***", "in"}},
      {{"Pwd=a;Initial Catalog=runs"}, {"Pwd=***;Initial Catalog=runs"}},
      {{"--token", "-abc", "in"}, {"--token", "***", "in"}},
      {{"-H", "Authorization: Bearer abc", "in"}, {"-H", "Authorization: ***", "in"}},
      {{"--header=authorization:basic abc", "in"}, {"--header=authorization:***", "in"}},
      {{"-H", "Cookie: a=b; c=d", "in"}, {"-H", "Cookie: ***", "in"}},
      {{"host=db password='a b' dbname=runs"}, {"host=db password=*** dbname=runs"}},
      {{"password=a dbname=runs"}, {"password=*** dbname=runs"}},
      {{R"({"token": "a b", "n": 1})"}, {R"({"token": "***", "n": 1})"}}};
  for (const auto& [clear, masked] : cases) {
    EXPECT_EQ(masked_words(clear), masked);
    EXPECT_EQ(masked_line(joined(masked, " ")), joined(masked, " "));
  }
}

TEST(Secrets, AreFoundInScripts) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"TOKEN=abc ./solver --mesh=fine", "TOKEN=*** ./solver --mesh=fine"},
      {"export TOKEN=abc; ./solver", "export TOKEN=***; ./solver"},
      {"./a --password 'a b' && ./b --token=\"c d\" x", "./a --password *** && ./b --token=*** x"},
      {R"(./a --password a\ b --token 'it'\''s x' in)", "./a --password *** --token *** in"},
      {"./a '--password=a b' '--token' 'c d' in", "./a '--password=***' '--token' *** in"},
      {"./a --password \\\n  abc in", "./a --password \\\n  *** in"},
      {"curl -H 'Authorization: Bearer abc' \"https://h/?sig=a1b2c3d4e5f6\" -o x",
       "curl -H 'Authorization: ***' \"https://h/?sig=***\" -o x"},
      {"curl -H Authorization: Bearer abc url", "curl -H Authorization: *** url"},
      {R"(curl -d "{\"password\":\"a b\",\"n\":1}")", R"(curl -d "{\"password\":\"***\",\"n\":1}")"},
      {"bash -c 'TOKEN=abc ./a --mesh=fine' x", "bash -c 'TOKEN=*** ./a --mesh=fine' x"},
      {"connect(password = 'a b', host='db')", "connect(password = ***, host='db')"},
      {"git clone https://abc@host/x ftp://a:b/c@host/x", "git clone https://***@host/x ftp://a:***@host/x"},
      {"./a glpat-A1b2C3d4E5f6G7h8I9j0 in", "./a *** in"}};
  for (const auto& [clear, masked] : cases) {
    EXPECT_EQ(masked_words({"sh", "-c", clear, "x"}), (Texts{"sh", "-c", masked, "x"}));
    EXPECT_EQ(masked_line("sh -c " + clear), "sh -c " + masked);
    EXPECT_EQ(masked_line(masked), masked);
  }
}

TEST(Secrets, AreMaskedOnceInAnyCommand) {
  const Texts pieces{"--password", "token",         "=",  ":",   " ", "'", "\"",
                     "\\",         "://",           "@",  "a",   ";", "&", "-u",
                     "Bearer",     "Authorization", "-c", "***", "]", "?", "/"};
  std::mt19937 random(1);
  for (int attempt = 0; attempt < 20000; ++attempt) {
    Texts command(1 + random() % 4);
    for (std::string& word : command) {
      for (auto count = random() % 6; count > 0; --count) word += pieces[random() % pieces.size()];
    }
    const std::string masked = masked_line(joined(masked_words(command), " "));
    EXPECT_EQ(masked_line(masked), masked) << joined(command, "|");
  }
}

}  // namespace
}  // namespace headroom
