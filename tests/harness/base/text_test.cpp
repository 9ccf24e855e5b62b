#include "harness/base/text.hpp"

#include "harness/cases/machine.hpp"
#include "harness/cases/variables.hpp"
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

TEST(Secrets, OnlyNumbersSwitchesAndKnownSettingsAreRecorded) {
  const std::map<std::string, std::string> kept = {
      {"FI_PROVIDER", "efa"},     {"NCCL_IB_HCA", "=mlx5_0:1"},
      {"NCCL_IB_PKEY", "0x8001"}, {"NCCL_NEW", "4194304"},
      {"UCX_NEW", "y"},           {"NCCL_TOPO_FILE", "/etc/topo.xml"}};
  EXPECT_EQ(worth_recording(kept), kept);
  EXPECT_THAT(worth_recording({{"HOME", "/root"}, {"NCCL_my_token", "1"}}), IsEmpty());
  for (const char* value :
       {"https://u:p@h/", "https://h/hook/T0/B0", "sv=1&sig=abc", "token:abc",
        "{\"token\":\"abc\"}", "eyJhbGci.eyJzdWIi.abc", "hunter", "123456789012345678"})
    EXPECT_EQ(safe_value("NCCL_X", value), "***") << value;
  EXPECT_EQ(safe_value("NCCL_TOPO_FILE", "https://u:p@h/t.xml"), "***");
}

TEST(Secrets, ACaseIsNamedOnlyByWordsAndNumbers) {
  for (const char* value :
       {"bfloat16", "float8_e4m3fn", "meta-llama/Llama-3.1-8B", "(4096, 128)", "max-autotune",
        "4096x4096x64", "AutoModelForCausalLM", "GPT2LMHeadModel", "Qwen2ForCausalLM", "wav2vec2",
        "enp134s0f0", "localhost:28028", "m=4096;n=4096"})
    EXPECT_TRUE(can_name_a_case("x", value)) << value;
  for (const char* name : {"tokens", "tokenizer", "pass", "key_dtype"})
    EXPECT_TRUE(can_name_a_case(name, "gpt2")) << name;
  EXPECT_TRUE(can_name_a_case("per_token", "true"));
  EXPECT_FALSE(can_name_a_case("hf_token", "abc"));
  EXPECT_FALSE(can_name_a_case("password", "12345678"));
  EXPECT_FALSE(can_name_a_case("NCCL_TOPO_FILE", "https://h/x"));
  for (const char* value :
       {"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", "T0/B0/aBcDeFgHiJkLmNoPqRsTuVwX",
        "3f2a9c1e-0000-4000-8000-9a8b7c6d5e4f", "AKIA0EXAMPLE0EXAMPLE", "sk-a1b2c3d4e5"})
    EXPECT_FALSE(can_name_a_case("x", value)) << value;
}

}  // namespace
}  // namespace overlap
