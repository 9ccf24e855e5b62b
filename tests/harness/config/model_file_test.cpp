#include "harness/config/model_file.hpp"

#include <gmock/gmock.h>

#include "tests/support/models.hpp"

namespace overlap {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Model parsed(const std::string& text, std::optional<DataType> dtype = std::nullopt) {
  std::vector<std::string> ignored;
  return parse_model("m.csv", text, dtype, ignored);
}

std::string notes_on(const std::string& text, std::optional<DataType> dtype = std::nullopt) {
  std::vector<std::string> notes;
  parse_model("m.csv", text, dtype, notes);
  return join(notes, "\n");
}

TEST(ModelFile, ReadsKernelsOrTimes) {
  const Model expected = {
      {"a", 4096, {parse_compute("gemm:1x2x3:fp32"), parse_compute("update:5")}, kNone, 7},
      {"b", 0, {}, 2.5},
      {"c", kMiB}};
  EXPECT_EQ(parsed("name,grad_bytes,compute,time_us,forward_us\n"
                   "a,4096,gemm:1x2x3:fp32 + update:5,,7\nb,0,none,2.5,\nc,1 MiB\n"),
            expected);
}

TEST(ModelFile, ReadsItAsPeopleSaveIt) {
  const Model clean = parsed("name,grad_bytes,time_us\na,2048000,1234.5\nb,4096,1.125\n");
  for (const char* text : {
           "\xEF\xBB\xBFname,grad_bytes,time_us\r\na,2048000,1234.5\r\n\r\n,,\r\nb,4K,1.125",
           "My net\nName;Grad Bytes;Time (\xC2\xB5s)\na;2.048.000;1.234,5\nb;4.096;1,125\n",
           "time_us\tshape\tgrad_bytes\tname\n1 234,5\t2x3\t2 048 000\ta\n1,125\t\t4096,0\t b \n",
           "name,grad_bytes,time_us\r\"a\",\"2,048,000\",\"1,234.5\"\rb,\"4,096\",1.125\r",
           "name,grad_bytes,time_us\na,2.048e6,1234.5\nb,4096,1.125\nTotal,2052096,1235.625\n",
           "name,grad_bytes,time_us\na,2048000,1234.5\nname,grad_bytes,time_us\nb,4096,1.125\n",
       }) {
    EXPECT_EQ(parsed(text), clean) << text;
  }
}

TEST(ModelFile, ANumberedNameIsNoComment) {
  const std::string text = "name,grad_bytes\n#1 conv,4\n# why\n\"#b\",8\n#c.weight,16\n";
  EXPECT_EQ(parsed(text), (Model{{"#1 conv", 4}, {"#b", 8}}));
  EXPECT_THAT(notes_on(text), AllOf(HasSubstr("m.csv:2: read as rows"),
                                    HasSubstr("m.csv:5: left out as comments")));
  EXPECT_EQ(parsed("name,grad_bytes\n#1\u00A0a,4\n#2. b,4\n#3.weight,4\n").size(), 2U);
  EXPECT_EQ(parsed("name,grad_bytes\n#1 conv 3\",4\n"), (Model{{"#1 conv 3\"", 4}}));
  EXPECT_EQ(parsed("#,name,grad_bytes\n1,a,4\n"), (Model{{"a", 4}}));
  EXPECT_EQ(notes_on("# it's \"new, 2026\nname,grad_bytes\n# first, the head\na,4\n"),
            "m.csv:3: left out as comments, though they have the cells of a row. To keep such a "
            "row, put its first cell in quotes.");
}

TEST(ModelFile, NamesARowThatCouldBeASum) {
  const std::string layers = "name,grad_bytes,time_us\na,1000,1\nb,3000,2\nc,2000,4\n";
  for (const char* sum : {"Summe,6000,7\n", "合計,6000,\n", "Total,4000,3\n"}) {
    EXPECT_EQ(parsed(layers + sum).size(), 4U) << sum;
    EXPECT_THAT(notes_on(layers + sum), AllOf(HasSubstr("m.csv:5: '"), HasSubstr("a sum"))) << sum;
  }
  EXPECT_THAT(notes_on(layers + "stage 1,6000,7\nd,500,1\n"), HasSubstr("m.csv:5: 'stage 1'"));
  EXPECT_THAT(notes_on("name,grad_bytes\na,4\nb,8\nTeil,12\nc,40\nd,80\nTeil,120\nloss,0\n"),
              HasSubstr("m.csv:4,7: 'Teil'"));
  EXPECT_EQ(notes_on(layers + "d,500,1\n"), "");
  EXPECT_EQ(notes_on(layers + "Total,6000,7\n"), "");
}

TEST(ModelFile, ConvertsGradientsOfAStatedType) {
  const std::string typed = "name,grad_bytes,dtype\na,4096,fp32\nb,4096,torch.bfloat16\nc,0,\n";
  EXPECT_EQ(parsed(typed, DataType::bf16), (Model{{"a", 2048}, {"b", 4096}, {"c", 0}}));
  EXPECT_EQ(notes_on(typed, DataType::bf16), "");
  EXPECT_EQ(gradient_bytes(parsed(typed, DataType::fp32)), 12288U);
  EXPECT_EQ(gradient_bytes(parsed(typed)), 8192U);
  EXPECT_THAT(notes_on(typed), HasSubstr("m.csv:3: its dtype is torch.bfloat16"));

  const std::string untyped = "name,grad_bytes\na,4096\n";
  EXPECT_EQ(gradient_bytes(parsed(untyped, DataType::bf16)), 4096U);
  EXPECT_THAT(notes_on(untyped, DataType::bf16), HasSubstr("taken as bytes of bf16"));
  EXPECT_REFUSED(parsed("name,grad_bytes,dtype\na,6,fp32\n", DataType::bf16), "m.csv:2: dtype");
}

TEST(ModelFile, AForwardTimeCountsWhateverIsBesideIt) {
  const Model model = parsed("name,grad_bytes,forward_us,forward_compute\na,4,7,my own note\n");
  EXPECT_EQ(model.front().forward_us, 7);
  EXPECT_TRUE(model.front().forward_compute.empty());
}

TEST(ModelFile, NamesTheFault) {
  const std::string header = "name,grad_bytes,compute,time_us\n";
  const std::pair<std::string, std::string> faults[] = {
      {"", "is empty"},
      {"a,4096\n", "needs a header"},
      {header, "holds no gradient"},
      {header + "a,0\n", "holds no gradient"},
      {header + "a,\n", "m.csv:2: grad_bytes: the cell is empty"},
      {header + "a,-4\n", "not a size"},
      {header + "a,65G\n", "over the limit"},
      {header + ",4\n", "no name"},
      {header + "a,4,gemm:1x1x1:fp32+\n", "compute: unknown kernel"},
      {header + "a,4,gemm:1x1x1:fp32,5\n", "not both"},
      {"name,grad_bytes,compute,time_us,kernels_us\na,4,gemm:1x1x1:fp32,5,6\n", "a part of"},
      {header + "a,4,,nan\n", "time_us: 'nan' is not a number"},
      {header + "a,4,,5ms\n", "not a number of microseconds"},
      {header + "a,4,,1,5\n", "more cells than the header"},
      {"name,grad_bytes,time_ms\na,4,1\n", "did you mean 'time_us'"},
      {"name,grad_bytes,Grad_Bytes\na,4,4\n", "given twice"},
      {"name;grad_bytes;time_us\na;4;1,234\n", "could mean 1234 or 1.234"},
  };
  for (const auto& fault : faults) EXPECT_REFUSED(parsed(fault.first), fault.second);
}

TEST(ModelFile, HasALimitOnLayers) {
  std::string text = "name,grad_bytes\n";
  for (std::size_t i = 0; i <= kMostLayers; ++i) text += "a,4\n";
  EXPECT_REFUSED(parsed(text), "65537 layers are over the limit");
}

}  // namespace
}  // namespace overlap
