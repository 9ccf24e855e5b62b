#include "harness/base/text.hpp"

#include "harness/model/machine.hpp"
#include "harness/model/variables.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

TEST(Text, SuggestsOnlyWhatCouldBeASlip) {
  EXPECT_EQ(did_you_mean("sendrecv", {"none", "send-recv"}), "; did you mean 'send-recv'?");
  EXPECT_EQ(did_you_mean("szie", {"size", "seed"}), "; did you mean 'size'?");
  EXPECT_EQ(did_you_mean("fp8", {"fp32", "fp16", "bf16"}), "");
  EXPECT_EQ(did_you_mean("--register", {"--precision", "--resume"}), "");
}

TEST(Text, HoldsNothingThatATerminalObeys) {
  EXPECT_EQ(printable("a\x1B]0;b\a\r\nc\xC2\x9B"
                      "2J \u00B5s"),
            "a?]0;b?  c?2J \u00B5s");
  EXPECT_EQ(without_escapes("a\tb\n\x1B[2J\r\b"), "a\tb\n?[2J??");
}

TEST(Variables, AnEscapedCommaStaysInItsValue) {
  const std::string text =
      R"(NCCL_ALGO=allreduce:tree\;broadcast:ring;NCCL_IB_HCA==mlx5_0\,mlx5_1)";
  const Variables expected = {{"NCCL_ALGO", "allreduce:tree;broadcast:ring"},
                              {"NCCL_IB_HCA", "=mlx5_0,mlx5_1"}};
  EXPECT_EQ(parse_variables(text), expected);
  EXPECT_EQ(format_variables(expected), text);
}

TEST(Variables, SecretsAreNotRecorded) {
  const std::map<std::string, std::string> kept = {{"FI_PROVIDER", "efa"},
                                                   {"NCCL_A", "https://***@h/"},
                                                   {"NCCL_B", "https://h/x?***"},
                                                   {"NCCL_C", "***"},
                                                   {"NCCL_IB_HCA", "=mlx5_0:1"}};
  EXPECT_EQ(worth_recording({{"FI_PROVIDER", "efa"},
                             {"HOME", "/root"},
                             {"NCCL_A", "https://u:p@w@h/"},
                             {"NCCL_B", "https://h/x?sig=1"},
                             {"NCCL_C", "Token=abc"},
                             {"NCCL_IB_HCA", "=mlx5_0:1"},
                             {"NCCL_my_token", "x"}}),
            kept);
}

TEST(Variables, ASecretIsKnownByTheWordBeforeIt) {
  EXPECT_EQ(without_secrets("--password abc"), "***");
  EXPECT_EQ(without_secrets("Bearer abc"), "***");
  EXPECT_TRUE(is_recorded_variable("NCCL_IB_PKEY"));
}

}  // namespace
}  // namespace overlap
